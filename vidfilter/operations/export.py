"""Results as CSV and JSON Lines."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, Literal, TextIO

from vidfilter.fs.outputs import OutputKind, open_output
from vidfilter.library import Library
from vidfilter.operations.export_records import FIELDS, Kind, Record, library_records
from vidfilter.operations.record_filter import RecordFilter
from vidfilter.text import printable

Format = Literal["csv", "jsonl"]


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
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    return value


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
        return RecordWriter(stream, FIELDS[kind], format).write(rows)


def export_to_file(
    library: Library,
    target: Path,
    kind: Kind,
    format: Format | None = None,
    *,
    only: RecordFilter | None = None,
) -> int:
    """As `export_to_stream`. The file appears only when it is complete."""
    format = format or format_for(target)
    with open_output(target, OutputKind("an export", _is_export)) as binary:
        stream = io.TextIOWrapper(binary, encoding="utf-8", newline="")
        count = export_to_stream(library, stream, kind, format, only=only)
        stream.detach()
    return count
