import shlex
import shutil
from itertools import count

import numpy as np
import pytest

from cli_runner import records, vidfilter
from library_fixtures import (
    CLEAN,
    FLAGGED,
    STARTER,
    by_path,
    embed,
    judge_keyframe,
    signatures,
    stock,
)
from vidfilter import scan_video
from vidfilter.errors import VidfilterError
from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.fs.walk import find_files
from vidfilter.operations import learning, miss_evidence
from vidfilter.operations.learning import Mistakes
from vidfilter.operations.learning_offer import learning_offer
from vidfilter.operations.rescoring import previous_model, rescore
from vidfilter.rules import Rule
from vidfilter.scan.batch import scan_files
from vidfilter.scan.library_rule import current_model, rule_for
from vidfilter.scan.options import ScanOptions
from vidfilter.scorers.starter import Starter
from vidfilter.training import sampling


def adopt(library, proposal):
    rescore(library, proposal.model, proposal.rule)


@pytest.fixture
def review(library, videos):
    """Adds a video whose keyframes look explicit or not, with verdicts on it and on them."""
    numbers = count()

    def add(verdict, looks, scores=None, own=None, **scan):
        number = next(numbers)
        path = videos / f"{number:02}.mp4"
        rows = [signatures(1, (number, i), explicit=look)[0] for i, look in enumerate(looks)]
        scores = scores or [0.1] * len(looks)
        sha256 = stock(library, path, scores, content=b"%d" % number, vectors=rows, **scan)
        library.set_verdicts({sha256: verdict})
        for index, said in (own or {}).items():
            keyframe = library.record_at(path).keyframes[index]
            judge_keyframe(library, sha256, keyframe, said)
        return rows

    return add


@pytest.fixture
def enough(review):
    """Six of each class; the starter misses four and raises one false alarm."""
    for number in range(6):
        review("explicit", [True] * 2, FLAGGED if number < 2 else CLEAN)
        review("safe", [False] * 2, FLAGGED if number < 1 else CLEAN)


@pytest.fixture
def taught(monkeypatch):
    """The label with which each signature reaches the trainer."""
    labels, train = {}, learning.train_model

    def watched(encoder, vectors, explicit, *rest, **options):
        labels.update(zip(map(np.ndarray.tobytes, vectors), explicit.tolist(), strict=True))
        return train(encoder, vectors, explicit, *rest, **options)

    monkeypatch.setattr(learning, "train_model", watched)
    return labels


def test_too_few_reviews(library, review):
    for _ in range(3):
        review("safe", [False])
    review(None, [True, False], own={0: "explicit", 1: "safe"})
    review("explicit", [])
    review(None, [True])
    assert learning.reviews_needed(library) == {"explicit": 4, "safe": 1}
    with pytest.raises(VidfilterError, match="4 more explicit files and 1 more safe file "):
        learning.learn_from_reviews(library, name="mine")


def test_a_proposal_is_compared_adopted_and_undone(library, videos, review, enough):
    review(None, [True])
    shutil.rmtree(videos)
    before = by_path(library, "label")
    proposal = learning.learn_from_reviews(library, name="mine")
    assert (proposal.new, proposal.current) == (Mistakes(0, 6, 0, 6), Mistakes(4, 6, 1, 6))
    assert (proposal.caveats, by_path(library, "label")) == ([], before)
    assert proposal.model.max_shot == 5

    adopt(library, proposal)
    assert list(by_path(library, "label").values()) == ["flagged", "clean"] * 6 + ["flagged"]
    (caveat,) = learning.learn_from_reviews(library, name="next").caveats
    assert "mine was trained on some of these files" in caveat

    review("safe", [False], model=proposal.model)
    rescore(library, previous_model(library), rule_for(library, STARTER))
    assert before.items() <= by_path(library, "label").items()
    proposal = learning.learn_from_reviews(library, name="next")
    assert (proposal.new.safe, proposal.current.safe) == (7, 6)
    assert "no scores for 1 reviewed file" in proposal.caveats[0]


def test_learning_is_offered_once_and_again_after_more_reviews(library, review):
    for verdict in ["explicit"] * 6 + ["safe"] * 5:
        assert learning_offer(library) is None
        review(verdict, [verdict == "explicit"])
    assert "11 files, which is enough" in learning_offer(library)
    learning.learn_from_reviews(library, name="mine")
    for _ in range(10):
        assert learning_offer(library) is None
        review("safe", [False])
    assert "10 more files" in learning_offer(library)


