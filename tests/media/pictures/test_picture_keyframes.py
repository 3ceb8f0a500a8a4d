from itertools import pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from picture_files import encoded, photo, read, shows
from sources import source_at
from vidfilter.media.pictures import reader as reader_module
from vidfilter.media.playback import frames_from

PHOTO, OTHER, THIRD = photo(1), photo(2), photo(3)
GREY = cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY)
GREY_RGB = np.dstack([GREY] * 3)


def played(folder, keyframe, long_side=320):
    return next(frames_from(source_at(folder / "picture"), keyframe.time_s, long_side=long_side))[1]


def assert_spans_fill(reader, keyframes):
    assert (keyframes[0].start_s, keyframes[-1].end_s) == (0, reader.duration_s)
    assert all(a.time_s < a.end_s == b.start_s for a, b in pairwise(keyframes))


@pytest.mark.parametrize("kind", ["TIFF", "HEIF"])
def test_every_page_is_a_keyframe_that_plays(tmp_path, kind):
    pages = [PHOTO, photo(2, 240, 320), THIRD]
    reader, keyframes = read(tmp_path, encoded(kind, *pages))
    assert [(k.shot, k.frame, k.time_s) for k in keyframes] == [(n, n, n / 25) for n in range(3)]
    assert (reader.frames, reader.damage) == (3, None)
    for keyframe, page in zip(keyframes, pages, strict=True):
        assert shows(keyframe.rgb, page)
        assert shows(played(tmp_path, keyframe), page)
    assert shows(next(frames_from(source_at(tmp_path / "picture"), 99, long_side=320))[1], THIRD)


def test_thumbnails_and_gain_maps_are_not_pages(tmp_path):
    assert read(tmp_path, encoded("HEIF", PHOTO, thumbnails=[128]))[0].frames == 1
    assert read(tmp_path, encoded("MPO", PHOTO, GREY[::2, ::2]))[0].frames == 1
    both = encoded("MPO", PHOTO, GREY[::2, ::2])
    reader, _ = read(tmp_path, both[: both.rindex(b"\xff\xd8\xff")])  # as an editor leaves it
    assert (reader.frames, reader.damage) == (1, None)


@pytest.mark.filterwarnings("ignore")
def test_a_lost_page_is_damage(tmp_path):
    data = encoded("TIFF", PHOTO, OTHER, THIRD)
    for share in (0.34, 0.5, 0.67, 0.9):
        reader, keyframes = read(tmp_path, data[: int(len(data) * share)])
        assert reader.damage
        assert shows(keyframes[0].rgb, PHOTO)


def test_pages_past_the_limit_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(reader_module, "MAX_KEYFRAMES", 2)
    reader, keyframes = read(tmp_path, encoded("TIFF", PHOTO, OTHER, THIRD))
    assert (len(keyframes), reader.damage[:16]) == (2, "only its first 2")


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF"])
def test_every_frame_that_differs_in_a_short_animation_is_a_keyframe(tmp_path, kind):
    frames = [np.roll(photo(1, 96, 64), 3 * n, axis=1) for n in range(21)]
    frames += [photo(2, 96, 64), photo(3, 96, 64)]
    reader, keyframes = read(tmp_path, encoded(kind, *frames, duration=50))
    assert [k.time_s for k in keyframes] == [n / 20 for n in range(23)]
    assert (reader.frames, reader.duration_s, reader.damage) == (23, 1.15, None)
    assert shows(keyframes[21].rgb, frames[21])
    assert shows(played(tmp_path, keyframes[21]), frames[21])
    assert len(list(frames_from(source_at(tmp_path / "picture"), 1.0, long_side=96))) == 3


def test_frames_that_look_the_same_share_a_keyframe(tmp_path):
    reader, keyframes = read(tmp_path, encoded("PNG", PHOTO, PHOTO + 1, PHOTO + 2, OTHER))
    assert [(k.shot, k.frame) for k in keyframes] == [(0, 0), (1, 3)]
    assert_spans_fill(reader, keyframes)


def test_a_long_animation_is_sampled_but_one_odd_frame_is_not_missed(tmp_path):
    frames = [np.roll(photo(1, 96, 64), n, axis=1) for n in range(200)]
    frames[111] = frames[111].copy()
    frames[111][16:48, 32:80] = 255 - frames[111][16:48, 32:80]
    frames[160] = photo(2, 96, 64)
    seen = []
    observer = SimpleNamespace(add_picture=lambda time_s, image: seen.append(time_s))
    reader, keyframes = read(tmp_path, encoded("PNG", *frames, duration=40), observer=observer)
    assert all(0 < later - earlier < 0.3 for earlier, later in pairwise(seen))
    assert {111, 160, 199} <= {k.frame for k in keyframes}
    assert len(keyframes) < 30  # it moves so fast that every eighth frame is another picture
    assert_spans_fill(reader, keyframes)


