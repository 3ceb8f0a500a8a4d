"""The passages that two tracks share, grown from pairs of entries that the index found alike.

A passage is a straight line through the times of both, so that slow footage, whose frames are all
alike, matches only for as long as it lasts.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from vidfilter.extractors.hash_track import INSET, PAGE, PLACES, TICKS_PER_S, distance
from vidfilter.library.copies.track import ORIENTATIONS, Track, Window, oriented
from vidfilter.media.box import Box

# In bits of 256. Frames of unrelated videos differ by 128, and seldom by less than 90.
_UNRELATED_BITS = 104
_AKIN_BITS = 94  # one picture in windows that were guessed differently
_FRAME_BITS = 76  # a frame within a passage
_PICTURE_BITS = 50  # frames that have no motion to confirm them
_PAGE_BITS = 12  # the same, where the hash is mostly of a layout
_WINDOW_BITS = 65  # the least by which a window changes the whole, times its share of a side
_STILL_BITS = 10  # less change than this is no motion

_MIN_TICKS = TICKS_PER_S
_MAX_GAP_TICKS, _RAPID_WEIGHT = 5, 0.2
_MIN_AGREEMENT = 0.3
_MAX_FAILURES = 16
_SPEEDS = np.array([1.0, *(s**power for s in (1.04, 1.1, 1.25, 1.5, 2) for power in (1, -1))])
_STEPS = np.arange(-24, 25)
_SHIFTS = np.array(sorted(np.arange(-12, 12.5, 0.5), key=abs))
_REACH_TICKS = 1024
_SAMPLES, _MUCH = 5, 0.4
_SOME_OVERLAP, _OVERLAP, _EXACT_OVERLAP = 0.1, 0.73, 0.95
_MOSTLY = 0.8


class Passage(NamedTuple):
    """In ticks."""

    span: tuple[float, float]
    other_span: tuple[float, float]
    is_static: bool

    def swapped(self) -> "Passage":
        return Passage(self.other_span, self.span, self.is_static)


def shared_passages(one: Track, other: Track, seeds: np.ndarray) -> list[Passage]:
    """`seeds` has rows of a position in each. No time of either is in two passages."""
    if (not one.is_sparse, one.ticks) > (not other.is_sparse, other.ticks):
        return [found.swapped() for found in _Aligner(other, one).passages(seeds[:, ::-1])]
    return _Aligner(one, other).passages(seeds)


def shared_moment(video: Track, still: Track) -> list[Passage]:
    """The frame between ticks that the other shows, if that is a still."""
    if still.end != 1 or still.is_page or not len(frames := video.between):
        return []
    subjects = still.entries["hashes"][still.entries["flags"] & INSET == 0]
    bits = _in_each_way(subjects[:, None], frames.hashes).min(axis=(0, 1))
    tick = int(frames.starts[bits.argmin()])
    return [Passage((tick, tick + 1), (0, 1), False)] * bool(bits.min() <= _PICTURE_BITS)


def windows_differ(one: Track, other: Track, passage: Passage) -> bool:
    """Whether, for much of a passage, both have a window in one place and it is not the same."""
    if not (one.windows and other.windows):
        return False
    starts, ends = np.transpose([passage.span, passage.other_span])
    ticks = np.linspace(starts, ends, 2 * _SAMPLES + 1)[1::2]
    mine, theirs = one.at(ticks[:, 0]), other.at(ticks[:, 1])
    bits, cropped = distance(one.hashes[mine], other.hashes[theirs]).T
    least = _in_each_way(one.hashes[mine], other.hashes[theirs]).min(axis=0)
    if np.median(bits) > _UNRELATED_BITS or (np.minimum(bits, cropped) > least + _STILL_BITS).all():
        return False  # one is turned, cropped or framed, so places say nothing
    windows = zip(map(one.windows_at, mine), map(other.windows_at, theirs), strict=True)
    return sum(_differ(*both, np.median(bits), one.is_page) for both in windows) >= _MUCH * _SAMPLES


def _differ(mine: list[Window], theirs: list[Window], whole_bits: float, on_page: bool) -> bool:
    """Windows are guesses, so several may overlap, and one that agrees speaks for those."""
    same: list[tuple[Box, int]] = []
    differing: list[Box] = []
    for (place, hashes), (other_place, others) in product(mine, theirs):
        overlap = place.shared(other_place) / max(place.area, other_place.area)
        bits = int(_closest(hashes, others))
        # A window with few edges of its own is often scenery, unless both have those edges.
        outer, other_outer = (sum(s in (0, PLACES) for s in box) for box in (place, other_place))
        needed = _OVERLAP if outer or other_outer or whole_bits > _FRAME_BITS else _SOME_OVERLAP
        if overlap > _OVERLAP and bits <= _AKIN_BITS:
            same.append((place, bits))
        elif overlap > _SOME_OVERLAP and bits <= _FRAME_BITS:  # one picture in two sizes
            same.append((place, 0))
        elif overlap > (_EXACT_OVERLAP if outer > 2 or on_page else needed):
            differing.append(place if place.area >= other_place.area else other_place)
    # Flat scenery has hashes of noise, but a window that differs also changes the whole.
    largest = np.inf if on_page else (PLACES * whole_bits / _WINDOW_BITS) ** 2
    return any(
        place.area <= largest and not any(_speaks_for(place, *agreeing) for agreeing in same)
        for place in differing
    )


def _speaks_for(place: Box, window: Box, bits: int) -> bool:
    """Not if the window surrounds the place, and differs as much as another picture there would."""
    shared = place.shared(window)
    surrounds = _MOSTLY * place.area < shared < _MOSTLY * window.area
    return shared > 0 and not (surrounds and bits >= _WINDOW_BITS * (shared / window.area) ** 0.5)


def _in_each_way(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return _closest(np.array([oriented(hashes, way) for way in range(ORIENTATIONS)]), others)


def _closest(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The distance between entries, whichever of the two is cropped."""
    first, second = (distance(hashes, others[..., [crop], :]) for crop in (0, 1))
    both = np.minimum(first, second)
    return np.minimum(both[..., 0], both[..., 1])


