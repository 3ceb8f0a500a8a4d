import random
from dataclasses import replace

import numpy as np
import pytest

from library_fixtures import STARTER, by_path, judge_keyframe, signatures, stock
from vidfilter import scan_video
from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.library import Library, vectors
from vidfilter.operations.rescoring import previous_model, rescore
from vidfilter.results import ReadSettings
from vidfilter.rules import Rule
from vidfilter.scan.plan import Planner, needs_of
from vidfilter.scorers.starter import Starter
from vidfilter.scorers.svm import SvmModel

SCENES = signatures(6, 0)
ALONE = SvmModel.on_signatures(SCENES[:1], np.zeros(1), intercept=-5)  # it flags nothing
LEARNT = replace(ALONE, name="learnt", brings=STARTER)
EAGER = SvmModel.on_signatures(SCENES[:1], np.zeros(1), intercept=5, name="eager")  # and this all


@pytest.fixture
def library():
    with Library(create=True) as opened:
        yield opened


@pytest.fixture
def add(library, tmp_path):
    def add(name, scores, scenes, **scan):
        path = tmp_path / name
        return stock(library, path, scores, content=name.encode(), vectors=SCENES[scenes], **scan)

    return add


def doubted(library):
    reasons = by_path(library, "reason")
    return {path.name for path, reason in reasons.items() if reason == "second_opinion"}


def test_it_follows_verdicts_and_models(library, add):
    alarm, quiet = add("alarm", [0.9], [0]), add("quiet", [0.1], [1])
    add("alike", [0.5, 0.1], [0, 2])
    add("spliced", [0.9, 0.5], [0, 1])
    add("song", [], [])
    rescore(library, LEARNT, Rule(0.5))
    assert doubted(library) == {"alarm", "alike", "spliced"}
    library.set_verdicts({alarm: "safe", quiet: "safe"})
    assert doubted(library) == {"spliced"}
    assert "no second opinion" in rescore(library, ALONE, Rule(0.5)).summary
    assert doubted(library) == set()
    rescore(library, previous_model(library), Rule(0.5))
    assert doubted(library) == {"spliced"}
    library.set_verdicts({alarm: "explicit"})
    assert doubted(library) == {"alike", "spliced"}


def test_the_detector_keeps_the_threshold_that_it_had(library, add):
    add("low", [0.3], [0])
    for threshold, expected in ((0.4, set()), (0.25, {"low"}), (0.35, set())):
        rescore(library, STARTER, Rule(threshold))
        rescore(library, LEARNT, Rule(0.5))
        assert doubted(library) == expected


def test_what_the_detector_has_not_scored_is_not_allowed(library, add):
    unseen = add("unseen", [0.1], [0], model=ALONE)
    add("song", [], [], model=ALONE)
    assert "starter has not seen 1 file" in rescore(library, LEARNT, Rule(0.5)).summary
    assert doubted(library) == {"unseen"}
    starter = library.model_id(STARTER.fingerprint)
    library.record_scores(library.current_reading(unseen), starter, [0.1])
    assert doubted(library) == set()
    assert "not seen" not in rescore(library, LEARNT, Rule(0.5)).summary


def test_embeddings_decide_once_they_are_stored(library, add):
    def embed(sha256, axis):
        keyframes = library.keyframe_ids(library.current_reading(sha256))
        library.record_vectors(EMBEDDER.key, keyframes, np.eye(1, EMBEDDER.size, axis))

    safe, same, other = add("safe", [0.9], [0]), add("same", [0.9], [1]), add("other", [0.9], [0])
    library.set_verdicts({safe: "safe"})
    rescore(library, LEARNT, Rule(0.5))
    assert doubted(library) == {"same"}
    embed(same, 0)
    embed(other, 1)
    assert doubted(library) == {"same", "other"}
    embed(safe, 0)
    assert doubted(library) == {"other"}


def test_forgetting_a_safe_video_brings_the_doubt_back_and_leaves_no_trace(library, add, tmp_path):
    safe, alike = add("safe", [0.9], [0]), add("alike", [0.9], [0])
    library.set_verdicts({safe: "safe"})
    rescore(library, LEARNT, Rule(0.5))
    library.erase({safe: [tmp_path / "safe"]})
    assert doubted(library) == {"alike"}
    library.erase({alike: [tmp_path / "alike"]})
    with library.reading() as db:
        for table in ("doubts", "false_alarms", "findings"):
            assert db.execute(f"SELECT * FROM {table}").fetchall() == []


