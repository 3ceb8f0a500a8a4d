"""Learning a model from a library's verdicts, and comparing it with the current one."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.extractors.protocol import VECTOR_TYPE
from vidfilter.extractors.signature import SIGNATURE, shipped_encoder
from vidfilter.library import Library
from vidfilter.library.models import model_id
from vidfilter.library.vectors import vectors_at
from vidfilter.library.verdicts import Review, reviews
from vidfilter.operations.rescoring import RescoreReport, previous_model, rescore
from vidfilter.rules import Rule, Verdict
from vidfilter.scan.library_rule import current_model, rule_in_use
from vidfilter.scorers.margins import GaussianTerm, row_chunks
from vidfilter.scorers.protocol import Scorer, stored_extractor
from vidfilter.scorers.svm import SvmModel
from vidfilter.text import counted, printable
from vidfilter.training.figures import video_confusion
from vidfilter.training.folds import MIN_GROUPS_PER_CLASS
from vidfilter.training.models import train_model
from vidfilter.training.sampling import thin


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
    current_saw_reviews: bool
    keyframes: int  # those learnt from
    thinned: bool

    @property
    def caveats(self) -> list[str]:
        """Sentences on whatever makes the comparison less than fair."""
        name, notes = printable(self.current_name), []
        if self.current_saw_reviews:
            notes.append(f"{name} was trained on some of these videos, so its figures flatter it.")
        unscored = self.new.explicit + self.new.safe - self.current.explicit - self.current.safe
        if unscored:
            notes.append(
                f"{name} has no scores for {counted(unscored, 'reviewed video')};"
                " its figures cover only the rest."
            )
        if self.thinned:
            notes.append(
                f"The reviews were thinned to {counted(self.keyframes, 'keyframe')} in all,"
                " on which both models are judged."
            )
        return notes


class _Examples(NamedTuple):
    """Arrays with an entry for each keyframe."""

    keyframes: np.ndarray  # ids
    videos: np.ndarray
    explicit: np.ndarray
    video_explicit: np.ndarray
    own_verdict: np.ndarray
    votes: np.ndarray  # whether it counts when its video is judged
    stored_scores: np.ndarray  # NaN where the current model has none


def reviews_needed(library: Library) -> dict[Verdict, int]:
    """How many more videos must be reviewed, for each class that has too few; empty if none."""
    needed: dict[Verdict, int] = {"explicit": MIN_GROUPS_PER_CLASS, "safe": MIN_GROUPS_PER_CLASS}
    with library.reading():
        for review in reviews(library):
            classes = set(_keyframe_verdicts(review).values())
            needed = {v: left for v, count in needed.items() if (left := count - (v in classes))}
            if not needed:
                break
    return needed


def learn_from_reviews(
    library: Library, *, name: str, checkpoint: Callable[[], None] = lambda: None
) -> Proposal:
    """Train on the stored signatures of what was reviewed. The library is left as it is."""
    with library.reading():
        if needed := reviews_needed(library):
            more = " and ".join(
                counted(count, f"more {kind} video") for kind, count in needed.items()
            )
            raise VidfilterError(
                f"too few reviews to learn from: give a verdict on {more}"
                f" (each class needs {MIN_GROUPS_PER_CLASS})"
            )
        current = current_model(library)
        stored = model_id(library, current.fingerprint)
        current_rule = rule_in_use(library, current)
        reviewed = list(reviews(library, stored))
        examples, thinned = _examples(reviewed, checkpoint)
        signatures = vectors_at(library, SIGNATURE, examples.keyframes.tolist())
    max_shot = statistics.mode(review.max_shot for review in reviewed)
    labelled = (signatures, examples.explicit, examples.videos, examples.videos)
    trained = train_model(
        shipped_encoder(), *labelled, name=name, max_shot=max_shot, checkpoint=checkpoint
    )
    scores = examples.stored_scores
    if stored_extractor(current):
        missing = np.flatnonzero(np.isnan(scores))
        for rows in row_chunks(len(missing), signatures.shape[1]):
            checkpoint()
            scores[missing[rows]] = current.score(signatures[missing[rows]])
    rule = Rule(trained.model.threshold, current_rule.vote)
    return Proposal(
        model=trained.model,
        rule=rule,
        new=_mistakes(examples, trained.held_out_scores, rule),
        current_name=current.name,
        current_rule=current_rule,
        current=_mistakes(examples, scores, current_rule),
        current_saw_reviews=_was_trained_on(current, signatures),
        keyframes=len(signatures),
        thinned=thinned,
    )


def _keyframe_verdicts(review: Review) -> dict[int, Verdict]:
    """The verdict that holds for each keyframe, by index, where one does."""
    if review.verdict is None:
        return review.own
    return dict.fromkeys(range(len(review.keyframes)), review.verdict) | review.own


def _examples(reviewed: Iterable[Review], checkpoint: Callable[[], None]) -> tuple[_Examples, bool]:
    """The keyframes to learn from, and whether any had to be left out."""
    rows = []
    for video, review in enumerate(reviewed):
        checkpoint()
        verdicts = _keyframe_verdicts(review)
        verdict = review.verdict or ("explicit" if "explicit" in verdicts.values() else "safe")
        for index in sorted(verdicts):
            # Of a video judged only in parts, safe parts must not outvote the explicit ones.
            votes = review.verdict is not None or verdicts[index] == verdict
            score = review.scores[index] if review.scores else np.nan
            truths = (verdicts[index] == "explicit", verdict == "explicit", index in review.own)
            rows.append((review.keyframes[index], video, *truths, votes, score))
    every = _Examples(*map(np.array, zip(*rows, strict=True)))
    # A keyframe with its own verdict is thinned as if it were a video, so it is the last to go.
    kept = thin(every.explicit, np.where(every.own_verdict, -every.keyframes, every.videos))
    return _Examples(*(column[kept] for column in every)), len(kept) < len(rows)


def _mistakes(examples: _Examples, scores: np.ndarray, rule: Rule) -> Mistakes:
    voting = examples.votes & ~np.isnan(scores)
    scored = (examples.video_explicit[voting], scores[voting], examples.videos[voting])
    found, missed, false_alarms, passed = video_confusion(*scored, rule)
    return Mistakes(missed, found + missed, false_alarms, false_alarms + passed)


def _was_trained_on(model: Scorer, signatures: np.ndarray) -> bool:
    """An SVM's support vectors are copies of signatures that it was trained on."""
    if not isinstance(model, SvmModel):
        return False
    support = {
        hash(vector.astype(VECTOR_TYPE).tobytes())
        for term in model.margins.terms
        if isinstance(term, GaussianTerm)
        for vector in term.support
    }
    # One match proves nothing: blank frames from any video share a signature.
    return len(support & {hash(vector.tobytes()) for vector in signatures}) > 1


def adopt(
    library: Library,
    proposal: Proposal,
    *,
    checkpoint: Callable[[], None] = lambda: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> RescoreReport:
    """Label the library by the proposed model."""
    model, rule = proposal.model, proposal.rule
    return rescore(library, model, rule, checkpoint=checkpoint, on_progress=on_progress)


def go_back(
    library: Library,
    *,
    checkpoint: Callable[[], None] = lambda: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> RescoreReport:
    """Label the library by the previous model. Going back twice returns to where it started."""
    model, rule = previous_model(library)
    return rescore(library, model, rule, checkpoint=checkpoint, on_progress=on_progress)
