import cv2
import numpy as np
import pytest
from skimage import data

from vidfilter.media.borders import picture_box
from vidfilter.media.box import Box

FRAME = Box(0, 0, 960, 540)
PLACES = [
    Box(120, 0, 840, 540),
    Box(328, 0, 632, 540),
    Box(0, 70, 960, 470),
    Box(240, 90, 720, 450),
]


def backdrop(kind):
    if kind == "blurred":
        return cv2.GaussianBlur(cv2.resize(data.chelsea(), FRAME[2:]), (0, 0), 12)
    colour = {"white": 255, "blue": (20, 60, 220), "logo": 0}[kind]
    frame = np.full((540, 960, 3), colour, np.uint8)
    if kind == "logo":
        cv2.circle(frame, (910, 32), 24, (230, 30, 30), -1, cv2.LINE_AA)
        cv2.putText(frame, "TV 24", (12, 40), 0, 0.9, (255, 255, 255), 2, cv2.LINE_AA)
    return frame


def pasted(frame, photo, box):
    box.cut(frame)[:] = cv2.resize(photo, (box.width, box.height), interpolation=cv2.INTER_AREA)
    return frame


def compressed(rgb):
    return cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 1)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", ["white", "blue", "logo", "blurred"])
def test_bars_are_cropped(kind, place):
    found = picture_box(compressed(pasted(backdrop(kind), data.coffee(), place)))
    assert np.abs(np.subtract(found, place)).max() <= 5


@pytest.mark.parametrize("side", [48, 110])
@pytest.mark.parametrize("kind", ["white", "blue", "logo", "blurred"])
def test_a_subject_on_a_bar_is_never_cropped_away(kind, side):
    subject = Box(60, 300, 60 + side, 300 + side)
    frame = pasted(backdrop(kind), data.coffee(), PLACES[1])
    frame = pasted(frame, data.astronaut()[40:220, 130:310], subject)
    assert picture_box(compressed(frame)).shared(subject) >= 0.95 * subject.area


def test_white_bars_inside_black_borders_go_too():
    frame = pasted(backdrop("white"), data.coffee(), PLACES[0])
    found = picture_box(np.pad(frame, [(90, 90), (0, 0), (0, 0)]))
    assert np.abs(np.subtract(found, (120, 90, 840, 630))).max() <= 3


def ordinary_pictures():
    yield from (data.astronaut(), data.chelsea(), data.coffee(), data.rocket())
    yield pasted(backdrop("blue"), data.coffee(), Box(0, 200, 960, 540))  # a sky
    yield pasted(backdrop("white"), data.coffee(), Box(300, 0, 960, 540))  # a wall to one side
    yield pasted(backdrop("white"), data.coffee(), Box(100, 0, 600, 540))  # a door, off centre
    head = cv2.ellipse(np.zeros((540, 960, 3), np.uint8), ((480, 300), (380, 460), 0), (1,) * 3, -1)
    for kind in ("white", "blurred"):
        yield np.where(head, cv2.resize(data.astronaut(), FRAME[2:]), backdrop(kind))


def test_a_plain_sky_or_wall_is_no_bar():
    for rgb in ordinary_pictures():
        assert picture_box(compressed(rgb)) == Box.around(rgb)


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (48, 48), (49, 5000), (640, 50)])
def test_any_shape_has_a_box(shape):
    rgb = np.full((*shape, 3), 255, np.uint8)
    assert picture_box(rgb) == Box.around(rgb)
    rgb[:, shape[1] // 3 : -shape[1] // 3] = 90
    assert picture_box(rgb).area > 0
