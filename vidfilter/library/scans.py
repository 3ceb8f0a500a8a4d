"""The record of each scan, and of each file's size and dates."""

import json
import os
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from vidfilter.fs.files import SizeAndDates
from vidfilter.library.database import Library
from vidfilter.text import timestamp


class Scan(NamedTuple):
    """`options` go by the names of the command's options. `ended_at` is None if it was stopped."""

    started_at: str
    ended_at: str | None
    roots: list[Path]
    options: dict[str, Any]
    model: str
    fingerprint: str
    version: str


def begin_scan(
    library: Library,
    roots: Iterable[Path],
    options: Mapping[str, Any],
    model: str,
    fingerprint: str,
) -> int:
    row = (timestamp(), json.dumps(options), model, fingerprint, version("vidfilter"))
    with library.writing() as db:
        insert = "INSERT INTO scans VALUES (NULL, ?, NULL, ?, ?, ?, ?) RETURNING id"
        (scan,) = db.execute(insert, row).fetchone()
        rows = [(scan, os.fsencode(root)) for root in roots]
        db.executemany("INSERT OR IGNORE INTO scan_roots VALUES (?, ?)", rows)
    return int(scan)


def end_scan(library: Library, scan: int) -> None:
    with library.writing() as db:
        db.execute("UPDATE scans SET ended_at = ? WHERE id = ?", (timestamp(), scan))


def all_scans(library: Library) -> list[Scan]:
    """The earliest first. Library version 1 recorded none."""
    with library.reading() as db:
        roots: dict[int, list[Path]] = {}
        for scan, path in db.execute("SELECT scan, path FROM scan_roots"):
            roots.setdefault(scan, []).append(Path(os.fsdecode(path)))
        return [
            Scan(started_at, ended_at, roots.get(scan, []), json.loads(options), *rest)
            for scan, started_at, ended_at, options, *rest in db.execute(
                "SELECT * FROM scans ORDER BY id"
            )
        ]


def stored_size_and_dates(library: Library, path: Path) -> SizeAndDates:
    """As they were when it was scanned. Library version 1 recorded none."""
    with library.reading() as db:
        query = "SELECT size, modified_at, created_at FROM files WHERE path = ?"
        return SizeAndDates(*db.execute(query, (os.fsencode(path),)).fetchone() or ())
