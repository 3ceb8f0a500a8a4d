"""Setting the review threshold from verdicts, for a miss rate that the user chooses."""

import math
from dataclasses import dataclass, replace

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.library import Library
from vidfilter.operations.miss_evidence import (
    FLAGGED_ONLY,
    Evidence,
    gather_evidence,
)
from vidfilter.results import SCORE_DECIMALS
from vidfilter.standings import CONFIRMED
from vidfilter.text import counted, printable
from vidfilter.training import conformal


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """`review_threshold` is None if the verdicts allow none; `sentences` then say why."""

    max_misses: float
    review_threshold: float | None = None
    applied: bool = False
    explicit: int  # the verdicts that it rests on, with copies counted once
    explicit_needed: int  # how many more
    flagged_only: bool
    to_review: int = 0  # allowed files that it sends to review
    unjudged: int = 0
    spot_check_needed: int = 0  # about how many more files would rule out biased verdicts
    sentences: list[str]

    @property
    def summary(self) -> str:
        return " ".join(self.sentences)


def parse_share(text: str) -> float:
    """A share from "0.05", "5%" or "0,05"."""
    number = text.strip().replace(",", ".")
    try:
        share = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        share = math.nan
    return _checked(share, repr(text))


def _checked(share: float, given: object) -> float:
    if not 1e-6 <= share < 1:
        raise VidfilterError(
            f"the share of misses must be above 0 and below 1, such as 0.05 or 5%, not {given}"
        )
    return share


def calibrate(library: Library, max_misses: float, *, dry_run: bool = False) -> Calibration:
    """Set the review threshold so that on average at most this share of explicit files is allowed.

    If the verdicts allow no threshold, nothing changes.
    """
    _checked(max_misses, max_misses)
    if not dry_run:
        library.require_writable()
    evidence = gather_evidence(library)
    count = len(evidence.explicit)
    needed = max(conformal.examples_needed(max_misses) - count, 0)
    lacks = [FLAGGED_ONLY] if evidence.flagged_only else []
    if needed:
        more = counted(needed, "more explicit verdict")
        lacks.append(
            f"A miss rate of {_percent(max_misses)} needs {more}:"
            f" you have {count:,} of {count + needed:,}, counting copies of a file once."
        )
    if needed and count > 1 and not evidence.flagged_only:
        lacks.append(f"These allow a rate of {math.ceil(1000 / (count + 1)) / 10:g}% or more.")
    refusal = Calibration(
        max_misses=max_misses,
        explicit=count,
        explicit_needed=needed,
        flagged_only=evidence.flagged_only,
        sentences=["The review threshold was not set.", *lacks, *evidence.notes],
    )
    if lacks:
        return refusal

    threshold = choose_threshold(evidence, max_misses)
    to_review, unjudged = _cost(library, threshold)
    to_check, basis = _basis(evidence, max_misses, threshold)
    if not dry_run:
        with library.writing():
            if (now := library.model()) and now.id == evidence.model_id:
                library.set_rule(now.id, now.rule.overridden(review_threshold=threshold))
            else:
                raise VidfilterError("the library's model has changed meanwhile; calibrate again")
    return replace(
        refusal,
        review_threshold=threshold,
        applied=not dry_run,
        to_review=to_review,
        unjudged=unjudged,
        spot_check_needed=to_check,
        sentences=[
            f"The review threshold for {printable(evidence.model.name)}"
            f" {'would be' if dry_run else 'is now'} {threshold:g}.",
            _promise(evidence, max_misses, threshold),
            _cost_sentence(evidence, threshold, to_review, unjudged),
            basis,
            *evidence.notes,
        ],
    )


def choose_threshold(evidence: Evidence, max_misses: float) -> float:
    """The lower of two: for verdicts that are a fair sample, and for a spot check's weights.

    It never lets through what the model's own review threshold would hold.
    """
    peaks = evidence.explicit
    plain = conformal.highest_threshold(peaks, max_misses)
    assert plain is not None
    weighted = _weighted_threshold(evidence, max_misses)
    if weighted is None:  # the spot check is too small to allow any of its finds to be missed
        weighted = peaks[evidence.from_spot_check].min(initial=1.0)
    highest = min(evidence.rule.threshold, evidence.model.review_threshold)
    return round(float(min(plain, weighted, highest)), SCORE_DECIMALS)


def _weighted_threshold(evidence: Evidence, max_misses: float) -> float | None:
    weights = evidence.weights, evidence.spot_weight
    return conformal.highest_threshold(evidence.explicit, max_misses, *weights)


def _cost(library: Library, threshold: float) -> tuple[int, int]:
    """How many pictures and videos it sends to review, and how many have no verdict."""
    peaks = [
        one.peak if one.standing == "nothing" else None
        for one in library.briefs()
        if one.standing not in CONFIRMED
    ]
    return sum(peak is not None and peak >= threshold for peak in peaks), len(peaks)


def _promise(evidence: Evidence, max_misses: float, threshold: float) -> str:
    count = len(evidence.explicit)
    text = f"On average, at most {_percent(max_misses)} of new explicit files are then allowed."
    if (limit := evidence.percent_limit(threshold)) is None:
        return f"{text} That rests on {counted(count, 'explicit verdict')} and the spot check."
    return (
        f"{text} From {counted(count, 'explicit verdict')}, your own rate is under"
        f" {limit}% with 95% confidence."
    )


def _cost_sentence(evidence: Evidence, threshold: float, to_review: int, unjudged: int) -> str:
    held_from = evidence.rule.held_from
    if threshold >= held_from:
        return f"That costs no more reviewing: so far, files were held from {held_from:g}."
    text = f"That sends {to_review:,} more of {counted(unjudged, 'unjudged file')} to review"
    if len(safe := evidence.safe):
        near = np.sum((safe >= threshold) & (safe < held_from))
        text += f", as it would {near:,} of the {len(safe):,} that you judged safe"
    return f"{text}." if threshold else f"{text}: at this rate the model can allow nothing."


def _basis(evidence: Evidence, max_misses: float, threshold: float) -> tuple[int, str]:
    """How many files to spot-check, if the verdicts look biased, and what the promise assumes."""
    covered = evidence.spot_check_covers(threshold)
    confirmed = covered and _weighted_threshold(evidence, max_misses) is not None
    warning = None if confirmed else evidence.bias_warning(threshold)
    if not warning:
        return 0, "It holds while new explicit files are like those that you judged."
    # Each checked file may stand for as many as the promise lets go unseen.
    weight = evidence.weights.sum() * max_misses / (1 - max_misses)
    done = evidence.spot_checked if covered else 0
    left = int(np.sum(evidence.unjudged < threshold))
    if covered:
        left = round(done * (evidence.spot_weight - 1))
    count = min(max(math.ceil((left + done) / weight) - done, 1), left)
    if not count:
        return 0, warning
    return count, f"{warning} A spot check of about {count:,} more allowed files would tell."


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"
