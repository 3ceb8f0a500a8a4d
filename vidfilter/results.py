"""What a scan finds out about a file, and the decision on it."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import accumulate, chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

from vidfilter.fs.elsewhere import is_upload, path_text, upload_id
from vidfilter.fs.extensions import extension_note
from vidfilter.rules import (
    BLOCKING_COPY_SHARE,
    GRAVEST_FIRST,
    UNREAD,
    Decision,
    Label,
    Reason,
    Rule,
    Status,
    Verdict,
    voting,
)
from vidfilter.standings import Standing, standing_of
from vidfilter.text import score_text

# Raise it when a change to reading makes stored keyframes stale: scans then read files again.
READER_VERSION = 3
SCORE_DECIMALS = 6
DEFAULT_MAX_SHOT_S = 5.0
DEFAULT_TIMEOUT_S = 60.0  # without progress
RECORD_FIELDS = (
    *("path", "sha256", "status", "label", "score", "peak", "frames", "shots", "keyframes"),
    *("positive_keyframes", "duration_s", "model", "fast", "verdict", "message"),
    *("decision", "reason", "copy_of", "items", "changed_at", "note"),
    *("md5", "sha1", "exhibit", "id", "list"),
)
ITEM_FIELDS = (
    *("path", "item", "sha256", "status", "label", "score", "peak", "message"),
    *("decision", "reason", "verdict", "copy_of", "size", "md5", "sha1", "list", "deleted"),
    "metadata",
)
Metadata = Mapping[str, str]


class Reach(IntEnum):
    """How far a scan opens containers. Each step adds to the one before; the library stores it."""

    NO_ARCHIVES = 0
    ARCHIVES = 1
    FREE_SPACE = 2  # of disk images
    EVERYTHING = 3  # with metadata


@dataclass(frozen=True, slots=True)
class Keyframe:
    """The frame that stands for the span from `start_s` to `end_s` of shot number `shot`.

    Times are seconds from the first frame. `frame` counts from 0, and is None in a fast scan.
    `item` names the item that it is from, and is None for the file's own picture.
    `votes` is False for a look: a frame that was scored between the keyframes proper. Its
    span lies within theirs, while the `passage` of each, which resembles it, overlaps no other.
    """

    shot: int
    start_s: float
    end_s: float
    frame: int | None
    time_s: float
    score: float
    verdict: Verdict | None = None
    item: str | None = None
    votes: bool = True
    resembled: tuple[float, float] | None = None

    @property
    def passage(self) -> tuple[float, float]:
        return self.resembled or (self.start_s, self.end_s)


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


class SecondOpinion(NamedTuple):
    """A model's doubt about the keyframe of this index. Both are None if it has given no scores."""

    model: str
    score: float | None = None
    keyframe: int | None = None

    def __str__(self) -> str:
        said = "has not scored it" if self.score is None else f"scored it {score_text(self.score)}"
        return f"{self.model} {said}"


class Segment(NamedTuple):
    start_s: float
    end_s: float
    peak: float
    item: str | None = None


class Totals(NamedTuple):
    """Of all the items in a file."""

    items: int
    held: int
    voting_scores: Sequence[float]


