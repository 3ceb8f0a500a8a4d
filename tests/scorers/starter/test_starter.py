"""Faces stand in for what the starter seeks."""

import cv2
import numpy as np
import pytest
from skimage import data

from clips import number_on, numbered_shots, scene, write_clip
from sources import source_at
from vidfilter import load_model, scan_video
from vidfilter.media.box import Box
from vidfilter.media.keyframe_image import KeyframeImage
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.media.picture_in_picture import find_windows
from vidfilter.scorers.protocol import DETECTION_TYPE
from vidfilter.scorers.starter import Starter, views
from vidfilter.scorers.starter.blockiness import BLOCKY, blockiness
from vidfilter.scorers.starter.low_light import is_low_light
from vidfilter.scorers.starter.network import run_network

PARTS = ("FACE_FEMALE", "FACE_MALE")
FACES = load_model(parts=PARTS)


class OneLook(Starter):
    """The network alone, to show that a case needs the search."""

    def detect(self, batch):
        scores = [run_network(image.rgb, PARTS)[1].max(initial=0) for image in batch]
        return np.array(scores), np.zeros(len(batch), DETECTION_TYPE)


PLAIN = OneLook()


def resized(rgb, width, height):
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)


PORTRAIT = resized(data.astronaut()[:300, 20:420], 320, 240)


def jpeg(rgb, quality):
    return cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1)


def with_window(backdrop, box):
    frame = backdrop.copy()
    box.cut(frame)[:] = resized(PORTRAIT, box.width, box.height)
    return frame


