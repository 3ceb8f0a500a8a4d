"""The starter's network against NudeNet's own detector, on the same pixels."""

import cv2
import numpy as np
import pytest
from nudenet import NudeDetector
from skimage import data

from vidfilter.scorers.starter.network import classes, run_network

PORTRAIT = cv2.resize(data.astronaut()[:300, 80:380], (320, 320), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def detector():
    return NudeDetector()


def surest(rgb):
    parts = tuple(classes())
    boxes, scores = run_network(rgb, parts)
    index, part = np.unravel_index(scores.argmax(), scores.shape)
    left, top, right, bottom = boxes[index]
    return parts[part], scores[index, part], [left, top, right - left, bottom - top]


def assert_same(ours, detections, tolerance=1e-4, pixels=1):
    theirs = max(detections, key=lambda detection: detection["score"])
    assert theirs["score"] > 0.5
    assert ours[0] == theirs["class"]
    assert ours[1] == pytest.approx(theirs["score"], abs=tolerance)
    assert ours[2] == pytest.approx(theirs["box"], abs=pixels)  # theirs is cut to whole pixels


def test_class_score_and_box_are_those_of_nudenet(detector):
    assert_same(surest(PORTRAIT), detector.detect(PORTRAIT))


@pytest.mark.parametrize("rows, columns", [(240, 320), (320, 250)])
def test_padding_less_than_to_a_square_changes_little(detector, rows, columns):
    rgb = np.ascontiguousarray(PORTRAIT[:rows, :columns])
    assert_same(surest(rgb), detector.detect(rgb), tolerance=0.02, pixels=4)


def test_nudenet_feeds_a_file_as_bgr(detector, tmp_path):
    bgr = PORTRAIT[..., ::-1]
    cv2.imwrite(str(tmp_path / "a.png"), bgr)
    assert_same(surest(bgr), detector.detect(str(tmp_path / "a.png")))
    assert abs(surest(bgr)[1] - surest(PORTRAIT)[1]) > 0.005
