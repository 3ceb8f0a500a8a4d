"""A face stands in for what is sought."""

from dataclasses import astuple
from itertools import pairwise

import cv2
import numpy as np
import pytest
from skimage import data

from cli_runner import records, vidfilter
from clips import scene, write_clip
from sources import source_at
from vidfilter import Scanner, load_model, scan_video
from vidfilter.media import looks
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.results import positive_segments

FACES = load_model(parts="FACE_FEMALE,FACE_MALE")
PORTRAIT = cv2.resize(data.astronaut()[:300, 20:420], (320, 240), interpolation=cv2.INTER_AREA)
BACKDROP = cv2.resize(data.coffee(), (320, 240), interpolation=cv2.INTER_AREA)
FPS, DISSOLVE_S = 10, 0.8


def long_take(path, passages, length_s=10, light=1.0, bars=0):
    """One shot, in which the face is fully visible during `passages`."""

    def frames():
        for number in range(length_s * FPS):
            away_s = min((max(a - number / FPS, number / FPS - b) for a, b in passages), default=9)
            share = np.clip(1 - away_s / DISSOLVE_S, 0, 1)
            rgb = (1 - share) * np.roll(BACKDROP, number // 25, axis=1) + share * PORTRAIT
            yield np.pad((light * rgb).astype(np.uint8), [(0, 0), (bars, bars), (0, 0)])

    return write_clip(path, frames(), FPS)


def keyframes_proper(result):
    return [(one.frame, one.score) for one in result.keyframes if one.votes]


@pytest.mark.parametrize(
    ("passages", "options"),
    [
        ([(0.2, 1.2)], {}),
        ([(4.5, 5.5)], {}),
        ([(8.8, 9.8)], {}),
        ([(3.6, 4.6), (8.6, 9.6)], {}),
        ([(4.5, 5.5)], {"light": 0.15}),
        ([(4.5, 5.5)], {"bars": 320}),
    ],
)
def test_a_passage_between_keyframes_is_found_and_does_not_vote(tmp_path, passages, options):
    result = scan_video(long_take(tmp_path / "a.mp4", passages, **options), FACES, vote="any")
    assert [frame for frame, _ in keyframes_proper(result)] == [25, 75]
    assert (result.decision, result.reason, result.label) == ("review", "score", "review")
    assert (result.positive_keyframes, result.to_dict()["keyframes"]) == (0, 2)
    assert result.score < 0.3 < 0.6 < result.peak
    found = [segment[:2] for segment in positive_segments(result.keyframes, 0.5)]
    assert np.array(found) == pytest.approx(np.array(passages), abs=DISSOLVE_S)


def test_a_segment_around_a_keyframe_ends_with_its_passage(tmp_path):
    result = scan_video(long_take(tmp_path / "a.mp4", [(7.2, 8.2)], 15), FACES)
    (segment,) = positive_segments(result.keyframes, 0.5)
    assert segment[:2] == pytest.approx((7.2, 8.2), abs=DISSOLVE_S)
    assert result.positive_keyframes == 1


def test_looks_do_not_outvote_the_keyframes(tmp_path):
    result = scan_video(long_take(tmp_path / "a.mp4", [(2.2, 2.8)], 5), FACES)
    assert sum(one.score < 0.3 for one in result.keyframes) >= 2
    assert (result.decision, result.label) == ("block", "flagged")


def test_a_quiet_shot_and_max_shot_0_take_no_looks(tmp_path):
    quiet, busy = long_take(tmp_path / "a.mp4", []), long_take(tmp_path / "b.mp4", [(1, 2)])
    assert [one.frame for one in scan_video(quiet, FACES).keyframes] == [25, 75]
    assert [one.frame for one in scan_video(busy, FACES, max_shot=0).keyframes] == [50]


@pytest.mark.parametrize("max_shot", [1, 5, 20, 600])
def test_frames_share_out_the_time_in_order_whatever_the_longest_shot(tmp_path, max_shot):
    passages = [(3, 4), (12.4, 13.4), (27, 28)]
    result = scan_video(long_take(tmp_path / "a.mp4", passages, 30), FACES, max_shot=max_shot)
    frames = result.keyframes
    assert (frames[0].passage[0], frames[-1].passage[1]) == (0, 30)
    assert all(one.passage[0] <= one.time_s < one.passage[1] for one in frames)
    assert all(one.passage[1] == other.passage[0] for one, other in pairwise(frames))
    assert all(one.passage == (one.start_s, one.end_s) for one in frames if not one.votes)
    plain = KeyframeReader(source_at(result.path), max_shot=max_shot)
    assert [astuple(one)[:5] for one in frames if one.votes] == [one[:5] for one in plain]
    assert len(positive_segments(frames, 0.5)) == 3


@pytest.mark.parametrize("max_shot", [5, 600])
def test_flashing_takes_a_bounded_number_of_looks_and_frames(tmp_path, max_shot):
    path = write_clip(tmp_path / "a.mp4", (scene(seed, 160, 90) for seed in range(750)))
    reader, taken = KeyframeReader(source_at(path), max_shot=max_shot, looks=True), 0
    for frame in reader:
        taken += not frame.votes
        assert len(reader.looks._frames) <= looks._HELD_SAMPLES + 1
    assert 10 <= taken <= 2 + 0.5 * 30


def test_looks_are_exported_and_rescored(tmp_path):
    path = long_take(tmp_path / "a.mp4", [(4.5, 5.5)])
    scanned = vidfilter("scan", path, "--parts", "FACE_FEMALE,FACE_MALE", "--format", "jsonl")
    frames = records(vidfilter("export", "frames", "--format", "jsonl"))
    assert (scanned.returncode, list(frames[0])[-1]) == (1, "votes")
    assert [one["frame"] for one in frames if one["votes"]] == [25, 75]
    assert {one["votes"] for one in frames if one["positive"]} == {False}
    vidfilter("rescore", "--threshold", "0.99")
    since = ("--since", records(scanned)[0]["changed_at"], "--format", "jsonl")
    (changed,) = records(vidfilter("export", "videos", *since))
    assert (changed["decision"], changed["label"]) == ("review", "clean")


def test_a_second_opinion_sees_the_looks(tmp_path):
    with Scanner(also=[FACES]) as scanner:
        result = scanner.scan(long_take(tmp_path / "a.mp4", [(4.5, 5.5)]))
    assert (result.decision, result.reason) == ("review", "second_opinion")
    assert not result.keyframes[result.doubt.keyframe].votes


def test_evaluate_takes_the_same_keyframes_with_and_without_a_library(tmp_path):
    for name, passages in (("with", [(4.5, 5.5)]), ("without", [])):
        (tmp_path / name).mkdir()
        for length_s in (9, 10):
            long_take(tmp_path / name / f"{length_s}.mp4", passages, length_s)
    classes = "--positive", tmp_path / "with", "--negative", tmp_path / "without"
    command = "evaluate", *classes, "--model", "starter", "--folds", 2, "--format", "jsonl"
    (read,) = records(vidfilter(*command))
    vidfilter("scan", tmp_path / "with", tmp_path / "without")
    (stored,) = records(vidfilter(*command))
    assert read["keyframes"] == stored["keyframes"] == 8
    scores = [[one["score"] for one in record["wrong"]] for record in (read, stored)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)
