import sqlite3
import subprocess
import sys
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_pictures import BLACK, add, hashes_of, picture, shot
from vidfilter.errors import VidfilterError
from vidfilter.library import Library
from vidfilter.library.copies import index, search
from vidfilter.library.copies.matches import match
from vidfilter.library.copies.track import Track, common, length, merged, without
from vidfilter.library.verdicts import Change
from vidfilter.operations.copies import all_copies, copies_of, reject_match

BODY, INTRO = shot(1, 12), shot(2, 4)
SLIDE = [picture(3)] * 20
COPY_TABLES = "hashed frame_hashes hash_index matches rejected_matches originals explicit_copies"


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "library.db", create=True) as library:
        yield library


def judge(library, sha256, verdict="explicit", at_s=None):
    library.give([Change(sha256, verdict, at_s)])


def summary(library, name):
    return library.record_at(library.path.parent / name, keyframes=False)


def decisions(library, *names):
    return [summary(library, name).decision for name in names]


def forget(library, name):
    paths = {summary(library, name).sha256: [library.path.parent / name]}
    library.erase(paths)


def share_of(library, original, copy, **options):
    judge(library, add(library, "original", original))
    add(library, "copy", copy, **options)
    return summary(library, "copy").copy_share


def with_logo(rgb):
    return cv2.rectangle(rgb.copy(), (5, 81), (37, 90), (230, 230, 230), -1)


@pytest.mark.parametrize(
    ("copy", "share"),
    [
        pytest.param([rgb[:, ::-1] for rgb in BODY], 1, id="mirrored"),
        pytest.param([np.rot90(rgb) for rgb in BODY], 1, id="turned"),
        pytest.param([rgb.transpose(1, 0, 2)[::-1, ::-1] for rgb in BODY], 1, id="transposed"),
        pytest.param([rgb[5:-5, 6:-6] for rgb in BODY], 1, id="cropped"),
        pytest.param([rgb[:, ::2] for rgb in BODY], 1, id="squashed"),
        pytest.param(list(map(with_logo, BODY)), 1, id="logo"),
        pytest.param(shot(1, 12, fps=3.2), 1, id="faster"),
        pytest.param(shot(1, 12, fps=2), 1, id="twice as fast"),
        pytest.param(shot(1, 12, fps=5), 1, id="slower"),
        pytest.param(shot(5, 40) + BODY + shot(6, 40), 1, id="compiled"),
        pytest.param(BODY + shot(6, 20), 1, id="first in a compilation"),
        pytest.param(BODY[24:] + BODY[:24], 1, id="reordered"),
        pytest.param([BLACK] * 40 + BODY, 1, id="after black"),
        pytest.param(BODY[24:], 0.5, id="half"),
        pytest.param(BODY[:16] + shot(6, 9), 1 / 3, id="its start, and then other footage"),
        pytest.param(shot(5, 9) + BODY[20:32] + shot(6, 9), 0.25, id="a quarter"),
        pytest.param(shot(5, 12), 0, id="other footage"),
    ],
)
@pytest.mark.parametrize("copy_first", [False, True])
def test_the_share_is_how_much_of_the_original_a_copy_shows(library, copy, share, copy_first):
    if copy_first:
        add(library, "copy", copy)
    found = share_of(library, BODY, copy)
    assert found == pytest.approx(share, abs=0.05 * bool(share))
    assert (found >= 0.5) == (share >= 0.5)


def test_an_excerpt_of_slow_footage_matches_only_for_as_long_as_it_lasts(library):
    slow = [cv2.addWeighted(picture(9), 0.8, rgb, 0.2, 0) for rgb in shot(1, 20)]
    assert share_of(library, slow, slow[30:50]) == pytest.approx(0.25, abs=0.03)


def test_rapid_action_between_matching_frames_counts(library):
    """Sampled a moment apart, such action gives unrelated pictures."""

    def with_action(seed):
        return BODY[:12] + [picture(seed + number) for number in range(20)] + BODY[12:24]

    assert share_of(library, with_action(100) + shot(5, 9), with_action(200)) >= 0.5


def fixed_camera(seed):
    frames = [picture(9).copy() for _ in range(40)]
    for frame, rgb in zip(frames, shot(seed, 10), strict=True):
        frame[28:68, 44:84] = rgb[28:68, 44:84]
    return frames


