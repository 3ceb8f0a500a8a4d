"""Learning a model from a library's verdicts, and comparing it with the current one."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import VidfilterError
from vidfilter.extractors.embedding import EMBEDDER, Embedder
from vidfilter.extractors.protocol import VECTOR_TYPE
from vidfilter.extractors.signature import extractor_for, shipped_encoder
from vidfilter.features import FrameEncoder
from vidfilter.library import Library
from vidfilter.library.verdicts import Review
from vidfilter.results import SCORE_DECIMALS
from vidfilter.rules import Rule, Verdict, voting
from vidfilter.scan.library_rule import current_model, find_model, reserve_model, rule_for
from vidfilter.scorers.margins import GaussianTerm, row_chunks
from vidfilter.scorers.protocol import Scorer, stored_extractor
from vidfilter.scorers.starter import Starter
from vidfilter.scorers.svm import SvmModel
from vidfilter.text import counted, printable
from vidfilter.training.fit_model import TrainingResult, train_model
from vidfilter.training.metrics import video_confusion
from vidfilter.training.sampling import MIN_GROUPS_PER_CLASS, groups_per_class, thin


class Mistakes(NamedTuple):
    """Explicit videos that a model does not flag, and safe ones that it does."""

    misses: int
    explicit: int
    false_alarms: int
    safe: int


@dataclass(frozen=True)
class Proposal:
    """A new model, with its cross-validated mistakes and the current model's on the same videos."""

    model: SvmModel
    rule: Rule
    new: Mistakes
    current_name: str
    current_rule: Rule
    current: Mistakes
    keyframes: int  # those learnt from
    caveats: list[str]  # sentences on what was left out, or makes the comparison less than fair

    @property
    def method(self) -> str:
        """Sentences on what the model reads, and what scans will run beside it."""
        embedded = self.model.encoder is EMBEDDER
        text = f"It uses the {'SigLIP 2 embeddings' if embedded else 'BossaNova signatures'}."
        if self.model.brings:
            text += f" Scans will also keep scoring with {printable(self.model.brings.name)}."
        return text


class _Examples(NamedTuple):
    """Arrays with an entry for each keyframe."""

    keyframes: np.ndarray  # ids
    readings: np.ndarray  # ids
    videos: np.ndarray  # numbered in order of hash
    hashes: np.ndarray
    groups: np.ndarray  # equal for copies of one video
    explicit: np.ndarray
    video_explicit: np.ndarray
    own_verdict: np.ndarray
    votes: np.ndarray  # whether it counts when its video is judged
    stored_scores: np.ndarray  # NaN where the current model has none


def reviews_needed(library: Library) -> dict[Verdict, int]:
    """How many more videos must be reviewed, for each class that has too few; empty if none."""
    with library.reading():
        return _shortfall(library.reviews())


def _shortfall(reviewed: Iterable[Review]) -> dict[Verdict, int]:
    needed: dict[Verdict, int] = {"explicit": MIN_GROUPS_PER_CLASS, "safe": MIN_GROUPS_PER_CLASS}
    for review in reviewed:
        classes = set(_keyframe_verdicts(review).values())
        needed = {v: left for v, count in needed.items() if (left := count - (v in classes))}
        if not needed:
            break
    return needed