def test_any_series_of_verdicts_agrees_with_the_literal_rule(library, add, tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "_COMPARED_AT_ONCE", 2)
    rng, positives = random.Random(0), {}
    for name in "abcdefghijkl":
        scores, scenes = rng.choices([0.1, 0.5, 0.9], k=3), rng.choices(range(6), k=3)
        add(name, scores, scenes)
        positives[name] = {i: scenes[i] for i in range(3) if scores[i] > 0.4}
    rescore(library, LEARNT, Rule(0.5))
    outcomes = set()
    for _ in range(400):
        result = library.record_at(tmp_path / rng.choice([*positives]))
        verdict = rng.choice(["safe", "explicit", None, None, None, None])
        if rng.random() < 0.5:
            library.set_verdicts({result.sha256: verdict})
        else:
            judge_keyframe(library, result.sha256, rng.choice(result.keyframes), verdict)
        said = [
            (one, scene, one.keyframes[index].verdict or one.verdict)
            for one in library.records(keyframes=True)
            for index, scene in positives[one.path.name].items()
        ]
        safe = {scene for _, scene, verdict in said if verdict == "safe"}
        expected = {
            one.path.name
            for one, scene, _ in said
            if not (one.verdict or one.marked) and scene not in safe
        }
        assert doubted(library) == expected
        outcomes.add(frozenset(expected))
    assert len(outcomes) > 20


def test_without_a_library_whatever_the_detector_would_hold_is_doubted(examples):
    faces = replace(LEARNT, brings=Starter(["FACE_FEMALE"]))
    results = [scan_video(examples / "clips/portrait.mp4", model) for model in (faces, LEARNT)]
    assert [result.reason for result in results] == ["second_opinion", "score"]


def test_the_first_model_of_a_library_loses_no_second_opinion(library):
    assert "second opinion" not in rescore(library, ALONE, Rule(0.5)).summary


def in_force(library):
    return [one.name for one in library.second_opinions()]


def test_named_ones_stay_with_the_library_and_a_brought_one_with_its_model(library, add):
    def use(model, *also, alone=False):
        rescore(library, model, Rule(0.5), also, alone=alone)
        return in_force(library)

    add("a", [0.1], [0])
    assert use(STARTER, EAGER) == ["eager"]
    assert use(LEARNT) == ["eager", "starter"]
    assert use(ALONE) == ["eager"]
    assert use(EAGER) == []
    assert use(previous_model(library)) == ["eager"]
    assert use(LEARNT, alone=True) == []
    assert use(LEARNT) == []  # as when VIDFILTER_MODEL names it for every scan
    assert use(LEARNT, STARTER) == ["starter"]
    assert use(ALONE) == ["starter"]


def test_each_has_its_own_false_alarms_and_the_highest_score_speaks(library, add, tmp_path):
    def doubt(name):
        return library.record_at(tmp_path / name).doubt

    safe = add("safe", [0.1], [0])
    both = add("both", [0.9, 0.6, 0.0], [2, 0, 1])
    add("alike", [0.9], [0])
    rescore(library, LEARNT, Rule(0.5), [EAGER])
    assert doubt("alike") == ("eager", pytest.approx(0.9933, abs=1e-4), 0)
    library.set_verdicts({safe: "safe"})  # a false alarm of `eager` alone
    assert doubt("alike") == ("starter", 0.9, 0)
    library.record_scores(library.current_reading(both), library.second_opinions()[0].id, [0] * 3)
    judge_keyframe(library, both, library.record_at(tmp_path / "both").keyframes[0], "safe")
    assert doubt("both") == ("starter", 0.6, 1)
    assert {one.path[-4:]: one.peak_keyframe for one in library.briefs()}["both"] == 1


def test_what_a_new_model_has_not_scored_keeps_the_doubt_of_the_old_ones(library, add):
    add("a", [0.9], [0])
    rescore(library, LEARNT, Rule(0.5))
    rescore(library, Starter(["FACE_MALE"]), Rule(0.5), will_scan=True)
    assert (in_force(library), doubted(library)) == ([], {"a"})
    rescore(library, ALONE, Rule(0.5))
    assert doubted(library) == set()


def test_its_copy_outlasts_many_changes_of_model(library):
    rescore(library, STARTER, Rule(0.5), [EAGER])
    for number in range(7):
        rescore(library, replace(ALONE, threshold=number / 10), Rule(0.5))
    assert needs_of(library, STARTER).scorers[1].fingerprint == EAGER.fingerprint


def test_a_new_version_of_one_takes_its_place(library, add):
    sha256 = add("a", [0.9], [0])
    rescore(library, LEARNT, Rule(0.5))
    with library.writing() as db:
        db.execute("UPDATE models SET fingerprint = 'older' WHERE name = 'starter'")
    planner = Planner(library, needs_of(library, LEARNT), ReadSettings())
    assert planner.models[1:] == [one.id for one in library.second_opinions()]
    assert STARTER.fingerprint in planner.plan(sha256, rescan=False).keys
    assert doubted(library) == {"a"}