class _Aligner:
    """`one` is the sparse track, or else the shorter."""

    def __init__(self, one: Track, other: Track) -> None:
        self._one, self._other = one, other
        self._free, self._other_free = np.ones(len(one), bool), np.ones(len(other), bool)
        self._turned: dict[int, np.ndarray] = {}

    def passages(self, seeds: np.ndarray) -> list[Passage]:
        one, other = self._one, self._other
        distances = _in_each_way(one.hashes[seeds[:, 0]], other.hashes[seeds[:, 1]])
        bits, ways = distances.min(axis=0), distances.argmin(axis=0)
        order = np.argsort(-bits, kind="stable")
        stack = np.column_stack([seeds, ways])[order][bits[order] <= _FRAME_BITS].tolist()
        passages, failures, tried = [], 0, np.zeros(len(one), bool)
        while stack and failures < _MAX_FAILURES:
            here, there, way = stack.pop()
            if tried[here] or not (self._free[here] and self._other_free[there]):
                continue
            if way not in self._turned:
                self._turned[way] = oriented(one.hashes, way)
            line = self._best_line(int(one.starts[here]), int(other.starts[there]), way)
            mine, theirs, passage = self._follow(*line, way)
            tried[here] = tried[mine] = True
            if passage is None:
                failures += 1
                continue
            passages.append(passage)
            self._free[mine[0] : mine[-1] + 1] = self._other_free[theirs[0] : theirs[-1] + 1] = (
                False
            )
            # The copy may go on a little off this line, or without a key in the index.
            for end, step in ((0, -1), (-1, 1)):
                here, there = mine[end] + step, theirs[end] + step
                if 0 <= here < len(one) and 0 <= there < len(other):
                    beside = _closest(self._turned[way][here], other.hashes[there])
                    stack += [[here, there, way]] * bool(beside <= _FRAME_BITS)
        return passages

    def _positions(self, ticks: np.ndarray) -> np.ndarray:
        """As `Track.at`, for what was seen of `one` and is in no passage yet."""
        found = self._one.at(ticks)
        seen = self._one.starts[found] == ticks if self._one.is_sparse else True
        return np.where(self._free[found] & seen, found, -1)

    def _other_positions(self, ticks: np.ndarray) -> np.ndarray:
        found = self._other.at(ticks)
        return np.where(self._other_free[found], found, -1)

    def _best_line(self, tick: int, other_tick: int, way: int) -> tuple[int, float, float]:
        """A tick, the other's tick that goes with it, and the other's ticks for each of its own."""
        reach, other_reach = 2 * _STEPS[-1], 2 * _STEPS[-1] + int(_SHIFTS.max()) + 1
        mine = self._positions(np.arange(tick - reach, tick + reach + 1))
        theirs = self._other_positions(
            np.arange(other_tick - other_reach, other_tick + other_reach + 1)
        )
        rows, columns = np.flatnonzero(mine >= 0), np.flatnonzero(theirs >= 0)
        gains = np.zeros((len(mine), len(theirs)), np.int16)
        bits = _closest(self._turned[way][mine[rows], None], self._other.hashes[theirs[columns]])
        gains[rows[:, None], columns] = np.maximum(_FRAME_BITS + 1 - bits, 0)
        speeds = _SPEEDS[:1] if self._one.is_sparse or len(rows) < _MIN_TICKS else _SPEEDS
        # Each line takes the same number of steps in whichever track runs faster.
        steps = _STEPS[np.abs(_STEPS) <= np.abs(rows - reach).max()]
        ticks = np.rint(steps / np.minimum(speeds, 1)[:, None])
        others = (ticks * speeds[:, None] + other_reach + 0.5)[:, None] + _SHIFTS[:, None]
        cells = (ticks[:, None].astype(int) + reach) * len(theirs) + others.astype(int)
        scores = gains.take(cells).sum(axis=2) * np.where(speeds == 1, 1, 0.98)[:, None]
        speed, shift = np.unravel_index(scores.argmax(), scores.shape)
        return tick, other_tick + _SHIFTS[shift], speeds[speed]

    def _follow(
        self, tick: int, other_tick: float, speed: float, way: int
    ) -> tuple[np.ndarray, np.ndarray, Passage | None]:
        """The entries of each that match along a line, near `tick`, and their passage if any."""
        one, other = self._one, self._other
        ticks = np.arange(max(tick - _REACH_TICKS, 0), min(tick + _REACH_TICKS, one.end))
        other_ticks = np.floor(other_tick + speed * (ticks - tick) + 0.5).astype(int)
        mine = self._positions(ticks)
        # Two copies are seldom sampled at the same moments, so a neighbour may stand in.
        near = self._other_positions(other_ticks + np.array([[0], [-1], [1]]))
        bits = np.where(near >= 0, _closest(self._turned[way][mine], other.hashes[near]), 256)
        theirs, bits = near[0], np.where(bits[0] < _UNRELATED_BITS, bits.min(axis=0), 256)
        hit = (mine >= 0) & (theirs >= 0) & (bits <= _FRAME_BITS)
        hits = np.flatnonzero(hit)
        if not len(hits):
            return hits, hits, None
        if one.is_sparse:  # a key frame stands for the time up to the next
            hit = np.isin(one.at(ticks), mine[hits])
        missed = np.cumsum(~hit * self._miss_weights(ticks, other_ticks))
        runs = np.cumsum(np.diff(missed[hits], prepend=missed[hits[0]]) > _MAX_GAP_TICKS)
        hits = hits[runs == runs[np.abs(ticks[hits] - tick).argmin()]]
        mine, theirs = mine[hits], theirs[hits]
        motion, agreement = _motion(self._turned[way][mine], other.hashes[theirs])
        few = len(hits) < _MIN_TICKS
        if one.is_sparse or few or motion < _STILL_BITS:
            enough = one.is_sparse or not few or len(hits) >= 0.7 * one.ticks
            is_page = ((one.flags[mine] | other.flags[theirs]) & PAGE).all()
            is_match = enough and bits[hits].mean() <= (_PAGE_BITS if is_page else _PICTURE_BITS)
        else:
            is_match = agreement >= _MIN_AGREEMENT
        if not is_match:
            return mine, theirs, None
        start = int(ticks[hits[0]])
        end = int(one.ends[mine[-1]] if one.is_sparse else ticks[hits[-1]] + 1)
        first = int(other_ticks[hits[0]])
        other_span = first, min(first + max(round((end - start) * speed), 1), other.end)
        if few or not all(map(_is_static, (one.hashes[mine], other.hashes[theirs]))):
            return mine, theirs, Passage((start, end), other_span, False)
        # Any line fits a picture that stays, so take all of it.
        mine, theirs = _held(one, mine), _held(other, theirs)
        return mine, theirs, Passage(_span(one, mine), _span(other, theirs), True)

    def _miss_weights(self, ticks: np.ndarray, other_ticks: np.ndarray) -> np.ndarray:
        """A miss says nothing where both are black, and little in action so rapid that frames a
        tenth of a second apart are unrelated."""
        mine, theirs = self._one.at(ticks), self._other.at(other_ticks)
        weights = ((mine >= 0) | (theirs >= 0)).astype(float)
        if not self._one.is_sparse:
            change = np.minimum(self._one.changes[mine], self._other.changes[theirs])
            weights[(mine >= 0) & (theirs >= 0) & (change >= _UNRELATED_BITS)] = _RAPID_WEIGHT
        return weights


