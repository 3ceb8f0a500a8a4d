import numpy as np
import pytest

from vidfilter.rules import Rule, effective_label


@pytest.mark.parametrize(
    ("vote", "positives", "partial", "label"),
    [
        ("majority", 3, False, "flagged"),
        ("majority", 2, False, "review"),
        ("majority", 0, True, "review"),
        ("majority", 0, False, "clean"),
        ("any", 1, False, "flagged"),
        ("any", 0, False, "clean"),
    ],
)
def test_the_label_of_four_keyframes(vote, positives, partial, label):
    rule = Rule(0.5, vote)
    assert rule.label(positives, 4, partial=partial) == label
    assert rule.flags(np.array([positives]), np.array([4])).tolist() == [label == "flagged"]


def test_a_verdict_outranks_the_label():
    pairs = [("clean", "explicit"), (None, "explicit"), ("flagged", "safe"), ("review", None)]
    assert [effective_label(*pair) for pair in pairs] == ["flagged", "flagged", "clean", "review"]


def test_a_threshold_of_zero_overrides():
    assert Rule(0.4, "any").overridden(0) == Rule(0, "any")