def test_copies_share_a_fold_and_count_once(library, review, enough, monkeypatch):
    explicit = [one.sha256 for one in library.records() if one.verdict == "explicit"]
    monkeypatch.setattr(library, "copy_groups", lambda: dict.fromkeys(explicit[:3], "same"))
    groups, train = [], learning.train_model
    monkeypatch.setattr(
        learning,
        "train_model",
        lambda *given, **more: groups.extend(given[4]) or train(*given, **more),
    )
    learning.learn_from_reviews(library, name="mine")
    assert (groups.count("same"), len(set(groups))) == (6, 10)
    assert len(miss_evidence.gather_evidence(library).explicit) == 4


def test_the_new_figures_are_held_out(library, review):
    for number in range(20):
        review(["explicit", "safe"][number % 2], [False])
    new = learning.learn_from_reviews(library, name="noise").new
    assert new.misses + new.false_alarms >= 4


def test_a_keyframes_own_verdict_comes_first(library, review, enough, taught):
    covered = review("explicit", [True, False, True], own={1: "safe"})
    parts = review(None, [True, False, False, True], own={0: "explicit", 1: "safe", 2: "safe"})
    proposal = learning.learn_from_reviews(library, name="mine")
    labels = [taught.get(row.tobytes()) for row in (*covered, *parts)]
    assert labels == [True, False, True, True, False, False, None]
    assert proposal.new == Mistakes(0, 8, 0, 6)


def test_the_comparison_uses_the_rule_in_force(library, review):
    for _ in range(5):
        review("explicit", [True] * 3, [0.3, 0.1, 0.1], rule=Rule(0.25, "any"))
        review("safe", [False], rule=Rule(0.25, "any"))
    proposal = learning.learn_from_reviews(library, name="mine")
    assert (proposal.current, proposal.rule) == (Mistakes(0, 5, 0, 5), Rule(0.5, "any", 0.4))


