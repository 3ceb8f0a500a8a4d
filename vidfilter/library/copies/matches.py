"""What two tracks share, with a shared intro or slide set apart from shared footage."""

from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from vidfilter.extractors.hash_track import CUT, INSET, TICKS_PER_S, distance
from vidfilter.library.copies.alignment import (
    Passage,
    shared_moment,
    shared_passages,
    windows_differ,
)
from vidfilter.library.copies.track import Spans, Track, common, length, merged, without

_SECOND = TICKS_PER_S
_SHORT_INTRO, _LONG_INTRO = 6 * _SECOND, 30 * _SECOND
_MAX_UNSHARED, _MAX_UNSHARED_SHARE = 3 * _SECOND, 0.1
_NEARLY_ALL = 0.85
_CUT_BITS = 96


class Shared(NamedTuple):
    """One side of a match, in ticks. Its kind is `whole` only if the other side's is too.

    An `inset` shows the other's footage in a window, but a ban on it may be for something else.
    """

    kind: Literal["whole", "part", "intro", "inset"]
    coverage: float
    spans: Spans
    intro: Spans


def match(one: Track, other: Track, seeds: np.ndarray) -> tuple[Shared, Shared] | None:
    """`seeds` has rows of a position in the entries of each."""
    tracks, are_pages = (one, other), one.is_page and other.is_page
    subjects: tuple[list[Passage], list[Passage]] = [], []  # of each: those that are not in insets
    for layers in product((one, *one.windows), (other, *other.windows)):
        if are_pages and layers != tracks:  # those of one site share its adverts
            break
        own = seeds - [layer.first for layer in layers]
        own = own[((own >= 0) & (own < list(map(len, layers)))).all(axis=1)]
        found = shared_passages(*layers, own) if len(own) else []
        # With other pictures in the same window, what the two share is their surroundings.
        found = [passage for passage in found if not windows_differ(one, other, passage)]
        if found and layers == tracks and all(map(_is_whole, tracks, spans := _both_spans(found))):
            first, second = map(_coverage, tracks, spans)
            return Shared("whole", first, spans[0], []), Shared("whole", second, spans[1], [])
        for this, layer in enumerate(layers):
            subjects[this].extend(each for each in found if not _is_inset(layer, each[:2][this]))
    if not any(subjects):
        moments = shared_moment(one, other) + [
            found.swapped() for found in shared_moment(other, one)
        ]
        subjects = moments, moments
    return (_side(tracks, subjects, 0), _side(tracks, subjects, 1)) if any(subjects) else None


def _is_inset(layer: Track, span: tuple[float, float]) -> bool:
    return bool((layer.flags[(layer.ends > span[0]) & (layer.starts < span[1])] & INSET).all())


def _side(tracks: tuple[Track, Track], subjects: tuple[list[Passage], ...], this: int) -> Shared:
    track, passages = tracks[this], subjects[this] or subjects[1 - this]
    spans = _both_spans(passages)
    coverage = list(map(_coverage, tracks, spans))
    if not subjects[this]:
        return Shared("inset", coverage[this], spans[this], [])
    moving = _both_spans([passage for passage in passages if not passage.is_static])
    static = _both_spans([passage for passage in passages if passage.is_static])
    ends = list(map(_ends, tracks, spans, moving))
    is_intro = ends[0] is not None and ends[0] == ends[1]
    longest = _LONG_INTRO if _coverage(track, moving[this]) < 0.5 else _SHORT_INTRO
    if any(not is_intro or end - start > longest for start, end in moving[this]) or any(
        _static_counts(track, span, coverage[1 - this]) for span in static[this]
    ):
        return Shared("part", coverage[this], spans[this], [])
    return Shared("intro", coverage[this], [], spans[this])


def _both_spans(passages: list[Passage]) -> list[Spans]:
    mine, theirs = [one.span for one in passages], [one.other_span for one in passages]
    return [merged(mine, _SECOND / 2), merged(theirs, _SECOND / 2)]


def _coverage(track: Track, spans: Spans) -> float:
    return length(common(spans, track.footage)) / track.ticks


def _is_whole(track: Track, spans: Spans) -> bool:
    """Time without hashes counts as unshared, since a dark scene may show anything."""
    allowed = min(_MAX_UNSHARED_SHARE * track.end, _MAX_UNSHARED)
    return track.end - length(spans) <= max(allowed, track.end > _SECOND)


def _ends(track: Track, shared: Spans, moving: Spans) -> list[str] | None:
    """Which end of the track each moving span is, if all are ends, cut off from other footage."""
    own = without(track.footage, shared)
    if length(own) < _SECOND:
        return None
    ends = set()
    for start, end in moving:
        if length(common(own, [(0, start)])) < _SECOND and _is_cut(track, end):
            ends.add("intro")
        elif length(common(own, [(end, track.end)])) < _SECOND and _is_cut(track, start):
            ends.add("outro")
        else:
            return None
    return sorted(ends)


def _static_counts(track: Track, span: tuple[float, float], other_coverage: float) -> bool:
    """A picture that does not move counts if it is all there is, or is part of a quiet shot."""
    coverage = _coverage(track, [span])
    is_slide = all(_is_cut(track, edge) for edge in span)
    return coverage >= _NEARLY_ALL or (
        not is_slide and (coverage >= 0.5 or other_coverage >= _NEARLY_ALL)
    )


def _is_cut(track: Track, tick: float) -> bool:
    """Whether the footage ends, cuts, fades or dissolves about here."""
    near = track.at(int(tick) + np.arange(-2, 3))
    if track.is_sparse or (near < 0).any() or (track.flags[near] & CUT).any():
        return True
    hashes = track.hashes[track.at(np.clip(int(tick) + np.arange(-9, 10), 0, track.end - 1)), 0]
    # The picture changes wholly, and far less on either side: in a tick, or in six of a dissolve.
    steps, strides = distance(hashes[5:-4], hashes[4:-5]), distance(hashes[6::6], hashes[:-6:6])
    return bool(
        steps[3:-3].max() >= max(_CUT_BITS, 1.8 * np.median(steps))
        or strides[1] >= max(_CUT_BITS, 2.5 * min(strides[0], strides[2]))
    )
