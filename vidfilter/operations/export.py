"""Results as CSV and JSON Lines."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, Literal, TextIO

from vidfilter.fs.outputs import OutputKind, open_output
from vidfilter.library import Library
from vidfilter.library.lookup import all_results
from vidfilter.results import VideoResult, positive_segments
from vidfilter.text import printable

Kind = Literal["frames", "videos", "segments"]
Format = Literal["csv", "jsonl"]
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
}


def records(result: VideoResult, kind: Kind) -> Iterator[Record]:
    """A result's records, with values in the order of FIELDS."""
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
    else:
        for segment in positive_segments(result.keyframes, threshold):
            yield (path, *segment)


class RecordWriter:
    def __init__(self, stream: TextIO, fields: Sequence[str], format: Format) -> None:
        self._stream, self._fields = stream, fields
        self._csv = csv.writer(stream, lineterminator="\n") if format == "csv" else None
        if self._csv:
            self._csv.writerow(fields)

    def write(self, rows: Iterable[Record]) -> int:
        """Write records, and return their number."""
        rows = list(rows)
        for row in rows:
            if self._csv:
                self._csv.writerow(map(_cell, row))
            else:
                record = dict(zip(self._fields, row, strict=True))
                self._stream.write(json.dumps(record).replace("\x7f", "\\u007f") + "\n")
        return len(rows)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    return value


def write_records(
    results: Iterable[VideoResult],
    stream: TextIO,
    kind: Kind,
    format: Format,
    checkpoint: Callable[[], None] = lambda: None,
) -> int:
    writer, count = RecordWriter(stream, FIELDS[kind], format), 0
    for result in results:
        checkpoint()
        count += writer.write(records(result, kind))
    return count


def format_for(target: Path) -> Format:
    """The format that a file's name asks for."""
    return "jsonl" if target.suffix.lower() in (".jsonl", ".json", ".ndjson") else "csv"


def _is_export(stream: BinaryIO) -> bool:
    """Whether the first line names our fields. An earlier release wrote fewer of them."""
    line = stream.readline(1 << 20).decode("utf-8-sig", errors="replace").rstrip()
    try:
        names = tuple(json.loads(line) if line.startswith("{") else line.split(","))
    except (ValueError, RecursionError):
        return False
    return any(names == fields[: max(len(names), 4)] for fields in FIELDS.values())


def export_to_file(
    library: Library,
    target: Path,
    kind: Kind,
    format: Format | None = None,
    *,
    checkpoint: Callable[[], None] = lambda: None,
) -> int:
    """Export the whole library, and return the number of records."""
    with (
        open_output(target, OutputKind("an export", _is_export)) as binary,
        closing(all_results(library)) as results,
    ):
        stream = io.TextIOWrapper(binary, encoding="utf-8", newline="")
        count = write_records(results, stream, kind, format or format_for(target), checkpoint)
        stream.detach()
    return count