@dataclass(kw_only=True, slots=True)
class VideoResult:
    """The record of a file, or of an item in one. `message` is the cause of any status but ok.

    It stands for its `items` too, but for `frames` and `duration_s`; `own` is the record without
    them. A library fills `keyframes` only when it is asked to, and `scores` always. Both have
    the looks too, which `voting_scores` leaves out.
    """

    path: Path
    status: Status
    model: str
    rule: Rule
    sha256: str | None = None
    md5: str | None = None
    sha1: str | None = None
    message: str | None = None
    decision: Decision = "review"
    reason: Reason = "unread"
    keyframes: Sequence[Keyframe] = field(default=(), repr=False)
    scores: Sequence[float] = field(default=(), repr=False)
    votes: bytes = field(default=b"", repr=False)  # for its own scores, as in an Analysis
    positive_keyframes: int = 0
    frames: int = 0
    shots: int = 0
    duration_s: float | None = None
    fast: bool = False
    format: str | None = None
    size: int | None = None
    exhibit: str | None = None
    exhibit_path: str | None = None  # from the exhibit's name on
    metadata: Metadata = field(default_factory=dict)

    by_score: Decision = "allow"  # what its own scores ask for
    awaits_scan: bool = False  # it was held by options that an upgraded library no longer has
    verdict: Verdict | None = None
    marked: bool = False  # a keyframe of it is judged explicit
    container_verdict: Verdict | None = None  # from a release that judged containers whole
    list_name: str | None = None  # of the hash list that it, or a safe container around it, is on
    list_verdict: Verdict | None = None
    copy_of: str | None = None
    copy_share: float = 0.0  # how much it shows of what is explicit in `copy_of`
    second_opinion: SecondOpinion | None = None

    item: str | None = None  # its name, if it is itself an item
    is_cover: bool = False
    deleted: bool = False
    items: Sequence["VideoResult"] = field(default=(), repr=False)
    without_items: "VideoResult | None" = field(default=None, repr=False)
    totals: Totals | None = field(default=None, repr=False)  # set if `items` are only a sample

    content: str | None = None  # its key in a library: `sha256`, unless an item gave no bytes
    reading: int | None = None
    changed_at: str | None = field(default=None, compare=False)
    arrived_at: str | None = field(default=None, compare=False)

    def __hash__(self) -> int:
        return hash(self.location)

    def to_dict(self) -> dict[str, Any]:
        """Its record as `export videos` gives it, or for an item `export items`, in plain types."""
        plain = {
            "path": self.shown_path,
            "keyframes": len(self.voting_scores),
            "items": self.item_count,
            "list": self.list_name,
            "metadata": dict(self.metadata) or None,
        }
        names = ITEM_FIELDS if self.item else RECORD_FIELDS
        return {name: plain[name] if name in plain else getattr(self, name) for name in names}

    @property
    def shown_path(self) -> str:
        return self.exhibit_path or path_text(self.path)

    @property
    def item_count(self) -> int:
        return self.totals.items if self.totals else len(self.items)

    @property
    def held_items(self) -> int:
        held = (item.decision != "allow" for item in self.items)
        return self.totals.held if self.totals else sum(held)

    @property
    def location(self) -> str:
        """As commands take it: a path, and then any item's name."""
        return path_text(self.path) + f"/{self.item}" * bool(self.item)

    @property
    def folders(self) -> Iterable[str]:
        """The names of the folders and inner containers that an item lies in, outermost first."""
        return accumulate(f"{self.item}".split("/")[:-1], "{}/{}".format)

    @property
    def own(self) -> "VideoResult":
        return self.without_items or self

    @property
    def parts(self) -> tuple["VideoResult", ...]:
        return self.own, *self.items

    @property
    def note(self) -> str | None:
        name = self.item or ("" if is_upload(self.path) else str(self.path))
        return extension_note(name, self.format)

    @property
    def id(self) -> str | None:
        """What the caller named an upload."""
        return upload_id(self.path)

    @property
    def voting_scores(self) -> list[float]:
        if self.totals:
            return list(self.totals.voting_scores)
        return [score for part in self.parts for score in voting(part.scores, part.votes)]

    @property
    def score(self) -> float | None:
        """The mean keyframe score."""
        scores = self.voting_scores
        return round(sum(scores) / len(scores), SCORE_DECIMALS) if scores else None

    @property
    def peak(self) -> float | None:
        """The highest score of a keyframe or a look."""
        return max(self.scores, default=None)

    @property
    def label(self) -> Label | None:
        """The paper's vote: the worst of its own and its items'."""
        if any(part.by_score == "block" for part in self.parts):
            return "flagged"
        is_positive = any(part.rule.is_positive(part.peak) for part in self.parts if part.scores)
        if is_positive or (self.scores and self.status in UNREAD):
            return "review"
        return "clean" if self.scores and self.status == "ok" else None  # a cover clears no song

    @property
    def standing(self) -> Standing:
        return standing_of(self.decision, self.reason)

    @property
    def is_banned(self) -> bool:
        return self.verdict == "explicit" or self.marked

    @property
    def is_finding(self) -> bool:
        """Whether it is held for what it shows, and not only for being unread."""
        return self.decision != "allow" and self.reason != "unread"

    @property
    def doubt(self) -> SecondOpinion | None:
        """The second opinion on which its decision rests, if it rests on one."""
        parts = (part for part in self.parts if part.reason == self.reason == "second_opinion")
        return next((part.second_opinion for part in parts), None)

    @property
    def is_listed(self) -> bool:
        """For an item. An inner archive or a song counts only by a ban or a list."""
        return self.status != "no_video" or self.is_banned or bool(self.list_verdict)

    def unjudged_decision(self) -> tuple[Decision, Reason]:
        """The decision table from its first line that is not about its own verdicts."""
        by_score = "review" if self.awaits_scan else self.by_score
        if self.list_verdict:
            return "block" if self.list_verdict == "explicit" else "allow", "list"
        if self.copy_share >= BLOCKING_COPY_SHARE:
            return "block", "copy"
        if by_score == "block":
            return "block", "score"
        if self.copy_share:
            return "review", "copy"
        if by_score == "review":
            return "review", "score"
        if self.second_opinion:
            return "review", "second_opinion"
        if self.status in UNREAD:
            return "review", "unread"
        return "allow", "no_video" if self.status == "no_video" else "score"

    def decide(self) -> "VideoResult":
        """Set the decision of a record that has no items, and return the record."""
        if self.is_banned:
            self.decision, self.reason = "block", "verdict"
        elif self.verdict == "safe" or (self.container_verdict == "safe" and not self.copy_share):
            self.decision, self.reason = "allow", "verdict"
        else:
            self.decision, self.reason = self.unjudged_decision()
        return self

    def unread(self, cause: str) -> "VideoResult":
        """The record of an item that could not be got out of its file whole."""
        return replace(self, status="partial" if self.scores else "failed", message=cause).decide()

    def holding(
        self, items: Sequence["VideoResult"], failure: str | None = None, unread_count: int = 0
    ) -> "VideoResult":
        """The record that stands for these items too. `failure` says why some may be missing.

        `unread_count` is for items that are only a sample.
        """
        own = self
        if failure:
            own = self.unread(f"{self.message}; {failure}" if self.status in UNREAD else failure)
        if not items:
            return own
        parts = own, *items
        file = replace(
            own,
            without_items=own,
            items=tuple(items),
            keyframes=[keyframe for part in parts for keyframe in part.keyframes],
            scores=array("d", chain.from_iterable(part.scores for part in parts)),
            positive_keyframes=sum(part.positive_keyframes for part in parts),
            shots=sum(part.shots for part in parts),
            fast=any(part.fast for part in parts),
        )
        unread = [item for item in items if item.status in UNREAD]
        if unread or own.status in UNREAD:
            causes = [f"{own.message}"] if own.status in UNREAD else []
            causes += [f"{item.item}: {item.message}" for item in unread[:1]]
            more = (unread_count or len(unread)) - 1
            causes += [f"{more:,} more not read in full"] if more > 0 else []
            file.status, file.message = "partial" if file.scores else "failed", "; ".join(causes)
        elif any(item.status == "ok" and not item.is_cover for item in items):
            file.status, file.message = "ok", None
        return file.decide_by_items()

    def decide_by_items(self) -> "VideoResult":
        """Set a container's decision, the gravest of its own and its items', and its verdict."""
        own, items = self.own, self.items
        self.decision, self.reason = min(
            {(part.decision, part.reason) for part in (own, *items)}, key=GRAVEST_FIRST.index
        )
        if self.decision == "allow" and (
            own.verdict or own.list_verdict or self.status == "no_video"
        ):
            self.reason = own.reason
        if any(part.verdict == "explicit" for part in self.parts):
            self.verdict = "explicit"
        else:
            self.verdict = own.verdict if self.decision == "allow" else None
        self.marked = any(part.marked for part in self.parts)
        uncleared = (item for item in items if item.verdict != "safe")
        closest = max((own, *uncleared), key=lambda part: part.copy_share)
        self.copy_of, self.copy_share = closest.copy_of, closest.copy_share
        return self


