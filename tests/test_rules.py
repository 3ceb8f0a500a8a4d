from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from vidfilter.results import Keyframe, VideoResult, with_items
from vidfilter.rules import Rule, effective_label

RULE = Rule(0.5)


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


def result(*scores, status="ok", items=(), rule=RULE, item=None, **fields):
    keyframes = [Keyframe(0, 0, 1, 0, 0.5, score, item=item) for score in scores]
    own = VideoResult(
        path=Path("a"), status=status, model="", rule=rule, keyframes=keyframes, item=item, **fields
    )
    return replace(own, **with_items(own, items)).holding(items)


def item(*scores, **fields):
    return result(*scores, item="inner", **fields)


def test_a_verdict_outranks_the_label():
    files = [
        result(0.1, verdict="explicit"),
        result(status="failed", verdict="explicit"),
        result(0.9, verdict="safe"),
        result(0.9, 0.1),
        result(0.1, items=[item(0.9, verdict="safe")]),
    ]
    assert list(map(effective_label, files)) == ["flagged", "flagged", "clean", "review", "clean"]


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (result(0.1, verdict="explicit"), "block verdict"),
        (result(0.9, verdict="safe", copy_share=1, status="partial"), "allow verdict"),
        (result(0.9, copy_share=0.5), "block copy"),
        (result(0.9, copy_share=0.49, status="partial"), "block score"),
        (result(0.1, copy_share=0.49, status="partial"), "review copy"),
        (result(0.9, 0.1, status="partial"), "review unread"),
        (result(status="failed"), "review unread"),
        (result(0.9, 0.1, second_opinion=True), "review score"),
        (result(0.3, 0.0, rule=Rule(0.5, review_threshold=0.3)), "review score"),
        (result(0.29, rule=Rule(0.5, review_threshold=0.3)), "allow score"),
        (result(0.1, second_opinion=True), "review second_opinion"),
        (result(status="no_video", rule=Rule(0.5, review_threshold=0)), "allow no_video"),
        (result(0.1, items=[item(0.1, verdict="explicit")]), "block verdict"),
        (result(0.1, verdict="safe", items=[item(0.1, verdict="explicit")]), "allow verdict"),
        (result(0.1, items=[item(0.9, verdict="safe", copy_share=1)]), "allow score"),
        (result(0.1, items=[item(0.1), item(0.9)]), "block score"),
        (result(status="no_video", items=[item(0.1, is_cover=True)]), "allow no_video"),
    ],
)
def test_the_decision_is_the_first_line_that_applies(file, expected):
    assert f"{file.decision} {file.reason}" == expected


@pytest.mark.parametrize(
    ("own", "items", "status", "label"),
    [
        ("no_video", [item(0.1)], "ok", "clean"),
        ("no_video", [item(0.1), item(0.9)], "ok", "flagged"),
        ("no_video", [item(0.1), item(status="failed")], "partial", "review"),
        ("no_video", [item(status="failed")], "failed", None),
        ("no_video", [item(0.1, is_cover=True)], "no_video", None),
        ("no_video", [item(0.9, is_cover=True)], "no_video", "flagged"),
        ("failed", [item(0.1)], "partial", "review"),
    ],
)
def test_a_file_stands_for_its_items(own, items, status, label):
    file = result(status=own, items=items)
    assert (file.status, file.label) == (status, label)


def test_a_threshold_of_zero_overrides():
    assert Rule(0.4, "any").overridden(0) == Rule(0, "any")