def test_a_slowly_changing_animation_has_a_keyframe_each_second(tmp_path):
    frames = [photo(1, 96, 64) // 2 + n // 2 for n in range(0, 200, 2)]
    _, keyframes = read(tmp_path, encoded("PNG", *frames, duration=40))
    assert [k.frame for k in keyframes] == [0, 25, 50, 75, 99]


@pytest.mark.parametrize("kind", ["GIF", "PNG"])
def test_a_cut_animation_keeps_its_first_frames(tmp_path, kind):
    data = encoded(kind, PHOTO, OTHER, THIRD)
    reader, keyframes = read(tmp_path, data[: len(data) * 8 // 10])
    assert reader.damage
    assert shows(keyframes[1].rgb, OTHER)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("turns", [0, 1])
def test_each_part_of_a_long_picture_lies_whole_in_a_tile(tmp_path, kind, turns):
    strip, seen = np.rot90(photo(1, 3840, 320), turns), []
    observer = SimpleNamespace(add_picture=lambda time_s, image: seen.append((time_s, image.rgb)))
    reader, keyframes = read(tmp_path, encoded(kind, strip), observer=observer)
    starts = range(0, 3840 - 479, 240)
    for keyframe, start in zip(keyframes, starts, strict=True):
        tile = strip[start : start + 480] if turns else strip[:, start : start + 480]
        assert shows(keyframe.image.render(2560), tile)
    assert {(k.shot, k.frame) for k in keyframes} == {(0, 0)}
    assert_spans_fill(reader, keyframes)
    assert played(tmp_path, keyframes[5], 9999).shape == strip.shape
    ((time_s, whole),) = seen
    assert time_s == 0
    assert shows(whole, strip)


def test_a_large_jpeg_is_cropped_and_still_gives_its_detail(tmp_path):
    inner = photo(1, 2048, 1536)
    inner[700:800, 1000:1100:2] = 255  # stripes that no reduced decode keeps
    framed = np.pad(inner, [(0, 0), (512, 512), (0, 0)])
    _, (keyframe,) = read(tmp_path, encoded("JPEG", framed, quality=95))
    assert keyframe.rgb.shape == (240, 320, 3)
    detail = keyframe.image.render(2560)
    assert detail.shape[1] == pytest.approx(2048, abs=8)
    assert np.abs(np.diff(detail[750, 1020:1080, 1].astype(int))).mean() > 30


def views(folder, rgb, alpha):
    _, keyframes = read(folder, encoded("PNG", np.dstack([rgb, alpha])))
    assert all(shows(played(folder, k), k.rgb) for k in keyframes)
    return [k.rgb for k in keyframes]


def test_a_cut_out_and_an_opaque_picture_are_scored_once(tmp_path):
    disc = cv2.circle(np.zeros_like(GREY), (160, 120), 130, 255, -1, cv2.LINE_AA)
    assert len(views(tmp_path, PHOTO * (disc > 0)[..., None], disc)) == 1
    assert len(views(tmp_path, PHOTO, np.full_like(GREY, 255))) == 1


@pytest.mark.parametrize(
    ("rgb", "alpha", "expected"),
    [
        (np.full_like(PHOTO, 255), GREY, GREY_RGB),  # only on black
        (np.zeros_like(PHOTO), 255 - GREY, GREY_RGB),  # only on white
        (np.zeros_like(PHOTO), GREY, GREY_RGB),  # only as the alpha channel
        (PHOTO, np.zeros_like(GREY), PHOTO),  # under it
        (PHOTO, np.full_like(GREY, 3), PHOTO),
        (PHOTO, np.pad(np.zeros((80, 80), np.uint8), [(80,), (120,)], constant_values=255), PHOTO),
    ],
)
def test_a_picture_that_transparency_hides_is_scored(tmp_path, rgb, alpha, expected):
    assert any(shows(view, expected, 2) for view in views(tmp_path, rgb, alpha))


def test_a_picture_that_changes_with_its_background_is_scored_on_both(tmp_path):
    on_white, on_black = 128 + OTHER[..., 0] // 2, GREY // 2
    alpha = 255 - (on_white - on_black)
    grey = (on_black / alpha * 255).round().astype(np.uint8)
    found = views(tmp_path, np.dstack([grey] * 3), alpha)
    for expected in (on_white, on_black):
        assert any(shows(view, np.dstack([expected] * 3), 2) for view in found)
