"""Reading a list of hashes, as people and other tools save one, into the library."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.arrow import require_pyarrow
from vidfilter.fs.files import cause_of, open_regular
from vidfilter.fs.hashes import Hasher
from vidfilter.library import HashList, Library
from vidfilter.library.lists import nsrl_hashes
from vidfilter.rules import Verdict
from vidfilter.text import counted, printable

_KINDS = {64: "SHA-256", 40: "SHA-1", 32: "MD5"}
_DIGITS = r"[0-9a-fA-F]{32}(?:[0-9a-fA-F]{8}(?:[0-9a-fA-F]{24})?)?"
# By itself, and not as a part of a file's name. md5sum puts a backslash before an odd line.
_HASH = re.compile(rf"(?:^\\|(?<![\w./\\(-])(?:0x)?)({_DIGITS})(?![\w./\\)-])")
_HEADING = re.compile(
    r"(?:file|hash)*(sha256|sha1|md5|hash|checksum)(?:hash|sum|value|digest|hex)*"
)
_BEST_FIRST = ("sha256", "sha1", "md5", "hash", "checksum")
_MOST_LINE_CHARACTERS = 1 << 17
_OF_EMPTY_FILE = set(Hasher().hashes())


@dataclass
class Added:
    """`kinds` counts the hashes that were read, by their names."""

    stored: HashList | None = None
    kinds: Counter[str] = field(default_factory=Counter)
    without_hash: int = 0  # rows
    judged_otherwise: int = 0
    lacking: int = 0  # records that a scan has yet to give such a hash

    def notes(self) -> Iterator[str]:
        if one := self.stored:
            hashes = f"{one.size:,} {' and '.join(self.kinds)} of {one.verdict} files"
            yield f"Added {one.name}: {hashes}. It matches {one.matches:,} of those scanned."
        if self.without_hash:
            yield f"Left out: {counted(self.without_hash, 'row')} with no valid hash."
        if self.judged_otherwise:
            yield f"Left out: {counted(self.judged_otherwise, 'row')} with the opposite verdict."
        if self.lacking:
            yield (
                f"No MD5 or SHA-1 is stored for {counted(self.lacking, 'older record')}, so the"
                " list cannot apply there until the next scan has hashed them."
            )


def add_list(library: Library, path: Path, verdict: Verdict, name: str | None = None) -> Added:
    """Of the hashes in a table's row, the strongest counts."""
    name, added = printable((path.stem if name is None else name).strip()), Added()
    if not name:
        raise VidfilterError("the list's name is empty")

    def hashes() -> Iterator[bytes]:
        for number, (values, said) in enumerate(_rows(path)):
            if number % 10_000 == 0:
                checkpoint()
            added.without_hash += not values
            added.judged_otherwise += (is_opposed := said in {"explicit", "safe"} - {verdict})
            for value in () if is_opposed else values:
                if value.lower() not in _OF_EMPTY_FILE:
                    added.kinds[_KINDS[len(value)]] += 1
                    yield bytes.fromhex(value)
        if not added.kinds:
            other = f" that is not judged otherwise than {verdict}" * bool(added.judged_otherwise)
            raise VidfilterError(f"{path} holds no MD5, SHA-1 or SHA-256 in hexadecimal{other}")

    try:
        library.add_list(name, verdict, hashes())
    except (UnreadableError, OSError, csv.Error) as error:
        raise VidfilterError(f"{path}: {cause_of(error)}") from error
    added.stored = next(one for one in library.hash_lists() if one.name == name)
    added.lacking = library.count_lacking_hashes() if set(added.kinds) != {"SHA-256"} else 0
    return added


# The hashes of a row, and any verdict that one of our exports gives it.
_Row = tuple[list[str], object]


def _rows(path: Path) -> Iterator[_Row]:
    with open_regular(path) as file:
        start = file.read(16)
    if start == b"SQLite format 3\0":
        return ((_HASH.findall(value), None) for value in nsrl_hashes(path))
    if start.startswith(b"PK\x03\x04"):
        raise VidfilterError(f"{path} is a workbook or an archive; save or unpack the list as text")
    return _parquet_rows(path) if start.startswith(b"PAR1") else _text_rows(_lines(path))


def _parquet_rows(path: Path) -> Iterator[_Row]:
    from vidfilter.media.containers.item import as_damage

    with as_damage(), require_pyarrow().parquet.ParquetFile(path) as file:
        columns = _columns(file.schema_arrow.names)
        for batch in file.iter_batches():
            yield from (_from_record(record, columns) for record in batch.to_pylist())


def _lines(path: Path) -> Iterator[str]:
    """Hashes are ASCII, so UTF-16 is read by dropping its zeros."""
    with path.open(encoding="utf-8-sig", errors="ignore") as file:
        while line := file.readline(_MOST_LINE_CHARACTERS):
            if len(line) == _MOST_LINE_CHARACTERS:
                raise VidfilterError(f"{path} has a line that is too long; give one hash a line")
            if (line := line.replace("\0", "").strip(" \r\n")).strip('\t,;" '):
                yield line


def _text_rows(lines: Iterator[str]) -> Iterator[_Row]:
    """The last line before the first hash that names a kind of hash is a table's header."""
    header: tuple[str, list[str]] | None = None
    for line in lines:
        if _HASH.search(line):
            break
        for separator in ",;\t|":
            names = next(csv.reader([line], delimiter=separator))
            if names[1:] and _columns(names):
                header = separator, names
    else:
        return
    lines = (one for one in chain([line], lines) if one[0] != "#" or (_HASH.search(one) and header))
    if header and header[0] in line:
        separator, names = header
        columns, keys = _columns(names), [name.strip().lower() for name in names]
        columns = [name.strip().lower() for name in columns]
        for cells in csv.reader(lines, delimiter=separator):
            yield _from_record(dict(zip(keys, cells, strict=False)), columns)
    else:
        yield from map(_from_line, lines)


def _columns(names: Iterable[str]) -> list[str]:
    """Those that hold a file's own hash, the strongest first."""
    kinds = {name: _HEADING.fullmatch(re.sub(r"[\W_]", "", name.lower())) for name in names}
    ranks = {name: _BEST_FIRST.index(kind[1]) for name, kind in kinds.items() if kind}
    return sorted(ranks, key=ranks.__getitem__)


def _from_record(record: Mapping[str, Any], columns: Iterable[str]) -> _Row:
    found = (_HASH.search(str(record.get(column))) for column in columns)
    return next(([one[1]] for one in found if one), []), str(record.get("verdict"))


def _from_line(line: str) -> _Row:
    if line.startswith("{"):
        with suppress(ValueError, RecursionError):
            if columns := _columns(record := json.loads(line)):
                return _from_record(record, columns)
    return _HASH.findall(line), None