def test_long_videos_are_thinned_evenly(library, review, enough, taught, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_KEYFRAMES", 29)
    rows = review("safe", [False] * 41, own={0: "safe"})
    proposal = learning.learn_from_reviews(library, name="mine")
    assert [i for i, row in enumerate(rows) if row.tobytes() in taught] == [0, 6, 16, 26, 36]
    assert "thinned to 29 keyframes" in proposal.caveats[0]


def test_the_harmless_keyframes_of_explicit_videos_are_not_learnt(library, review):
    for _ in range(6):
        review("explicit", [True] * 2 + [False] * 6)
        review("safe", [False] * 8)
    insisted = review("explicit", [True, False], own={1: "explicit"})
    proposal = learning.learn_from_reviews(library, name="mine")
    assert proposal.caveats[0].startswith("Did not learn")
    assert proposal.model.score(signatures(200, 1000)).max() < 0.5
    assert proposal.model.score(signatures(200, 1000, explicit=True)).min() > 0.5
    (term,) = proposal.model.margins.terms
    assert term.coefficients[(term.support == insisted[1]).all(axis=1)].item() > 0


def test_embeddings_are_used_once_most_reviews_have_them(library, review):
    """The signatures are all of one kind, so only the embeddings can give the right labels."""
    for number in range(22):
        review(["explicit", "safe"][number % 2], [False])
    results = list(library.records(keyframes=True))

    def learn(embedded, **options):
        for result in results[:embedded]:
            embed(library, result.sha256, explicit=result.verdict == "explicit")
        return learning.learn_from_reviews(library, name="mine", **options)

    with pytest.raises(VidfilterError, match="13 reviewed files without embeddings"):
        learn(9, encoder="siglip2")
    assert "BossaNova signatures" in learn(10).method
    assert learn(10, encoder="SigLIP2").new == Mistakes(0, 5, 0, 5)
    assert "Left out 10 reviewed files without embeddings" in learn(12).caveats[0]
    assert learn(22, encoder="bossanova").model.extractor is SIGNATURE
    with pytest.raises(VidfilterError, match="must be bossanova or siglip2"):
        learn(22, encoder="fisher")

    proposal = learn(22)
    assert ("SigLIP 2 embeddings" in proposal.method, proposal.caveats) == (True, [])
    adopt(library, proposal)
    assert current_model(library).extractor is EMBEDDER
    assert list(by_path(library, "label").values()) == ["flagged", "clean"] * 11
    assert "was trained on some" in learn(22, encoder="bossanova").caveats[0]


def test_the_replaced_detector_is_kept_through_retraining_and_scans(library, review, examples):
    faces, clip = Starter(["FACE_FEMALE"]), examples / "clips" / "portrait.mp4"
    for number in range(10):
        review(["explicit", "safe"][number % 2], [number % 2 == 0], model=faces)
    for name in ("first", "second"):
        adopt(library, learning.learn_from_reviews(library, name=name))
        review("safe", [False], model=current_model(library))
    model = current_model(library)
    assert (model.name, model.brings.fingerprint) == ("second", faces.fingerprint)

    (result,) = scan_files(library, find_files([clip]), ScanOptions(model, jobs=1))
    (summary,) = library.records([clip])
    stored = library.scores_of(summary.reading, library.model_id(faces.fingerprint))
    assert (result.model, current_model(library).name) == ("second", "second")
    assert stored == pytest.approx([one.score for one in scan_video(clip, faces).keyframes])
    assert max(stored) > faces.threshold

    alone = learning.learn_from_reviews(library, name="alone", alone=True)
    adopt(library, alone)
    assert current_model(library).brings is None
    again = learning.learn_from_reviews(library, name="again").model
    assert again.brings.fingerprint == STARTER.fingerprint
    assert again.fingerprint != alone.model.fingerprint


def test_the_commands_that_train_suggests_work(library, enough, tmp_path):
    before = by_path(library, "label")
    done = vidfilter("train", "--from-reviews", "--db", library.path, "-o", tmp_path / "my own.npz")
    table = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert "new: my own.npz (cross-validated) 0.5 0 of 6 0 of 6" in table
    assert "current: starter 0.6 4 of 6 1 of 6" in table
    adopt, go_back = (line.split(" vidfilter ")[1] for line in done.stderr.splitlines()[-2:])
    vidfilter(*shlex.split(adopt), check=True)
    assert list(by_path(library, "label").values()) == ["flagged", "clean"] * 6
    vidfilter(*shlex.split(go_back), check=True)
    assert by_path(library, "label") == before


def test_verdicts_survive_a_rename_a_rescan_and_a_rescore(examples, videos):
    shutil.copytree(examples / "train", videos)
    vidfilter("scan", videos)
    vidfilter("verdict", "explicit", videos / "positive", check=True)
    vidfilter("verdict", "safe", videos / "negative", check=True)
    (videos / "positive").rename(videos / "moved")
    vidfilter("scan", videos, "--rescan", "--max-shot", 0.5)
    vidfilter("train", "--from-reviews", "-o", videos / "mine.npz", check=True)
    vidfilter("rescore", "--model", videos / "mine.npz", check=True)
    rows = records(vidfilter("export", "videos", "--format", "jsonl"))
    found = {("/moved/" in row["path"], row["verdict"], row["model"]) for row in rows}
    assert found == {(True, "explicit", "mine.npz"), (False, "safe", "mine.npz")}


def test_reviews_of_real_clips_carry_to_other_source_videos(library, real_data, videos):
    """Each clip is from a source video of its own. Basketball stands in for explicit."""
    shutil.copytree(real_data / "actions", videos)
    vidfilter("scan", videos)
    vidfilter("verdict", "explicit", videos / "basketball", check=True)
    vidfilter("verdict", "safe", videos / "other", check=True)
    shutil.rmtree(videos)
    shown = learning.learn_from_reviews(library, name="all").new
    print(f"cross-validated, as shown to the reviewer: {shown}")
    assert (shown.explicit, shown.safe) == (30, 63)
    assert 1 - (shown.misses + shown.false_alarms) / 93 >= 0.78

    clips, right = list(library.records(keyframes=True)), 0
    for fold in range(5):
        unseen = clips[fold::5]
        library.set_verdicts({clip.sha256: None for clip in unseen})
        adopt(library, learning.learn_from_reviews(library, name=f"fold {fold}"))
        labels = by_path(library, "label")
        right += sum((labels[c.path] == "flagged") == (c.verdict == "explicit") for c in unseen)
        library.undo()
    print(f"labelled by adopted models that never saw them: {right} of 93 right")
    assert right / 93 >= 0.78
