"""What a library's verdicts show of the current model's misses."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.library import Library
from vidfilter.operations.learning import cross_validated_peaks
from vidfilter.operations.spot_check import stored_sample
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import current_model
from vidfilter.scorers.protocol import Scorer
from vidfilter.standings import CONFIRMED
from vidfilter.text import counted, printable
from vidfilter.training.conformal import miss_limit

FLAGGED_ONLY = (
    "Verdicts on flagged files alone say nothing about misses, and none of yours is on a file that"
    " was allowed. Judge a random spot check of the allowed files."
)
_LOPSIDED = 0.5  # of the share judged above a threshold, for the share judged below it
_COVERED = 0.9  # of the unjudged files under a threshold, for a spot check to stand for them


class Coverage(NamedTuple):
    """How many files on each side of a threshold have a verdict, and how many there are."""

    judged_above: int
    above: int
    judged_below: int
    below: int

    @classmethod
    def at(cls, threshold: float, judged: np.ndarray, unjudged: np.ndarray) -> "Coverage":
        above, others = (int(np.sum(one >= threshold)) for one in (judged, unjudged))
        below = len(judged) - above
        return cls(above, above + others, below, below + len(unjudged) - others)

    @property
    def flagged_only(self) -> bool:
        return self.judged_above > 0 and self.judged_below == 0 < self.below

    @property
    def lopsided(self) -> bool:
        return self.judged_below * self.above < _LOPSIDED * self.judged_above * self.below


@dataclass(frozen=True, eq=False)
class Evidence:
    """The current model's peaks. Those of videos that it was learnt from are out of fold."""

    model: Scorer
    model_id: int
    rule: Rule
    explicit: np.ndarray  # one for each video and its copies
    safe: np.ndarray
    unjudged: np.ndarray  # one for each distinct picture or video
    unsampled: np.ndarray  # those of `unjudged` that no spot check stands for
    from_spot_check: np.ndarray  # a mask of `explicit`
    spot_checked: int
    spot_weight: float  # how many files each checked one stands for
    coverages: list[Coverage]  # at the thresholds of this model and of those before it
    notes: list[str]

    @property
    def weights(self) -> np.ndarray:
        return np.where(self.from_spot_check, self.spot_weight, 1.0)

    @property
    def flagged_only(self) -> bool:
        return not self.spot_checked and any(one.flagged_only for one in self.coverages)

    def spot_check_covers(self, threshold: float) -> bool:
        outside, below = (np.sum(one < threshold) for one in (self.unsampled, self.unjudged))
        return bool(self.spot_checked and outside <= (1 - _COVERED) * below)

    def bias_warning(self, threshold: float) -> str | None:
        """A sentence, if the verdicts favour the files that a model put forward."""
        here = Coverage.at(threshold, np.concatenate([self.explicit, self.safe]), self.unjudged)
        worst = next((one for one in (here, *self.coverages) if one.lopsided), None)
        return worst and (
            f"You judged {worst.judged_above:,} of {counted(worst.above, 'file')} with high scores,"
            f" but only {worst.judged_below:,} of {worst.below:,} with low ones. If scores led you"
            " to the explicit files, more are missed than this says."
        )

    def percent_limit(self, threshold: float) -> int | None:
        """The most that is missed, with 95% confidence. It holds only for unweighted verdicts."""
        if self.spot_weight > 1:
            return None
        missed = int(np.sum(self.explicit < threshold))
        return math.ceil(100 * miss_limit(missed, len(self.explicit)))


def gather_evidence(library: Library) -> Evidence:
    notes: list[str] = []
    with library.reading():
        if not (known := library.model()):
            raise VidfilterError("the library is empty; scan something first")
        model, stored, rule = current_model(library), known.id, known.rule
        held_out = library.held_out_peaks(stored) or cross_validated_peaks(library, model, notes)
        peak = library.with_item_peaks(library.stored_peaks(stored) | held_out)
        holders = library.holders_of_bans()  # their items count in their place
        verdicts = {h: v for h, v in library.content_verdicts().items() if h not in holders}
        unjudged = {one.content or "" for one in library.briefs() if one.standing not in CONFIRMED}
        sample = stored_sample(library)
        explicit = [one for one, verdict in verdicts.items() if verdict == "explicit"]
        groups = {one: one for one in explicit} | library.copy_groups()
        coverages = [
            Coverage.at(threshold, _of(its_peaks, verdicts), _of(its_peaks, unjudged))
            for threshold, its_peaks in ((rule.held_from, peak), *_earlier_peaks(library))
        ]
    if held_out:
        notes.append(
            "For a learnt model this comes from cross-validation, so the true rate can be"
            " somewhat higher, above all if the model is weak."
        )
    if unscored := sum(one not in peak for one in explicit):
        notes.append(
            f"Left out {counted(unscored, 'explicit file')} that {printable(model.name)} has not"
            " scored."
        )
    lowest: dict[str, float] = {}
    for one in peak.keys() & explicit:
        lowest[groups[one]] = min(peak[one], lowest.get(groups[one], 1.0))
    found = {groups[one] for one in sample.checked if verdicts.get(one) == "explicit"}
    sampled = sample.unjudged if sample.checked else set()
    return Evidence(
        model=model,
        model_id=stored,
        rule=rule,
        explicit=np.array([*lowest.values()]),
        safe=_of(peak, verdicts.keys() - explicit),
        unjudged=_of(peak, unjudged),
        unsampled=_of(peak, unjudged - sampled),
        from_spot_check=np.array([group in found for group in lowest], bool),
        spot_checked=len(sample.checked),
        spot_weight=1 + len(sampled) / max(len(sample.checked), 1),
        coverages=coverages,
        notes=notes,
    )


def _of(peak: Mapping[str, float], hashes: Iterable[str]) -> np.ndarray:
    return np.array([peak[one] for one in hashes if one in peak])


def _earlier_peaks(library: Library) -> Iterator[tuple[float, dict[str, float]]]:
    """The threshold and peaks of the models that may have chosen what was reviewed."""
    for stored in {library.model_before(), *library.second_opinions()}:
        if stored:
            yield stored.rule.held_from, library.with_item_peaks(library.stored_peaks(stored.id))
