"""A random sample of what is allowed, and what its verdicts say about the rest.

Each picture and video counts as a file, wherever it lies. Release 2 drew whole containers.
"""

import random
from bisect import bisect_left
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from vidfilter.errors import VidfilterError
from vidfilter.library import Library
from vidfilter.library.places import Place
from vidfilter.rules import Verdict
from vidfilter.text import counted

_TAIL = 0.025  # each side of a 95% interval


@dataclass(frozen=True)
class Estimate:
    """How many of the `unjudged` files are explicit: about `remaining`, from `low` to `high`.

    Identical files count once. The sample counts up to its first file without a verdict, since
    the order of judging may not be random.
    """

    population: int  # the files that were allowed when the spot check began
    checked: int
    found: int  # the explicit ones among those checked
    pending: int
    unjudged: int
    remaining: float | None  # None if none is checked
    low: int
    high: int

    @property
    def summary(self) -> str:
        waiting = f"{counted(self.pending, 'file')} of the spot check still to judge"
        if self.remaining is None:
            return f"No estimate yet, with {waiting}."
        text = (
            f"Spot check: {self.found:,} explicit in {self.checked:,} drawn at random from"
            f" {counted(self.population, 'allowed file')}."
        )
        if self.unjudged:
            text += (
                f" Of the {self.unjudged:,} without a verdict, about {self.remaining:,.0f} are"
                f" explicit (95% interval: {self.low:,} to {self.high:,})."
            )
        return f"{text} It will change, with {waiting}." if self.pending else text


@dataclass(frozen=True)
class Sample:
    """The stored spot check, by hash. Content that no file holds any more needs no verdict."""

    population: set[str]
    verdicts: dict[str, Verdict]  # on any of the population
    checked: list[str]
    pending: dict[str, Place]

    @property
    def unjudged(self) -> set[str]:
        return self.population - self.verdicts.keys()


def stored_sample(library: Library) -> Sample:
    with library.reading():
        population, drawn = library.spot_check_population(), library.spot_check_sample()
        given: dict[str, Verdict] = dict.fromkeys(library.cleared_files(), "safe")
        given.update(library.content_verdicts())
        given.update(dict.fromkeys(library.holders_of_bans(), "explicit"))
        places = {one: library.places_of(one, 1) for one in drawn if one not in given}
    pending = {one: found[0] for one, found in places.items() if found}
    gone = places.keys() - pending.keys()
    checked = takewhile(given.__contains__, (one for one in drawn if one not in gone))
    verdicts = {one: verdict for one, verdict in given.items() if one in population}
    return Sample(population - gone, verdicts, list(checked), pending)


def draw(library: Library, count: int, *, seed: int | None = None) -> list[Path]:
    """Draw allowed files at random until `count` await a verdict, and return those that do.

    It adds to the stored spot check, unless that is finished and other files are allowed now.
    """
    if count < 1:
        raise VidfilterError(f"a spot check needs 1 or more files, not {count}")
    standings = {(one.content or "", one.standing) for one in library.briefs()}
    allowed = {content for content, standing in standings if standing == "nothing"}
    with library.writing():
        allowed -= library.content_verdicts().keys()
        sample = stored_sample(library)
        if not sample.pending and not allowed:
            raise VidfilterError("there is nothing to check: no allowed file lacks a verdict")
        if not sample.pending and allowed != sample.unjudged:
            library.begin_spot_check(allowed)
            sample = stored_sample(library)
        # Files judged since the start stay in the draw, or it would not be of the population.
        order = sorted(sample.population - {*library.spot_check_sample()})
        random.Random(seed).shuffle(order)
        judgeable = sample.unjudged & {content for content, _ in standings}
        ends = [0, *(end for end, one in enumerate(order, 1) if one in judgeable)]
        wanted = max(count - len(sample.pending), 0)
        library.add_to_spot_check(order[: ends[wanted]] if ends[wanted + 1 :] else order)
        return pending(library)


def pending(library: Library) -> list[Path]:
    """The files of the spot check that await a verdict, in the order in which they were drawn."""
    places = stored_sample(library).pending.values()
    return [Path(f"{path}/{item or ''}") for path, item in places]


def estimate(library: Library) -> Estimate | None:
    """None if no spot check was drawn."""
    sample = stored_sample(library)
    if not (sample.checked or sample.pending):
        return None
    size, checked, unjudged = len(sample.population), len(sample.checked), len(sample.unjudged)
    found = sum(sample.verdicts[one] == "explicit" for one in sample.checked)
    known = sum(verdict == "explicit" for verdict in sample.verdicts.values())
    low, high = (min(max(n - known, 0), unjudged) for n in exact_interval(found, checked, size))
    remaining = min(max(found * size / checked - known, low), high) if checked else None
    return Estimate(size, checked, found, len(sample.pending), unjudged, remaining, low, high)


def exact_interval(found: int, drawn: int, population: int) -> tuple[int, int]:
    """The 95% interval for how many of a population are of a kind, by the hypergeometric law."""
    from scipy.stats import hypergeom

    if not drawn:
        return 0, population
    possible = range(found, population - (drawn - found) + 1)

    def plausible(count: int) -> bool:
        return bool(hypergeom.sf(found - 1, population, count, drawn) > _TAIL)

    def too_many(count: int) -> bool:
        return bool(hypergeom.cdf(found, population, count, drawn) <= _TAIL)

    low, beyond = (bisect_left(possible, True, key=test) for test in (plausible, too_many))
    return possible[low], possible[beyond - 1]
