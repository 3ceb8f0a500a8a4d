"""A classifier sees the whole frame."""

import json

import numpy as np
import pytest

from classifiers import BLUE, RED, write_classifier
from frozen import FROZEN
from vidfilter.operations.models import add_model
from vidfilter.scorers import preprocessing
from vidfilter.scorers.classifier import Classifier

CROPPING = {"size": {"shortest_edge": 36}, "crop_size": 32, "image_std": 0.1}


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
@pytest.mark.parametrize("size", [(3, 32, 32), (3, 24, 32)])
def test_no_part_of_a_frame_is_left_out(mode, size):
    steps = preprocessing.from_timm({"input_size": size, "crop_mode": mode, "crop_pct": 0.8})
    for shape in [(40, 40), (40, 44), (36, 64), (64, 36), (20, 50), (16, 64), (1, 90), (1, 1)]:
        dark = np.array(steps(np.zeros((*shape, 3), np.uint8)))
        assert dark.shape[1:] == size and len(dark) <= 5
        for axis in (0, 1):
            for line in range(shape[axis]):
                rgb = np.zeros((*shape, 3), np.uint8)
                rgb.swapaxes(0, axis)[line] = 255
                assert (np.array(steps(rgb)) > dark).any()


@pytest.mark.parametrize("upright", [False, True])
def test_a_patch_scores_at_the_side_as_in_the_middle(tmp_path, upright):
    folder = write_classifier(tmp_path / "colours")
    (folder / "preprocessor_config.json").write_text(json.dumps(CROPPING))
    frames = [BLUE.copy() for _ in range(4)]
    for frame, left in zip(frames, (0, 50, 100), strict=False):
        frame[:, left : left + 60] = RED[0, 0]
    frames = [np.ascontiguousarray(one.swapaxes(0, int(upright))) for one in frames]
    *patched, plain = add_model(str(folder)).score(frames)
    assert min(patched) > 0.9 and plain < 0.01


@pytest.mark.parametrize(
    ("change", "released", "is_kept"),
    [
        ({}, "9119510fdeab", True),
        ({"round_offsets": True}, "8a14fbf88ddc", True),
        ({"fit": "cover"}, "78c063ea99f5", False),
        ({"fit": "inside"}, "f1af20f5b3f2", False),
        ({"resize": [36, 36]}, "202d54888608", False),
    ],
)
def test_a_released_fingerprint_holds_only_if_the_input_does(change, released, is_kept):
    facts = json.loads((FROZEN / "2/colours/classifier.json").read_text())
    facts["preprocessing"] |= change
    model = Classifier.from_json(json.dumps(facts), "colours")
    assert model.fingerprint.startswith(f"classifier-{released}") == is_kept
    assert Classifier.from_json(model.to_json(), "colours") == model