def sheet(count, face_at):
    photos = [data.coffee(), data.rocket(), data.coffee()[::-1], data.rocket()[::-1, 200:]]
    cells = [photos[(index + index // count) % 4] for index in range(count * count)]
    cells[face_at] = PORTRAIT
    cells = [resized(cell, 1920 // count, 1440 // count) for cell in cells]
    return np.vstack([np.hstack(cells[row : row + count]) for row in range(0, len(cells), count)])


def score(model, rgb):
    return model.score([rgb])[0]


@pytest.fixture
def runs(monkeypatch):
    """The shape of each image that the network is given."""
    shapes = []

    def counted(rgb, parts):
        shapes.append(rgb.shape[:2])
        return run_network(rgb, parts)

    monkeypatch.setattr(views, "run_network", counted)
    return shapes


@pytest.mark.parametrize("photo", [PORTRAIT, data.coffee(), data.rocket()])
def test_an_ordinary_picture_takes_one_plain_look(runs, photo):
    rgb = resized(photo, 320, 240)
    assert score(FACES, rgb) == run_network(rgb, PARTS)[1].max()
    assert runs == [(240, 320)]


@pytest.mark.parametrize("size", [(320, 240), (176, 132), (448, 336)])
def test_blocks_are_measured_at_any_scale_and_offset(size):
    rgb = resized(data.astronaut()[:384], *size)
    assert blockiness(KeyframeImage.of(rgb).rgb) < BLOCKY
    assert blockiness(KeyframeImage.of(jpeg(rgb, 8)[3:, 5:]).rgb) > BLOCKY


@pytest.mark.parametrize("codec", ["mpeg4", "flv", "wmv2", "mpeg2video"])
def test_a_face_is_found_in_coarse_video(tmp_path, codec):
    path = write_clip(tmp_path / "a.avi", [PORTRAIT] * 5, codec=codec, g=1, qmin=24, qmax=24)
    assert scan_video(path, PLAIN, threshold=0.4).label == "clean"
    assert scan_video(path, FACES, threshold=0.4).label == "flagged"


@pytest.mark.parametrize("window", [Box(1500, 800, 1756, 992), Box(0, 0, 224, 168)])
def test_a_face_is_found_in_a_small_window_and_its_box_is_there(window):
    frame = with_window(resized(data.rocket(), 1920, 1080), window)
    assert score(PLAIN, frame) < 0.4
    (found,), ((part, box),) = FACES.detect([KeyframeImage.of(frame)])
    assert (found > 0.5, part) == (True, "FACE_FEMALE")
    _, ((_, inside),) = FACES.detect([KeyframeImage.of(PORTRAIT)])
    expected = inside * ([window.width, window.height] * 2) + window[:2] * 2
    assert box * [1920, 1080, 1920, 1080] == pytest.approx(expected, abs=12)


def test_a_face_is_found_in_a_contact_sheet():
    assert score(PLAIN, sheet(7, 17)) < 0.4 < score(FACES, sheet(7, 17))


def test_a_face_is_found_among_the_thumbnails_of_a_file_manager():
    screen = np.full((1080, 1920, 3), 240, np.uint8)
    for index in range(12):
        left, top = 900 + index % 4 * 240, 200 + index // 4 * 200
        photo = PORTRAIT if index == 9 else data.coffee()[:, index * 10 :]
        screen[top : top + 150, left : left + 200] = resized(photo, 200, 150)
    assert score(PLAIN, screen) < 0.4 < score(FACES, screen)


def test_windows_are_found_to_the_pixel_and_not_in_a_plain_scene():
    backdrop, window = scene(1, 640, 360), Box(400, 200, 500, 275)
    assert find_windows(backdrop) == []
    assert find_windows(with_window(backdrop, window))[0] == pytest.approx(window, abs=1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (3000, 2), (30, 700), (700, 700)])
def test_any_shape_gets_a_score(shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert 0 <= score(FACES, noise) < 0.4


def with_passage(path, shown, fps=25):
    """Two seconds of one shot, whose keyframe is its middle one. A face fills part of `shown`."""
    backdrop = scene(2, 480, 360)
    frame = with_window(backdrop, Box(260, 190, 460, 340))
    frames = [frame if number in shown else backdrop for number in range(2 * fps)]
    return scan_video(write_clip(path, frames, fps), FACES, threshold=0.4)


def test_a_lone_positive_frame_does_not_count(tmp_path):
    result = with_passage(tmp_path / "a.mp4", [25])
    assert ([keyframe.frame for keyframe in result.keyframes], result.label) == ([25], "clean")
    assert scan_video(result.path, PLAIN, threshold=0.4).label == "flagged"


@pytest.mark.parametrize("fps, first", [(25, 14), (25, 19), (25, 25), (6, 6), (2, 2)])
def test_half_a_second_counts_wherever_the_keyframe_lies_in_it(tmp_path, fps, first):
    result = with_passage(tmp_path / "a.mp4", range(first, first + fps // 2), fps)
    assert result.positive_keyframes == 1


def test_a_look_scores_no_more_than_its_best_check():
    blurred = cv2.GaussianBlur(PORTRAIT, (0, 0), 3)
    keyframe = KeyframeImage.of(PORTRAIT)._replace(nearby=[lambda side: blurred])
    own, as_look = FACES.detect([keyframe, keyframe._replace(is_look=True)])[0]
    assert 0.3 < as_look == run_network(blurred, PARTS)[1].max() < own


def test_a_score_does_not_depend_on_the_others_in_its_batch():
    empty = [lambda side: scene(2, 320, 240)] * 2
    flash, sure = KeyframeImage.of(PORTRAIT)._replace(nearby=empty), KeyframeImage.of(PORTRAIT)
    found = FACES.detect([flash, flash, sure, flash])[0] >= 0.4
    assert found.tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ("brightness", "grain", "colours"), [(1, 22, 1), (0.06, 2.5, 1), (0.2, 12, 3)]
)
def test_a_face_is_found_in_dark_or_grainy_video(tmp_path, brightness, grain, colours):
    lit = PORTRAIT * brightness if brightness < 1 else PORTRAIT.mean(axis=2, keepdims=True)
    noises = np.random.default_rng(0).normal(0, grain, (12, 240, 320, colours))
    frames = ((lit + noise + np.zeros(3)).clip(0, 255).astype(np.uint8) for noise in noises)
    path = write_clip(tmp_path / "a.mp4", frames, crf=14)
    assert scan_video(path, PLAIN).peak < 0.4 < scan_video(path, FACES).peak
    assert scan_video(path).decision == "allow"


def test_a_lamp_does_not_hide_that_a_picture_is_dark():
    noise = np.random.default_rng(0).normal(0, 2.5, (240, 320, 1))
    rgb = (PORTRAIT * 0.06 + noise).clip(0, 255).astype(np.uint8)
    cv2.circle(rgb, (290, 30), 25, (255, 255, 240), -1)
    assert score(PLAIN, rgb) < 0.4 < score(FACES, rgb)


@pytest.mark.parametrize("photo", [data.grass(), data.gravel(), data.brick()])
def test_a_photo_with_much_texture_is_not_taken_for_grainy(photo):
    rgb = resized(np.dstack([photo] * 3), 320, 240)
    rgb[:60] = PORTRAIT[:60]
    assert not is_low_light(rgb)


@pytest.mark.parametrize("turns", [0, 1])
def test_larger_and_nearby_pictures_are_cropped_and_turned_like_the_keyframe(tmp_path, turns):
    def tag(stream):
        stream.set_display_rotation(90 * turns)

    frames = (np.pad(rgb, [(0, 0), (64, 128), (0, 0)]) for rgb in numbered_shots([20], 0, 768, 432))
    path = write_clip(tmp_path / "a.mp4", (np.rot90(rgb, -turns) for rgb in frames), prepare=tag)
    (keyframe,) = KeyframeReader(source_at(path))
    renders = [keyframe.image.render, *keyframe.image.nearby]
    assert [number_on(render(320)) for render in renders] == [10, 5, 15]
    assert [number_on(render(2000)) for render in renders] == [10, 5, 15]
    assert keyframe.image.render(2000).shape == pytest.approx((432, 768, 3), abs=4)