def _held(track: Track, positions: np.ndarray) -> np.ndarray:
    """These positions, and those on either side for as long as they show the same picture."""
    change = distance(track.hashes[:, 0], track.hashes[positions[len(positions) // 2], 0])
    others = np.concatenate([[-1], np.flatnonzero(change > _STILL_BITS), [len(track)]])
    return np.arange(others[others < positions[0]][-1] + 1, others[others > positions[-1]][0])


def _span(track: Track, positions: np.ndarray) -> tuple[int, int]:
    return int(track.starts[positions[0]]), int(track.ends[positions[-1]])


def _motion(mine: np.ndarray, theirs: np.ndarray) -> tuple[float, float]:
    """By how many bits matching entries change over time, and the correlation of those changes.

    Two recordings from one fixed camera are alike in every frame, but do not change together.
    """
    if len(mine) < 2:
        return 0.0, 0.0
    lag = min(len(mine) // 2, 2 * TICKS_PER_S)
    crops = distance(mine[:, :, None], theirs[:, None]).sum(axis=0)
    crop, other_crop = divmod(int(crops.argmin()), 2)
    mine, theirs = mine[:, crop], theirs[:, other_crop]
    changes, other_changes = mine[lag:] ^ mine[:-lag], theirs[lag:] ^ theirs[:-lag]
    both = changes & other_changes
    counts = np.bitwise_count([changes, other_changes, both, both & (mine ^ theirs)[lag:]])
    changed, other_changed, together, opposed = counts.sum(axis=(1, 2)).tolist()
    scale = max(changed * other_changed, 1) ** 0.5
    return min(changed, other_changed) / len(changes), (together - 2 * opposed) / scale


def _is_static(hashes: np.ndarray) -> bool:
    change = distance(hashes[:, 0], hashes[len(hashes) // 2, 0])
    return bool((change <= _STILL_BITS).mean() >= 0.8)
