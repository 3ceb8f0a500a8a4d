"""Looks: the frames that are scored between keyframes, for being unlike those scored beside them.

A dissolve is no cut, so without them a short passage in a long take is seen only by chance.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import av
import cv2
import numpy as np

from vidfilter.media.decoding import TimedFrame
from vidfilter.media.middle_frame import frame_bytes
from vidfilter.results import KeyframePosition

_SKETCH_SIZE, _DARKEST = (8, 6), 12.0
_UNLIKE = 0.15  # the mean difference between two sketches, as a share of their brightness
_SAMPLE_S = 1 / 3
# Motion is new in every frame, so within so long of a scored frame a difference counts for less.
_NEAR_S, _LEAST_WEIGHT = 0.75, 0.35
_LOOKS_PER_S, _SAVED_LOOKS = 0.5, 10.0  # what a quiet stretch does not use, a later one may
_HELD_SAMPLES, _AS_DECODED_BYTES = 27, 100_000_000  # the first fits the default --max-shot
_SPAN_SLACK_S = 0.5


class _Sample(NamedTuple):
    time_s: float
    sketch: np.ndarray


def _sample(time_s: float, small: np.ndarray) -> _Sample:
    """Relative to its brightness, so that neither darkness nor black borders hide a change."""
    cells = cv2.resize(small, _SKETCH_SIZE, interpolation=cv2.INTER_AREA).ravel()
    return _Sample(
        time_s, cells / np.float32(max(cv2.norm(cells, cv2.NORM_L1) / len(cells), _DARKEST))
    )


def _difference(one: _Sample, other: _Sample) -> float:
    return cv2.norm(one.sketch, other.sketch, cv2.NORM_L1) / len(one.sketch)


def _time(sample: _Sample) -> float:
    return sample.time_s


class Looks:
    """Give it every frame and each keyframe, and `take` its looks. `arranged` comes last."""

    def __init__(self) -> None:
        self._samples: list[_Sample] = []
        self._scored: list[_Sample] = []
        self._frames: dict[float, TimedFrame] = {}  # of the samples that are still candidates
        self._shot_s, self._novelty = 0.0, 0.0
        self._allowance, self._paid_s = 2.0, 0.0

    @property
    def is_full(self) -> bool:
        return len(self._frames) > _HELD_SAMPLES

    def add(
        self, timed: TimedFrame, small: np.ndarray, shrink: Callable[[av.VideoFrame], av.VideoFrame]
    ) -> None:
        """Each third of a second keeps the frame most unlike the last, so no rhythm hides one."""
        sample, samples, frames = _sample(timed.time_s, small), self._samples, self._frames
        last_s = samples[-1].time_s if samples else -1.0
        is_rival = last_s in frames and last_s // _SAMPLE_S == timed.time_s // _SAMPLE_S
        if not is_rival:
            self._before = samples[-1] if samples else sample
        novelty = _difference(sample, self._before)
        if is_rival and novelty <= self._novelty:
            return
        if is_rival:
            del frames[samples.pop().time_s]
        elif last_s in frames and len(frames) * frame_bytes(timed.frame) > _AS_DECODED_BYTES:
            frames[last_s] = frames[last_s]._replace(frame=shrink(frames[last_s].frame))
        samples.append(sample)
        frames[timed.time_s], self._novelty = timed, novelty

    def add_keyframe(self, time_s: float, small: np.ndarray) -> None:
        self._score(_sample(time_s, small))

    def take(
        self, until_s: float, ends_shot: bool
    ) -> Iterator[tuple[TimedFrame, list[av.VideoFrame]]]:
        """The looks before a time, the most unlike first, each with like frames beside it."""
        held = self._samples[len(self._samples) - len(self._frames) :]
        due = [sample for sample in held if sample.time_s < until_s]
        self._allowance += max(until_s - self._paid_s, 0) * _LOOKS_PER_S
        self._paid_s = max(until_s, self._paid_s)
        while due and self._allowance >= 1:
            unlikeness = [self._unlikeness(sample) for sample in due]
            if max(unlikeness) < _UNLIKE:
                break
            sample = due[at := int(np.argmax(unlikeness))]
            self._score(sample)
            self._allowance -= 1
            beside = held[max(at - 1, 0) : at] + held[at + 1 : at + 2]
            like = (one for one in beside if 1.5 * _difference(one, sample) < unlikeness[at])
            yield self._frames[sample.time_s], [self._frames[one.time_s].frame for one in like]
        self._allowance = min(self._allowance, _SAVED_LOOKS)
        for sample in due:
            del self._frames[sample.time_s]
        self._shot_s = until_s if ends_shot else self._shot_s

    def _score(self, sample: _Sample) -> None:
        self._scored.insert(bisect_left(self._scored, sample.time_s, key=_time), sample)

    def _unlikeness(self, sample: _Sample) -> float:
        at = bisect_left(self._scored, sample.time_s, key=_time)
        beside = (
            one for one in self._scored[max(at - 1, 0) : at + 1] if one.time_s >= self._shot_s
        )
        return min(
            (
                _difference(sample, one)
                * min(max(abs(sample.time_s - one.time_s) / _NEAR_S, _LEAST_WEIGHT), 1)
                for one in beside
            ),
            default=_UNLIKE,
        )

    def arranged(
        self, positions: Sequence[KeyframePosition], votes: Sequence[bool]
    ) -> tuple[dict[int, KeyframePosition], list[float]]:
        """Keyframes and looks by their indices, in order of time; and their passages' starts.

        A look gets its passage as its span. One that has turned out to be a keyframe is left out.
        """
        keyframes = list(compress(positions, votes))
        shot_starts, frames = (
            {k.shot: k.start_s for k in keyframes[::-1]},
            {k.frame for k in keyframes},
        )
        rows = [row for row, one in enumerate(positions) if votes[row] or one.frame not in frames]
        rows.sort(key=lambda row: positions[row].frame or 0)
        scored, edges = {one.time_s: one for one in self._scored}, [keyframes[0].start_s]
        for first, second in pairwise(positions[row] for row in rows):
            pair = scored[first.time_s], scored[second.time_s]
            edge_s = self._edge(*pair) if first.shot == second.shot else shot_starts[second.shot]
            were_beside = first.time_s < first.end_s == second.start_s  # two keyframes
            stays = _difference(*pair) < _UNLIKE or abs(edge_s - first.end_s) <= _SPAN_SLACK_S
            edges.append(first.end_s if were_beside and stays else edge_s)
        passages = zip(rows, pairwise([*edges, keyframes[-1].end_s]), strict=True)
        return {
            row: positions[row] if votes[row] else positions[row]._replace(start_s=start, end_s=end)
            for row, (start, end) in passages
        }, edges

    def _edge(self, first: _Sample, second: _Sample) -> float:
        """Where the picture turns from one to the other."""
        start = bisect_right(self._samples, first.time_s, key=_time)
        between = self._samples[start : bisect_left(self._samples, second.time_s, key=_time)]
        leanings = [_difference(one, second) - _difference(one, first) for one in between]
        return [*between, second][int(np.cumsum([0, *leanings]).argmax())].time_s
