"""The records of each kind of export."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Literal

from vidfilter.library import Library
from vidfilter.library.erasing import paths_holding
from vidfilter.library.history import Entry, all_history
from vidfilter.library.lookup import result_of, summaries
from vidfilter.library.skipped import all_skipped
from vidfilter.operations.copies import all_copies
from vidfilter.operations.record_filter import RecordFilter
from vidfilter.results import VideoResult, positive_segments

Kind = Literal["frames", "videos", "segments", "items", "skipped", "copies", "history"]
Record = tuple[object, ...]

_SPAN = ("shot", "start_s", "end_s", "frame", "time_s", "score")
FIELDS: dict[Kind, tuple[str, ...]] = {
    "videos": (
        *("path", "sha256", "status", "label", "score", "peak", "frames", "shots", "keyframes"),
        *("positive_keyframes", "duration_s", "model", "fast", "verdict", "message"),
        *("decision", "reason", "copy_of", "items", "changed_at", "note"),
    ),
    "frames": ("path", *_SPAN, "positive", "model", "verdict", "item"),
    "segments": ("path", "start_s", "end_s", "peak", "item"),
    "items": ("path", "item", "sha256", "status", "label", "score", "peak", "message"),
    "skipped": ("path", "size", "reason"),
    "copies": (
        *("path", "other_path", "start_s", "end_s", "other_start_s", "other_end_s"),
        *("coverage", "other_coverage", "item", "other_item"),
    ),
    "history": Entry._fields,
}


def records(result: VideoResult, kind: Kind) -> Iterator[Record]:
    """A result's videos, frames, items or segments, with values in the order of FIELDS."""
    path, threshold = str(result.path), result.rule.threshold
    if kind == "videos":
        special = {"path": path, "keyframes": len(result.keyframes), "items": len(result.items)}
        yield tuple(special[f] if f in special else getattr(result, f) for f in FIELDS[kind])
    elif kind == "frames":
        for part in (result, *result.items):
            for keyframe in part.own_keyframes:
                span = (getattr(keyframe, field) for field in _SPAN)
                verdict = keyframe.verdict or part.own_verdict or result.own_verdict
                positive = part.rule.is_positive(keyframe.score)
                yield (path, *span, positive, part.model, verdict, keyframe.item)
    elif kind == "items":
        for item in result.items:
            yield (path, *(getattr(item, field) for field in FIELDS[kind][1:]))
    else:
        for segment in positive_segments(result.keyframes, threshold):
            yield (path, *segment)


def library_records(
    library: Library, kind: Kind, only: RecordFilter, checkpoint: Callable[[], None]
) -> Generator[Record, None, None]:
    """The records of a kind that pass the filter, one at a time."""
    if kind in _LISTS:
        values = attrgetter(*FIELDS[kind])
        with closing(_LISTS[kind](library, only)) as entries:
            for entry in entries:
                checkpoint()
                yield tuple(str(one) if isinstance(one, Path) else one for one in values(entry))
        return
    with library.reading(), closing(only.summaries(library)) as files:
        for file in files:
            checkpoint()
            if kind != "items" or file.items:
                yield from records(result_of(library, file), kind)


def _skipped(library: Library, only: RecordFilter) -> Generator[object, None, None]:
    for file in () if only.decisions else all_skipped(library):
        if only.is_recent(file.seen_at) and only.covers(file.path):
            yield file


def _copies(library: Library, only: RecordFilter) -> Generator[object, None, None]:
    """A pair passes if either of its files does."""

    @lru_cache(4096)
    def passes(path: str) -> bool:
        return only.covers(path) and any(map(only.accepts, summaries(library, [Path(path)])))

    for copy in all_copies(library):
        if only.is_empty or passes(str(copy.path)) or passes(str(copy.other_path)):
            yield copy


def _history(library: Library, only: RecordFilter) -> Generator[object, None, None]:
    """An entry lies where it was made, and wherever its content is now."""

    @lru_cache(4096)
    def has_decision(path: Path) -> bool:
        return any(map(only.has_decision, summaries(library, [path])))

    def passes(entry: Entry) -> bool:
        was_there = entry.path is not None and only.covers(entry.path)
        if not only.decisions and (was_there or not only.under.given):
            return True
        holders = paths_holding(library, entry.sha256)
        return any(has_decision(path) for path in holders if was_there or only.covers(str(path)))

    for entry in all_history(library):
        if only.is_recent(entry.time) and passes(entry):
            yield entry


_LISTS = {"skipped": _skipped, "copies": _copies, "history": _history}
