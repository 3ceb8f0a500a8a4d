"""What a scan finds out about a video."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from vidfilter.rules import Label, Rule, Verdict

Status = Literal["ok", "partial", "failed", "no_video"]

# Raise it when a change to reading makes stored keyframes stale: scans then read files again.
READER_VERSION = 2
SCORE_DECIMALS = 6
DEFAULT_MAX_SHOT_S = 5.0
DEFAULT_TIMEOUT_S = 60.0  # without progress


@dataclass(frozen=True, slots=True)
class Keyframe:
    """The frame that stands for the span from `start_s` to `end_s` of shot number `shot`.

    Times are seconds from the first frame. `frame` counts from 0, and is None in a fast scan.
    """

    shot: int
    start_s: float
    end_s: float
    frame: int | None
    time_s: float
    score: float
    verdict: Verdict | None = None


class Detection(NamedTuple):
    """The class behind a keyframe's score, and its box as shares of the thumbnail's sides."""

    part: str
    left: float
    top: float
    right: float
    bottom: float


def detections_key(fingerprint: str) -> str:
    """The name of the output that goes with a detector's scores."""
    return f"detections:{fingerprint}"


class Segment(NamedTuple):
    start_s: float
    end_s: float
    peak: float


@dataclass(frozen=True, kw_only=True)
class VideoResult:
    """One file's keyframes, scores and label. `message` is the cause of any status but ok."""

    path: Path
    status: Status
    model: str
    rule: Rule
    sha256: str | None = None
    message: str | None = None
    keyframes: Sequence[Keyframe] = field(default=(), repr=False)
    frames: int = 0
    shots: int = 0
    duration_s: float | None = None
    fast: bool = False
    verdict: Verdict | None = None

    @property
    def positive_keyframes(self) -> int:
        return sum(self.rule.is_positive(keyframe.score) for keyframe in self.keyframes)

    @property
    def label(self) -> Label | None:
        partial = self.status != "ok"
        return self.rule.label(self.positive_keyframes, len(self.keyframes), partial=partial)

    @property
    def score(self) -> float | None:
        """The mean keyframe score."""
        scores = [keyframe.score for keyframe in self.keyframes]
        return round(sum(scores) / len(scores), SCORE_DECIMALS) if scores else None

    @property
    def peak(self) -> float | None:
        """The highest keyframe score."""
        return max((keyframe.score for keyframe in self.keyframes), default=None)


def positive_segments(keyframes: Sequence[Keyframe], threshold: float) -> list[Segment]:
    """Each run of consecutive positive keyframes."""
    rule = Rule(threshold)
    runs = groupby(keyframes, lambda keyframe: rule.is_positive(keyframe.score))
    return [
        Segment(run[0].start_s, run[-1].end_s, max(keyframe.score for keyframe in run))
        for run in (list(members) for positive, members in runs if positive)
    ]


@dataclass(frozen=True)
class ReadSettings:
    """The settings that decide what a scan takes from a file, whichever model scores it."""

    max_shot: float = DEFAULT_MAX_SHOT_S
    fast: bool = False
    thumbnails: bool = True


class KeyframePosition(NamedTuple):
    """A Keyframe's first five fields."""

    shot: int
    start_s: float
    end_s: float
    frame: int | None
    time_s: float


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What a worker took from a file. `outputs` are arrays by key, with a row for each keyframe."""

    status: Status
    message: str | None = None
    frames: int = 0
    duration_s: float | None = None
    fast: bool = False
    keyframes: Sequence[KeyframePosition] = ()
    thumbnails: Sequence[bytes] = ()  # JPEG
    outputs: Mapping[str, Any] = field(default_factory=dict)

    @property
    def shots(self) -> int:
        return self.keyframes[-1].shot + 1 if self.keyframes else 0
