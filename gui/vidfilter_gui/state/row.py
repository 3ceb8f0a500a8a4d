"""What the window asks of a record."""

from typing import NamedTuple

from vidfilter.results import VideoResult

SHORTEST_SPAN_S = 0.5  # anything shorter is shown without times


class Thumbnail(NamedTuple):
    """Names a stored keyframe. `reading` tells it from one that a rescan has put in its place."""

    sha256: str
    keyframe: int
    reading: int | None = None


def is_moving(row: VideoResult) -> bool:
    """A still picture is given the length of one frame."""
    return (row.duration_s or 0) >= SHORTEST_SPAN_S


def awaits_verdict(row: VideoResult) -> bool:
    """A file without a hash cannot have one. A safe container may still hold a finding."""
    return bool(row.sha256) and row.reason != "verdict" and (row.is_finding or not row.own.verdict)


def most_suspicious(row: VideoResult) -> int:
    """An index into `scores`. An item's verdict, or its being a copy, outranks its scores."""
    weights = {"explicit": 2, None: 0, "safe": -2}
    ranked = [
        (weights[part.verdict] + part.copy_share if part.item else 0, score)
        for part in row.parts
        for score in part.scores
    ]
    return ranked.index(max(ranked)) if ranked else 0


def thumbnail_of(row: VideoResult, index: int) -> Thumbnail | None:
    """Where the keyframe behind one of `scores` is stored."""
    for part in row.parts:
        if index < len(part.scores):
            return Thumbnail(part.sha256 or "", index, part.reading)
        index -= len(part.scores)
    return None


def index_of(row: VideoResult, sha256: str | None, keyframe: int) -> int | None:
    """The reverse of `thumbnail_of`."""
    before = 0
    for part in row.parts:
        if part.sha256 == sha256 and keyframe < len(part.scores):
            return before + keyframe
        before += len(part.scores)
    return None
