"""The records of each kind of export."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Literal

from vidfilter.checkpoint import checkpoint
from vidfilter.library import Library
from vidfilter.library.verdicts import HistoryEntry
from vidfilter.operations.copies import all_copies
from vidfilter.operations.record_filter import RecordFilter
from vidfilter.results import ITEM_FIELDS, RECORD_FIELDS, VideoResult, positive_segments

Kind = Literal["frames", "videos", "segments", "items", "skipped", "copies", "history"]
Record = tuple[object, ...]

_SPAN = ("shot", "start_s", "end_s", "frame", "time_s", "score")
FIELDS: dict[Kind, tuple[str, ...]] = {
    "videos": RECORD_FIELDS,
    "frames": ("path", *_SPAN, "positive", "model", "verdict", "item", "votes"),
    "segments": ("path", "start_s", "end_s", "peak", "item"),
    "items": ITEM_FIELDS,
    "skipped": ("path", "size", "reason", "item"),
    "copies": (
        *("path", "other_path", "start_s", "end_s", "other_start_s", "other_end_s"),
        *("coverage", "other_coverage", "item", "other_item"),
    ),
    "history": ("time", "by", "path", "sha256", "time_s", "verdict", "previous", "note"),
}
# Those of `filter --scores`.
SCORE_FIELDS = ("shard", "key", "sha256", "score", "peak", "decision", "reason", "item", "message")


def video_record(file: VideoResult) -> Record:
    return tuple(file.to_dict().values())


def _part_records(
    library: Library, file: VideoResult, part: VideoResult, kind: Kind
) -> Iterator[Record]:
    """The frames, segments or item record of one picture or video, in the order of FIELDS."""
    path = file.shown_path
    if kind == "items":
        if part.item:
            yield tuple(part.to_dict().values())
    elif kind == "frames":
        for keyframe in library.with_keyframes(part).keyframes:
            span = (getattr(keyframe, field) for field in _SPAN)
            verdict = keyframe.verdict or part.verdict or part.container_verdict
            positive = part.rule.is_positive(keyframe.score)
            yield (path, *span, positive, part.model, verdict, part.item, keyframe.votes)
    else:
        for segment in positive_segments(
            library.with_keyframes(part).keyframes, part.rule.threshold
        ):
            yield (path, *segment)


def library_records(
    library: Library, kind: Kind, only: RecordFilter
) -> Generator[Record, None, None]:
    """The records of a kind that pass the filter, one at a time."""
    if kind in _LISTS:
        shown = library.exhibit_paths().shown
        with closing(_LISTS[kind](library, only)) as entries:
            for entry in entries:
                checkpoint()
                values = ((name.endswith("path"), getattr(entry, name)) for name in FIELDS[kind])
                yield tuple(shown(one) if is_path and one else one for is_path, one in values)
        return
    with closing(only.files()) as files:
        for file in files:
            checkpoint()
            if kind != "videos":
                for part in only.parts(file):
                    yield from _part_records(library, file, part, kind)
            elif only.has_result(file) and only.is_recent(file.changed_at):
                yield video_record(file)


def _skipped(library: Library, only: RecordFilter) -> Generator[object, None, None]:
    for file in () if only.decisions or only.verdict else library.all_skipped():
        if only.is_recent(file.seen_at) and only.covers(file.path, file.item):
            yield file


def _copies(library: Library, only: RecordFilter) -> Generator[object, None, None]:
    """A pair passes if either of its two does."""
    with library.reading():
        files = () if only.is_empty else only.files()
        passing = {(str(file.path), part.item) for file in files for part in only.parts(file)}
        for copy in all_copies(library):
            places = (copy.path, copy.item), (copy.other_path, copy.other_item)
            if only.is_empty or not passing.isdisjoint(places):
                yield copy


def _history(library: Library, only: RecordFilter) -> Generator[object, None, None]:
    """An entry lies where it was made, and wherever its content is now."""

    def passes(entry: HistoryEntry) -> bool:
        if only.verdict and only.verdict != (entry.verdict or "none"):
            return False
        if only.verdict and entry != library.entry_in_force(entry.sha256, entry.time_s):
            return False
        if only.decisions and library.record_of(entry.sha256).decision not in only.decisions:
            return False
        if not only.under.given or (entry.path and only.covers(entry.path)):
            return True
        return any(only.covers(*place) for place in library.places_of(entry.sha256))

    for entry in library.all_history():
        if only.is_recent(entry.time) and passes(entry):
            yield entry


_LISTS = {"skipped": _skipped, "copies": _copies, "history": _history}
