"""Results as CSV, JSON Lines and Parquet."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, Literal, TextIO

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.arrow import as_one_value, require_pyarrow, write_parquet
from vidfilter.fs.buckets import new_object
from vidfilter.fs.elsewhere import is_url, path_text
from vidfilter.fs.outputs import OutputKind, check_output, open_output
from vidfilter.fs.walk import FoundFile
from vidfilter.library import Library
from vidfilter.media.source import locator_of
from vidfilter.operations.export_records import FIELDS, SCORE_FIELDS, Kind, Record, library_records
from vidfilter.operations.record_filter import RecordFilter
from vidfilter.text import printable

Format = Literal["csv", "jsonl", "parquet"]
_FORMATS: dict[str, Format] = dict.fromkeys((".jsonl", ".json", ".ndjson"), "jsonl")
_FORMATS |= dict.fromkeys((".parquet", ".pq"), "parquet")
# Those of the fields that are not text, so that a column has its type even if it has no value.
_TYPES = {
    "int64": "frames shots keyframes positive_keyframes items size shot frame",
    "float64": """score peak duration_s start_s end_s time_s other_start_s other_end_s coverage
        other_coverage""",
    "bool": "fast positive votes deleted",
}
_TYPE_OF = {name: kind for kind, names in _TYPES.items() for name in names.split()}


class RecordWriter:
    def __init__(self, stream: TextIO, fields: Sequence[str], format: Format) -> None:
        self._stream, self._fields = stream, fields
        self._csv = csv.writer(stream, lineterminator="\n") if format == "csv" else None
        if self._csv:
            self._csv.writerow(fields)

    def write(self, rows: Iterable[Record]) -> int:
        """Write records, and return their number."""
        count = 0
        for row in rows:
            count += 1
            if self._csv:
                self._csv.writerow(map(_cell, row))
            else:
                record = dict(zip(self._fields, row, strict=True))
                self._stream.write(json.dumps(record).replace("\x7f", "\\u007f") + "\n")
        return count


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value := as_one_value(value), str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    return value


def format_for(target: Path) -> Format:
    """The format that a file's name asks for."""
    return _FORMATS.get(target.suffix.lower(), "csv")


def write_records(
    stream: BinaryIO, fields: Sequence[str], rows: Iterable[Record], format: Format
) -> int:
    """Returns their number."""
    if format == "parquet":
        return write_parquet(
            stream, {one: _TYPE_OF.get(one, "string") for one in fields}, iter(rows)
        )
    text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
    try:
        return RecordWriter(text, fields, format).write(rows)
    finally:
        text.detach()


def _is_export(stream: BinaryIO) -> bool:
    """Whether it begins with the names of our fields. An earlier release wrote fewer of them."""
    line = stream.readline(1 << 20).decode("utf-8-sig", errors="replace").rstrip()
    try:
        if line.startswith("PAR1"):
            names = tuple(require_pyarrow().parquet.read_schema(stream).names)
        else:
            names = tuple(json.loads(line) if line.startswith("{") else line.split(","))
    except (ValueError, RecursionError, OSError):
        return False
    return any(names == fields[: max(len(names), 4)] for fields in (*FIELDS.values(), SCORE_FIELDS))


_EXPORT = OutputKind("an export", _is_export)


def check_records_file(target: Path) -> None:
    """Raise if `write_records_file` would. Call it before long work."""
    if format_for(target) == "parquet":
        require_pyarrow()
    if not is_url(target):
        return check_output(target, _EXPORT)
    try:
        found = FoundFile.at(target)
    except UnreadableError:
        return
    with locator_of(*found).open() as source:
        if source.size and not _is_export(source.file()):
            raise VidfilterError(f"will not replace {path_text(target)}, which is not an export")


def write_records_file(
    target: Path, fields: Sequence[str], rows: Iterable[Record], format: Format | None = None
) -> int:
    """As `write_records`. The file appears only when it is complete."""
    with new_object(target) if is_url(target) else open_output(target, _EXPORT) as stream:
        return write_records(stream, fields, rows, format or format_for(target))


def export_to_stream(
    library: Library,
    stream: TextIO,
    kind: Kind,
    format: Format,
    *,
    only: RecordFilter | None = None,
) -> int:
    """Export the whole library, or `only` a part, and return the number of records."""
    with closing(library_records(library, kind, only or RecordFilter(library))) as rows:
        if format == "parquet":
            return write_records(stream.buffer, FIELDS[kind], rows, format)
        return RecordWriter(stream, FIELDS[kind], format).write(rows)


def export_to_file(
    library: Library,
    target: Path,
    kind: Kind,
    format: Format | None = None,
    *,
    only: RecordFilter | None = None,
) -> int:
    with closing(library_records(library, kind, only or RecordFilter(library))) as rows:
        return write_records_file(target, FIELDS[kind], rows, format)