class Unexamined(NamedTuple):
    """An item in which nothing was found. `reason` is a key of SKIP_REASONS."""

    name: str
    size: int
    reason: str


def is_within(item: str | None, name: str) -> bool:
    """Whether an item has this name, or lies in a folder or an archive that has."""
    return f"{item}/".startswith(f"{name}/")


def positive_segments(keyframes: Sequence[Keyframe], threshold: float) -> list[Segment]:
    """Each run of consecutive positive keyframes and looks."""
    rule = Rule(threshold)
    runs = groupby(keyframes, lambda keyframe: (rule.is_positive(keyframe.score), keyframe.item))
    return [
        Segment(run[0].passage[0], run[-1].passage[1], max(one.score for one in run), run[0].item)
        for run in (list(members) for (positive, _), members in runs if positive)
    ]


@dataclass(frozen=True)
class ReadSettings:
    """The settings that decide what a scan takes from a file, whichever model scores it."""

    max_shot: float = DEFAULT_MAX_SHOT_S
    fast: bool = False
    thumbnails: bool = True
    looks: bool = True  # for all that a library stores, unless `max_shot` is 0
    hashes: bool = True  # of its frames, by which copies are found


class KeyframePosition(NamedTuple):
    """A Keyframe's first five fields."""

    shot: int
    start_s: float
    end_s: float
    frame: int | None
    time_s: float


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What a worker took from a file. `outputs` are arrays by key, with a row for each keyframe.

    Looks are among the `keyframes`, and have a zero byte in `votes`, which is empty without any.
    """

    status: Status
    message: str | None = None
    frames: int = 0
    duration_s: float | None = None
    fast: bool = False
    keyframes: Sequence[KeyframePosition] = ()
    votes: bytes = b""
    passage_starts: bytes = b""  # a double for each; empty if each passage is its keyframe's span
    thumbnails: Sequence[bytes] = ()  # JPEG
    outputs: Mapping[str, Any] = field(default_factory=dict)
    frame_hashes: bytes = b""
    format: str | None = None  # as in "JPEG picture"; None if it is in no known format
    holds_items: bool = False
    states_length: bool = False  # so that a file that has not all come would be unread

    @property
    def shots(self) -> int:
        return self.keyframes[-1].shot + 1 if self.keyframes else 0
