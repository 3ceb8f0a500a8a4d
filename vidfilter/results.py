"""What a scan finds out about a video."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from vidfilter.fs.extensions import extension_note
from vidfilter.rules import (
    UNREAD,
    Decision,
    Findings,
    Label,
    Reason,
    Rule,
    Status,
    Verdict,
    decide,
    label_of,
)

# Raise it when a change to reading makes stored keyframes stale: scans then read files again.
READER_VERSION = 2
SCORE_DECIMALS = 6
DEFAULT_MAX_SHOT_S = 5.0
DEFAULT_TIMEOUT_S = 60.0  # without progress


@dataclass(frozen=True, slots=True)
class Keyframe:
    """The frame that stands for the span from `start_s` to `end_s` of shot number `shot`.

    Times are seconds from the first frame. `frame` counts from 0, and is None in a fast scan.
    `item` names the item that it is from, and is None for the file's own picture.
    """

    shot: int
    start_s: float
    end_s: float
    frame: int | None
    time_s: float
    score: float
    verdict: Verdict | None = None
    item: str | None = None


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
    item: str | None = None


@dataclass(frozen=True, kw_only=True)
class VideoResult:
    """One file's keyframes, scores and label. `message` is the cause of any status but ok.

    It stands for the file's `items` too, which are results of their own. Only `frames` and
    `duration_s` are of its own picture alone.
    """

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
    own_verdict: Verdict | None = None  # without an explicit item's
    items: Sequence["VideoResult"] = field(default=(), repr=False)
    item: str | None = None  # its name, if it is itself an item
    is_cover: bool = False
    copy_of: str | None = None
    copy_share: float = 0.0  # how much it shows of what is explicit in `copy_of`
    second_opinion: bool = False
    changed_at: str | None = field(default=None, compare=False)
    format: str | None = None

    def holding(self, items: Sequence["VideoResult"]) -> "VideoResult":
        """With these items, and their keyframes after its own."""
        return replace(
            self,
            items=items,
            keyframes=[keyframe for part in (self, *items) for keyframe in part.keyframes],
            shots=sum(part.shots for part in (self, *items)),
            fast=any(part.fast for part in (self, *items)),
        )

    @property
    def note(self) -> str | None:
        return extension_note(self.item or str(self.path), self.format)

    @property
    def own_keyframes(self) -> list[Keyframe]:
        return [keyframe for keyframe in self.keyframes if keyframe.item == self.item]

    @property
    def own_scores(self) -> list[float]:
        return [keyframe.score for keyframe in self.own_keyframes]

    @property
    def positive_keyframes(self) -> int:
        return sum(self.rule.is_positive(keyframe.score) for keyframe in self.keyframes)

    @property
    def label(self) -> Label | None:
        return label_of(self)

    @property
    def decision(self) -> Decision:
        return decide(self)[0]

    @property
    def reason(self) -> Reason:
        return decide(self)[1]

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
    runs = groupby(keyframes, lambda keyframe: (rule.is_positive(keyframe.score), keyframe.item))
    return [
        Segment(run[0].start_s, run[-1].end_s, max(one.score for one in run), run[0].item)
        for run in (list(members) for (positive, _), members in runs if positive)
    ]


class _Part(Findings, Protocol):
    @property
    def item(self) -> str | None: ...
    @property
    def is_cover(self) -> bool: ...
    @property
    def message(self) -> str | None: ...
    @property
    def copy_of(self) -> str | None: ...


def unread_because(item: _Part, cause: str) -> dict[str, Any]:
    """The fields of an item that could not be got out of its file whole."""
    return {"status": "partial" if item.own_scores else "failed", "message": cause}


def with_items(own: _Part, items: Sequence[_Part], failure: str | None = None) -> dict[str, Any]:
    """The fields of a file's record that change when it stands for its items too.

    `failure` says why some items may be missing.
    """
    status, message = own.status, own.message
    unread = [item for item in items if item.status in UNREAD]
    if unread or failure or status in UNREAD:
        causes = [f"{message}"] if status in UNREAD else []
        causes += [failure] if failure else []
        causes += [f"{item.item}: {item.message}" for item in unread[:1]]
        causes += [f"{len(unread) - 1:,} more not read in full"] if unread[1:] else []
        message = "; ".join(causes)
        status = "partial" if any(part.own_scores for part in (own, *items)) else "failed"
    elif any(item.status == "ok" and not item.is_cover for item in items):
        status, message = "ok", None
    uncleared = (item for item in items if item.verdict != "safe")
    closest = max((own, *uncleared), key=lambda part: part.copy_share)
    holds_explicit = any(item.verdict == "explicit" for item in items)
    return {
        "items": tuple(items),
        "status": status,
        "message": message,
        "verdict": own.verdict or ("explicit" if holds_explicit else None),
        "copy_of": closest.copy_of,
        "copy_share": closest.copy_share,
    }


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
    frame_hashes: bytes = b""
    format: str | None = None  # as in "JPEG picture"; None if it is in no known format
    holds_items: bool = False

    @property
    def shots(self) -> int:
        return self.keyframes[-1].shot + 1 if self.keyframes else 0