@pytest.mark.parametrize(
    ("original", "other"),
    [
        pytest.param([BLACK] * 80 + BODY, [BLACK] * 80 + shot(5, 3), id="black"),
        pytest.param([BLACK + 128] * 80 + BODY, [BLACK + 128] * 80, id="flat"),
        pytest.param([x // 16 for x in BODY], [x // 16 for x in shot(5, 12)], id="dark"),
        pytest.param(INTRO + BODY, INTRO + shot(5, 12), id="intro"),
        pytest.param(INTRO + BODY[:12], [BLACK] * 9 + INTRO + shot(5, 2), id="short bodies"),
        pytest.param(BODY + INTRO, shot(5, 7) + INTRO, id="outro"),
        pytest.param(INTRO + BODY + SLIDE, INTRO + shot(5, 7) + SLIDE, id="intro and end card"),
        pytest.param(INTRO + SLIDE * 4 + BODY, shot(5, 7) + SLIDE * 4 + shot(6, 7), id="slide"),
        pytest.param(SLIDE * 4 + BODY, SLIDE * 4, id="only the slide"),
        pytest.param(fixed_camera(1), fixed_camera(5), id="one fixed camera"),
    ],
)
def test_what_is_not_the_footage_itself_does_not_match(library, original, other):
    assert share_of(library, original, other) == 0
    assert summary(library, "copy").copy_of is None
    assert library.copy_groups() == {}


def test_an_intro_that_others_share_counts_nowhere(library):
    original = add(library, "original", INTRO + BODY[:24])
    judge(library, original)
    add(library, "middle", shot(5, 4) + INTRO + shot(6, 4))
    add(library, "body", BODY[:16])
    assert decisions(library, "middle", "body") == ["review", "review"]
    for seed in (7, 8):
        add(library, f"episode {seed}", INTRO + shot(seed, 8))
    assert decisions(library, "middle", "body", "episode 7") == ["allow", "block", "allow"]
    forget(library, "episode 7")
    assert decisions(library, "middle", "body") == ["review", "review"]


def test_stills_match_stills_and_frames(library):
    for name, pictures in {"still": [picture(7)], "video": BODY}.items():
        judge(library, add(library, name, pictures))
    add(library, "mirrored", [picture(7)[:, ::-1]])
    add(library, "slide show", shot(5, 3) + [picture(7)] * 8 + shot(6, 3))
    add(library, "frame", [BODY[21]])
    add(library, "other", [picture(8)])
    names = "mirrored", "slide show", "frame", "other"
    assert decisions(library, *names) == ["block", "block", "review", "allow"]


def test_fast_hashes_match_and_never_replace_full_ones(library):
    assert share_of(library, BODY, BODY[3:], every=8, fast=True) > 0.85
    add(library, "copy", shot(5, 12))
    assert summary(library, "copy").copy_of is None
    add(library, "copy", BODY, every=8, fast=True)
    assert summary(library, "copy").copy_of is None


def test_a_copy_follows_the_verdict_and_a_rejection(library):
    original, copy = add(library, "original", BODY), add(library, "copy", BODY[2:])
    for change, copy_of in [
        (lambda: judge(library, original), original),
        (lambda: reject_match(library, copy, original), None),
        (lambda: add(library, "copy", BODY[3:]), None),
        (lambda: reject_match(library, original, copy, rejected=False), original),
        (lambda: judge(library, original, "safe"), None),
        (lambda: judge(library, original), original),
        (lambda: judge(library, original, None), None),
    ]:
        change()
        assert summary(library, "copy").copy_of == copy_of
        assert summary(library, "original").copy_of is None


def test_judging_one_copy_safe_clears_no_other(library):
    share_of(library, BODY, BODY[2:])
    judge(library, add(library, "cleared", BODY[1:]), "safe")
    assert decisions(library, "copy", "cleared") == ["block", "allow"]


def test_only_passages_marked_explicit_count(library):
    original = add(library, "original", BODY)
    add(library, "start", BODY[:32])
    add(library, "end", BODY[32:])
    for at_s in (11, None):
        judge(library, original, at_s=at_s)
        assert decisions(library, "start", "end") == ["allow", "block"]
    judge(library, original, "safe", at_s=11)
    assert decisions(library, "start", "end") == ["block", "review"]


def test_forgetting_leaves_nothing_once_the_ban_is_lifted(library):
    share_of(library, BODY, BODY[2:])
    other = add(library, "other", BODY[4:])
    original = summary(library, "original").sha256
    reject_match(library, other, original)
    forget(library, "original")
    assert [summary(library, name).copy_of for name in ("copy", "other")] == [original, None]
    judge(library, original, None)
    assert summary(library, "copy").copy_of is None
    assert len(list(all_copies(library))) == 1
    for name in ("copy", "other"):
        forget(library, name)
    with library.reading() as db:
        for table in COPY_TABLES.split():
            assert db.execute(f"SELECT * FROM {table}").fetchall() == []


def test_a_row_that_stays_the_same_is_not_written(library):
    share_of(library, BODY, BODY)
    with library.writing() as db:
        for event in ("INSERT", "UPDATE", "DELETE"):
            db.execute(
                f"""CREATE TEMP TRIGGER no_{event} BEFORE {event} ON explicit_copies
                BEGIN SELECT RAISE(ABORT, 'written'); END"""
            )
    judge(library, summary(library, "original").sha256)
    add(library, "copy", BODY)
    with pytest.raises(VidfilterError, match="written") as caught:
        judge(library, summary(library, "original").sha256, None)
    assert isinstance(caught.value.__cause__, sqlite3.Error)


def test_verdicts_reach_a_whole_crowd_though_few_of_its_pairs_are_compared(library, monkeypatch):
    monkeypatch.setattr(search, "CROWD", 3)
    monkeypatch.setattr(index, "BUCKET", 4)
    names = [f"copy {number}" for number in range(16)]
    hashes = [add(library, name, INTRO) for name in names]
    assert len(list(all_copies(library))) < 2 * len(names)
    assert library.copy_groups() == dict.fromkeys(hashes, min(hashes))
    judge(library, hashes[12])
    add(library, "late", INTRO)
    judge(library, hashes[9])
    assert set(decisions(library, *names, "late")) == {"block"}
    judge(library, hashes[12], None)
    assert {summary(library, name).copy_of for name in [*names[:9], "late"]} == {hashes[9]}
    judge(library, hashes[9], None)
    assert set(decisions(library, *names, "late")) == {"allow"}


def test_copies_are_listed_once_with_their_spans(library):
    clip = add(library, "clip", INTRO)
    add(library, "same bytes", INTRO, content="clip")
    mix = add(library, "mix", shot(5, 6) + INTRO + shot(6, 6))
    add(library, "other", BODY)
    paths = {name: str(library.path.parent / name) for name in ("clip", "same bytes", "mix")}
    assert [record[:8] for record in all_copies(library)] == [
        (paths["clip"], paths["same bytes"], 0, 4, 0, 4, 1, 1),
        (paths["clip"], paths["mix"], 0, 4, 6, 10, 1, 0.25),
        (paths["same bytes"], paths["mix"], 0, 4, 6, 10, 1, 0.25),
    ]
    assert [(one.sha256, one.start_s, one.other_path) for one in copies_of(library, mix)] == [
        (mix, 6, paths["clip"]),
        (mix, 6, paths["same bytes"]),
    ]
    reject_match(library, clip, mix)
    assert [record.other_sha256 for record in copies_of(library, clip)] == [clip]
    for pair in ((clip, clip), (clip, "0" * 64)):
        with pytest.raises(VidfilterError):
            reject_match(library, *pair)


def test_a_group_holds_only_what_is_wholly_the_same(library):
    whole = [add(library, f"whole {start}", BODY[start:]) for start in range(3)]
    add(library, "excerpt", BODY[12:])
    add(library, "spliced", BODY[:24] + shot(5, 3) + BODY[24:])
    add(library, "with a dark scene", BODY + [rgb // 32 for rgb in shot(6, 6)])
    assert library.copy_groups() == dict.fromkeys(whole, min(whole))
    reject_match(library, whole[2], whole[0])
    assert library.copy_groups() == dict.fromkeys(whole[:2], min(whole[:2]))


def test_a_verdict_loads_no_code_that_compares_footage(library):
    share_of(library, BODY, BODY)
    code = f"""import sys, pathlib; from vidfilter.library import Library
library = Library(pathlib.Path({str(library.path)!r}))
library.set_verdicts(dict.fromkeys(library.content_verdicts()))
sys.exit("numba" in sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert summary(library, "copy").copy_of is None


def test_damaged_hashes_give_a_clear_error(library):
    add(library, "original", BODY)
    with library.writing() as db:
        db.execute("UPDATE frame_hashes SET packed = substr(packed, 2)")
    with pytest.raises(VidfilterError, match="damaged"):
        add(library, "copy", BODY)


def test_any_splice_gives_spans_inside_its_own_footage():
    rng = np.random.default_rng(0)
    pieces = [BODY[:20], BODY[30:33], INTRO, SLIDE, [BLACK] * 7, [picture(7)]]

    def spliced():
        chosen = rng.integers(len(pieces), size=rng.integers(1, 5))
        pictures = [rgb for number in chosen for rgb in pieces[number]]
        return Track(hashes_of(pictures, every=rng.choice([1, 1, 2, 9])))

    matched = 0
    for tracks in combinations(filter(len, [spliced() for _ in range(16)]), 2):
        seeds = rng.integers(list(map(len, tracks)), size=(20, 2))
        for track, side in zip(tracks, match(*tracks, seeds) or (), strict=False):
            matched += 1
            assert 0 < side.coverage <= 1
            assert without(side.spans + side.intro, [(0, track.end)]) == []
    assert matched > 40


SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).map(sorted), max_size=6)


@given(SPANS, SPANS)
def test_spans_behave_as_sets(first, second):
    def points(some):
        return {point for start, end in some for point in range(start, end)}

    one, two = merged(first), merged(second)
    assert length(one) == len(points(first))
    assert points(common(one, two)) == points(first) & points(second)
    assert points(without(one, two)) == points(first) - points(second)
