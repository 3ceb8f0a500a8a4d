"""The decision, against a literal version of the manual's table."""

from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from vidfilter.errors import VidfilterError
from vidfilter.results import VideoResult
from vidfilter.rules import Rule

RULE = Rule(0.6, review_threshold=0.3)
RULES = [RULE, Rule(0.6, "any", 0.3), Rule(0.6), Rule(0.1, review_threshold=0.3), Rule(0, "any", 0)]


class Facts(NamedTuple):
    status: str = "ok"
    scores: tuple = ()
    verdict: str | None = None
    marked: bool = False
    copy_share: float = 0
    second_opinion: bool = False


SCORES = [(0.29,), (0.3, 0.0), (0.59, 0.59), (0.6, 0.0), (0.6, 0.6, 0.0), (1.0,)]
READS = [*product(["ok", "partial"], SCORES), ("failed", ()), ("no_video", ())]
CASES = [
    Facts(*read, *rest)
    for read in READS
    for rest in product([None, "safe", "explicit"], [False, True], [0, 0.49, 0.5], [False, True])
]
# Most cases are bans, which would hide the table's other lines in nearly every container.
PARTS = st.one_of(
    st.sampled_from(CASES),
    st.sampled_from([case for case in CASES if not (case.marked or case.verdict)]),
    st.sampled_from([Facts(*read, verdict) for read in READS for verdict in (None, "safe")]),
)


def table(facts, rule):
    """Each line as whether it applies, and its answer."""
    status, scores, verdict, marked, copy_share, second_opinion = facts
    positives = sum(score >= rule.threshold for score in scores)
    flagged = positives > 0 if rule.vote == "any" else 2 * positives > len(scores)
    return [
        (verdict == "explicit" or marked, "block verdict"),
        (verdict == "safe", "allow verdict"),
        (copy_share >= 0.5, "block copy"),
        (flagged, "block score"),
        (copy_share > 0, "review copy"),
        (positives or any(score >= rule.review_threshold for score in scores), "review score"),
        (second_opinion, "review second_opinion"),
        (status in ("partial", "failed"), "review unread"),
        (True, "allow no_video" if status == "no_video" else "allow score"),
    ]


def literal(facts, rule=RULE):
    return next(answer for applies, answer in table(facts, rule) if applies)


def record(facts, rule=RULE, **fields):
    fields["by_score"], fields["positive_keyframes"] = rule.weigh(facts.scores)
    return VideoResult(path=Path("a"), model="", rule=rule, **facts._asdict(), **fields).decide()


def item(*scores, is_cover=False, **facts):
    return record(Facts(scores=scores, **facts), item="inner", is_cover=is_cover)


def answer(result):
    return f"{result.decision} {result.reason}"


def test_the_decision_is_the_first_line_that_applies():
    for facts, rule in product(CASES, RULES):
        assert answer(record(facts, rule)) == literal(facts, rule), (facts, rule)


@settings(max_examples=400)
@given(PARTS, st.lists(PARTS, min_size=1, max_size=3))
@example(Facts("no_video", verdict="safe"), [Facts("ok", (0.1,), "explicit")])
@example(Facts("no_video", verdict="safe"), [Facts("failed")])
def test_a_container_takes_the_gravest_of_its_own_and_its_items(own, items):
    file = record(own).holding([record(facts, item="inner") for facts in items])
    answers = [literal(facts) for facts in (own, *items)]
    held = [line for _, line in table(own, RULE) if line in answers and "allow" not in line]
    assert answer(file) == held[0] if held else answer(file) in answers


@pytest.mark.parametrize(
    ("own", "items", "expected"),
    [
        (Facts("no_video"), [item(0.1), item(0.9, verdict="safe", copy_share=1)], "allow score"),
        (Facts("no_video"), [item(0.9, verdict="safe")], "allow verdict"),
        (Facts("no_video", verdict="safe"), [item(0.1)], "allow verdict"),
        (Facts("no_video"), [item(0.1, is_cover=True)], "allow no_video"),
    ],
)
def test_why_a_container_is_allowed(own, items, expected):
    assert answer(record(own).holding(items)) == expected


def test_a_container_that_may_lack_items_is_held():
    own = record(Facts("no_video"))
    assert answer(own.holding([item(0.1)], "cut short")) == "review unread"
    assert answer(own.holding([item(0.4)], "cut short")) == "review score"
    assert answer(own.holding([], "cut short")) == "review unread"


def test_an_old_safe_verdict_covers_all_items_but_the_banned():
    covered = {
        Facts(scores=(0.9,)): "allow verdict",
        Facts("failed"): "allow verdict",
        Facts(scores=(0.1,), verdict="explicit"): "block verdict",
        Facts(scores=(0.1,), copy_share=0.2): "review copy",
        Facts(scores=(0.9,), copy_share=0.2): "block score",
    }
    assert {one: answer(record(one, container_verdict="safe")) for one in covered} == covered
    own = record(Facts("no_video", verdict="safe"))
    high, failed, banned = (record(one, container_verdict="safe") for one in list(covered)[:3])
    assert answer(own.holding([high, failed])) == "allow verdict"
    assert answer(own.holding([high, banned])) == "block verdict"


@pytest.mark.parametrize(
    ("scores", "vote", "status", "label"),
    [
        ([0.5, 0.5, 0.5, 0], "majority", "ok", "flagged"),
        ([1, 1, 0, 0], "majority", "ok", "review"),
        ([0], "majority", "partial", "review"),
        ([0.49], "majority", "ok", "clean"),
        ([1, 0, 0], "any", "partial", "flagged"),
        ([0.49], "any", "ok", "clean"),
        ([], "any", "failed", None),
    ],
)
def test_the_label_is_the_vote_whatever_else_is_known(scores, vote, status, label):
    rule = Rule(0.5, vote, 0.3)
    for verdict in None, "safe", "explicit":
        result = record(Facts(status, scores, verdict), rule)
        assert result.label == label
    counts = np.array([result.positive_keyframes]), np.array([len(scores)])
    assert rule.flags(*counts).tolist() == [label == "flagged"]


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
    file = record(Facts(own)).holding(items)
    assert (file.status, file.label) == (status, label)


def test_a_threshold_of_zero_overrides():
    assert Rule(0.4, "any").overridden(0, review_threshold=0) == Rule(0, "any", 0)


@pytest.mark.parametrize("rule", [(1.1,), (float("nan"),), (0.5, "most"), (0.5, "any", -0.1)])
def test_a_rule_that_means_nothing_is_refused(rule):
    with pytest.raises(VidfilterError, match="must be"):
        Rule(*rule)
