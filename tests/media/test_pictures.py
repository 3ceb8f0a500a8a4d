from fractions import Fraction

import cv2
import numpy as np
import pytest

from clips import numbered_shots, scene, write_clip
from sources import source_at
from vidfilter.media import hdr
from vidfilter.media.borders import content_box, picture_box
from vidfilter.media.box import Box
from vidfilter.media.keyframes import KeyframeReader

UPRIGHT = scene(3)


def without_borders(rgb):
    return picture_box(rgb).cut(rgb)


def only_picture(path):
    (picture,) = KeyframeReader(source_at(path))
    return picture.rgb


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def boxed(rgb, top, left, level=0):
    return np.pad(rgb, [(top, top), (left, left), (0, 0)], constant_values=level)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_phone_video_is_turned_upright(tmp_path, turns):
    def tag(stream):
        stream.set_display_rotation(90 * turns)

    path = write_clip(tmp_path / "a.mp4", [np.rot90(UPRIGHT, -turns)], prepare=tag)
    assert difference(only_picture(path), UPRIGHT) < 4


def test_wide_pixels_are_made_square(tmp_path):
    def tag(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    path = write_clip(tmp_path / "a.mp4", [cv2.resize(UPRIGHT, (240, 180))], prepare=tag)
    assert difference(only_picture(path), UPRIGHT) < 4


@pytest.mark.parametrize("height", [480, 486])
def test_interlaced_video_is_converted_at_any_height(tmp_path, height):
    frames = [cv2.resize(UPRIGHT, (720, height))] * 2
    settings = {"codec": "mpeg2video", "flags": "+ildct+ilme", "b": "20M"}
    picture = only_picture(write_clip(tmp_path / "a.mpg", frames, **settings))
    assert difference(cv2.resize(picture, (320, 180)), UPRIGHT) < 4


def test_pq_video_looks_like_its_ordinary_original(tmp_path):
    original = (UPRIGHT * 0.85).astype(np.uint8)
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
    light = (((original / 255) ** 2.4 @ np.transpose(to_bt2020)) * 203 / 10_000) ** (2610 / 16384)
    signal = ((3424 / 4096 + 2413 / 128 * light) / (1 + 2392 / 128 * light)) ** (2523 / 32)
    stored = np.rint(signal * 255).astype(np.uint8)

    def tag(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = hdr.PQ, 9

    path = write_clip(tmp_path / "a.mkv", [stored], codec="ffv1", pix_fmt="bgr0", prepare=tag)
    assert difference(stored, original) > 25
    assert difference(only_picture(path), original) < 3


def test_hlg_reference_levels():
    # BT.2408: reference white is 75% of the signal, and an 18% grey card 38%.
    signal = np.repeat(np.array([[[0.75], [0.38], [0]]]) * 65535, 3, axis=2).astype(np.uint16)
    greens = hdr.to_standard_range(signal, hdr.HLG)[0, :, 1].tolist()
    assert greens == pytest.approx([244, 108, 0], abs=2)


@pytest.mark.parametrize(("top", "left"), [(30, 0), (0, 120), (90, 160), (450, 800)])
def test_black_borders_are_cropped_before_scaling(tmp_path, top, left):
    detailed = UPRIGHT.copy()
    detailed[:, ::4] //= 2  # lost if the whole frame were scaled down first
    path = write_clip(
        tmp_path / "a.mkv", [boxed(detailed, top, left)], codec="ffv1", pix_fmt="bgr0"
    )
    assert difference(only_picture(path), detailed) < 1


def test_cuts_are_found_inside_wide_borders(tmp_path):
    frames = (boxed(frame, 136, 240) for frame in numbered_shots([20, 20, 20], 0, 160, 90))
    assert [p.frame for p in KeyframeReader(source_at(write_clip(tmp_path / "a.mp4", frames)))] == [
        10,
        30,
        50,
    ]


def test_grey_bars_inside_black_ones_go_too():
    assert content_box(boxed(boxed(UPRIGHT, 20, 0, level=16), 0, 50)) == Box(50, 20, 370, 200)


def test_dark_and_deep_blue_scenes_are_not_borders():
    dim = UPRIGHT // 14
    dim[80:100, 150:170] = 255
    assert np.array_equal(without_borders(boxed(dim, 40, 40)), dim)
    blue = UPRIGHT.copy()
    blue[120:] = (0, 0, 140)
    assert without_borders(blue).shape == blue.shape


def test_black_frames_and_specks_still_give_a_usable_picture(tmp_path):
    black = np.zeros((180, 320, 3), np.uint8)
    assert np.array_equal(only_picture(write_clip(tmp_path / "a.mp4", [black] * 9)), black)
    black[0, 0] = 255
    assert without_borders(black).shape == (32, 32, 3)