def learn_from_reviews(
    library: Library, *, name: str, encoder: str | None = None, alone: bool = False
) -> Proposal:
    """Train on the stored vectors of what was reviewed. No result in the library changes.

    Unless `alone`, the model brings along the detector that it replaces. The library keeps the
    reviewed videos' out-of-fold peaks, for calibrating the model once it is adopted.
    """
    caveats: list[str] = []
    with library.reading():
        current = current_model(library)
        current_rule, known = rule_for(library, current), find_model(library, current)
        reviewed = list(library.reviews(known and known.id))
        review_count = library.count_reviewed()
        chosen, reviewed = _choose_encoder(library, reviewed, encoder, caveats)
        examples = _examples(library, reviewed, caveats)
        vectors = library.vectors_at(extractor_for(chosen), examples.keyframes.tolist())
        current_scores = _current_scores(library, current, examples, caveats)
    trained = _train(chosen, vectors, examples, name)
    caveats += trained.notes
    detector = (current.brings or Starter()) if isinstance(current, SvmModel) else current
    model = replace(
        trained.model,
        max_shot=statistics.mode(review.max_shot for review in reviewed),
        brings=None if alone else detector,
    )
    if library.writable:
        stored = reserve_model(library, model)
        library.record_held_out_peaks(stored, _peaks(examples, trained.held_out_scores))
        library.set_setting("learnt_from", review_count)
    rule = rule_for(library, model)
    new = _mistakes(examples, trained.held_out_scores, rule)
    old = _mistakes(examples, current_scores, current_rule)
    return Proposal(model, rule, new, current.name, current_rule, old, len(vectors), caveats)


def _train(
    encoder: FrameEncoder | Embedder, vectors: np.ndarray, examples: _Examples, name: str
) -> TrainingResult:
    labelled = (vectors, examples.explicit, examples.videos, examples.groups)
    return train_model(encoder, *labelled, name=name, doubtful=~examples.own_verdict)


def _peaks(examples: _Examples, scores: np.ndarray) -> dict[str, float]:
    rising = np.argsort(scores)  # so that each video's highest comes last, and stays
    pairs = zip(examples.hashes[rising].tolist(), scores[rising].tolist(), strict=True)
    return {sha256: round(score, SCORE_DECIMALS) for sha256, score in pairs}


def cross_validated_peaks(library: Library, model: Scorer, caveats: list[str]) -> dict[str, float]:
    """Out-of-fold peaks by hash, for a model that was trained on reviewed videos somewhere else.

    They come from training alike on the verdicts. Empty if it was not trained on any.
    """
    if not isinstance(model, SvmModel):
        return {}
    name, extractor = printable(model.name), stored_extractor(model)
    flattered = "the miss rate is too hopeful. Judge files that it has not seen."
    if extractor is None:
        caveats.append(f"If {name} was trained on any of these files, {flattered}")
        return {}
    with library.reading():
        reviewed = [one for one in library.reviews() if library.has_vectors(extractor, one.reading)]
        if not any(map(_keyframe_verdicts, reviewed)):
            return {}
        examples = _examples(library, reviewed, [])
        vectors = library.vectors_at(extractor, examples.keyframes.tolist())
    if not _was_trained_on(model, vectors):
        return {}
    if min(groups_per_class(examples.explicit, examples.groups)) < MIN_GROUPS_PER_CLASS:
        caveats.append(f"{name} was trained on some of these files, so {flattered}")
        return {}
    caveats.append(
        f"{name} was trained on some of these files, so their scores were estimated by"
        " cross-validation on your verdicts."
    )
    held_out = _train(model.encoder, vectors, examples, name).held_out_scores
    return _peaks(examples, np.minimum(held_out, model.score(vectors)))


def _choose_encoder(
    library: Library, reviewed: list[Review], name: str | None, caveats: list[str]
) -> tuple[FrameEncoder | Embedder, list[Review]]:
    """The encoder and the reviews that it can use: by default embeddings, if most have them."""
    name = name and name.lower()
    if name not in (None, "bossanova", EMBEDDER.name):
        raise VidfilterError(
            f"--encoder must be bossanova or {EMBEDDER.name} with --from-reviews, which learns from"
            " the vectors that the library has stored"
        )
    if needed := _shortfall(reviewed):
        more = " and ".join(counted(left, f"more {kind} file") for kind, left in needed.items())
        raise VidfilterError(
            f"too few reviews to learn from: give a verdict on {more}"
            f" (each class needs {MIN_GROUPS_PER_CLASS})"
        )
    embedded = [review for review in reviewed if library.has_vectors(EMBEDDER, review.reading)]
    lacking = len(reviewed) - len(embedded)
    advice = (
        counted(lacking, "reviewed file") + " without embeddings; embed the library to add them"
    )
    if name == EMBEDDER.name and _shortfall(embedded):
        raise VidfilterError(f"too few reviews to learn from with {name}: {advice}")
    if name == "bossanova" or _shortfall(embedded) or (not name and lacking > len(embedded)):
        return shipped_encoder(), reviewed
    if lacking:
        caveats.append(f"Left out {advice}.")
    return EMBEDDER, embedded


def _keyframe_verdicts(review: Review) -> dict[int, Verdict]:
    """The verdict that holds for each keyframe, by index, where one does."""
    if review.verdict is None:
        return review.own
    return dict.fromkeys(range(len(review.keyframes)), review.verdict) | review.own


def _examples(library: Library, reviewed: Iterable[Review], caveats: list[str]) -> _Examples:
    rows, groups = [], library.copy_groups()
    for video, review in enumerate(reviewed):
        checkpoint()
        verdicts, sha256 = _keyframe_verdicts(review), review.sha256
        source = (review.reading, video, sha256, groups.get(sha256, sha256))
        verdict = "explicit" if "explicit" in (review.verdict, *verdicts.values()) else "safe"
        proper = set(voting(range(len(review.keyframes)), library.votes(review.reading)))
        for index in sorted(verdicts):
            # Of a video judged only in parts, safe parts must not outvote the explicit ones.
            votes = index in proper and verdict in (review.verdict, verdicts[index])
            score = review.scores[index] if review.scores else np.nan
            truths = (verdicts[index] == "explicit", verdict == "explicit", index in review.own)
            rows.append((review.keyframes[index], *source, *truths, votes, score))
    every = _Examples(*map(np.array, zip(*rows, strict=True)))
    # A keyframe with its own verdict is thinned as if it were a video, so it is the last to go.
    kept = thin(every.explicit, np.where(every.own_verdict, -every.keyframes, every.videos))
    if len(kept) < len(rows):
        caveats.append(
            f"The reviews were thinned to {counted(len(kept), 'keyframe')} in all,"
            " on which both models are judged."
        )
    return _Examples(*(column[kept] for column in every))


def _current_scores(
    library: Library, model: Scorer, examples: _Examples, caveats: list[str]
) -> np.ndarray:
    """The stored scores, and any others that stored vectors give; NaN for the rest."""
    name, scores = printable(model.name), examples.stored_scores
    if extractor := stored_extractor(model):
        readings = np.unique(examples.readings).tolist()
        usable = [one for one in readings if library.has_vectors(extractor, one)]
        rows = np.flatnonzero(np.isin(examples.readings, usable))
        vectors = library.vectors_at(extractor, examples.keyframes[rows].tolist())
        missing = np.flatnonzero(np.isnan(scores[rows]))
        for chunk in row_chunks(len(missing), extractor.size):
            checkpoint()
            scores[rows[missing[chunk]]] = model.score(vectors[missing[chunk]])
        if _was_trained_on(model, vectors):
            caveats.append(f"{name} was trained on some of these files, so its figures flatter it.")
    if unscored := len(np.unique(examples.videos[np.isnan(scores)])):
        caveats.append(
            f"{name} has no scores for {counted(unscored, 'reviewed file')};"
            " its figures cover only the rest."
        )
    return scores


def _mistakes(examples: _Examples, scores: np.ndarray, rule: Rule) -> Mistakes:
    rows = examples.votes & ~np.isnan(scores)
    scored = (examples.video_explicit[rows], scores[rows], examples.videos[rows])
    found, missed, false_alarms, passed = video_confusion(*scored, rule)
    return Mistakes(missed, found + missed, false_alarms, false_alarms + passed)


def _was_trained_on(model: Scorer, vectors: np.ndarray) -> bool:
    """An SVM's support vectors are copies of vectors that it was trained on."""
    if not isinstance(model, SvmModel):
        return False
    support = {
        hash(vector.astype(VECTOR_TYPE).tobytes())
        for term in model.margins.terms
        if isinstance(term, GaussianTerm)
        for vector in term.support
    }
    # One match proves nothing: blank frames from any video share a vector.
    return len(support & {hash(vector.tobytes()) for vector in vectors}) > 1
