"""The record of each scan, the files that scans did not examine, and the spot check."""

import json
import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from vidfilter.fs.extensions import FOUND_NOTHING, SKIP_REASONS
from vidfilter.fs.volumes import is_deleted
from vidfilter.fs.walk import OtherFile
from vidfilter.library.database import Database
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
    watched_until: str | None


class Skipped(NamedTuple):
    """`key` is one of SKIP_REASONS, and `seen_at` is when a scan first left it for that reason."""

    path: str
    size: int | None
    key: str
    seen_at: str
    item: str | None = None

    @property
    def reason(self) -> str:
        return SKIP_REASONS.get(self.key, self.key)


class Scans(Database):
    def begin_scan(
        self, roots: Iterable[Path], options: Mapping[str, Any], model: str, fingerprint: str
    ) -> int:
        row = (timestamp(), json.dumps(options), model, fingerprint, version("vidfilter"))
        with self.writing() as db:
            insert = "INSERT INTO scans VALUES (NULL, ?, NULL, ?, ?, ?, ?, NULL) RETURNING id"
            (scan,) = db.execute(insert, row).fetchone()
            rows = [(scan, os.fsencode(root)) for root in roots]
            db.executemany("INSERT OR IGNORE INTO scan_roots VALUES (?, ?)", rows)
        return int(scan)

    def end_scan(self, scan: int) -> None:
        self._write("UPDATE scans SET ended_at = ? WHERE id = ?", timestamp(), scan)

    def set_watched_until(self, scan: int, changed_at: str) -> None:
        self._write("UPDATE scans SET watched_until = ? WHERE id = ?", changed_at, scan)

    def all_scans(self) -> list[Scan]:
        """The earliest first. Library version 1 recorded none."""
        with self.reading() as db:
            roots: dict[int, list[Path]] = {}
            for scan, path in db.execute("SELECT scan, path FROM scan_roots"):
                roots.setdefault(scan, []).append(Path(os.fsdecode(path)))
            return [
                Scan(started_at, ended_at, roots.get(scan, []), json.loads(options), *rest)
                for scan, started_at, ended_at, options, *rest in db.execute(
                    "SELECT * FROM scans ORDER BY id"
                )
            ]

    def record_skipped(self, files: Iterable[OtherFile]) -> None:
        """Add files, except those that an earlier scan read."""
        now = timestamp()
        with self.writing() as db:
            db.executemany(
                """INSERT INTO skipped SELECT ?1, ?2, ?3, ?5, ?4
                WHERE NOT EXISTS (SELECT 1 FROM files WHERE path = ?1)
                ON CONFLICT (path) DO UPDATE SET size = ?2, reason = ?3, stamp = ?4,
                    seen_at = iif(size IS ?2 AND reason = ?3, seen_at, ?5)""",
                ((os.fsencode(file.path), *file[1:], now) for file in files),
            )

    def looked_at(self, paths: Sequence[str]) -> dict[str, OtherFile]:
        """Those in which a scan has looked, and found nothing."""
        query = f"""SELECT path, size, reason, stamp FROM skipped WHERE stamp NOT NULL
            AND reason IN {FOUND_NOTHING} AND path IN ({", ".join("?" * len(paths))})"""
        with self.reading() as db:
            rows = db.execute(query, list(map(os.fsencode, paths)))
            files = (OtherFile(os.fsdecode(path), *rest) for path, *rest in rows)
            return {file.path: file for file in files}

    def drop_deleted_skipped(self, root: Path) -> None:
        """Remove the files under a folder that are no longer there."""
        prefix = os.fsencode(root / "_")[:-1]
        with self.reading() as db:
            rows = db.execute(
                "SELECT path FROM skipped WHERE path > ? AND path < ?",
                (prefix, prefix[:-1] + bytes([prefix[-1] + 1])),
            )
            absent = [path for (path,) in rows if not os.path.lexists(path)]
        deleted = [(path,) for path in absent if is_deleted(Path(os.fsdecode(path)), None)]
        with self.writing() as db:
            db.executemany("DELETE FROM skipped WHERE path = ?", deleted)

    def all_skipped(self) -> Generator[Skipped, None, None]:
        """Files and then items, in order of path, one at a time, since there may be millions."""
        files = "SELECT path, size, reason, seen_at FROM skipped ORDER BY path"
        items = """SELECT path, held.size, held.reason, coalesce(arrived_at, ''), name FROM files
            CROSS JOIN skipped_items AS held ON container = sha256 ORDER BY path, name"""
        with self.reading() as db:
            for path, *rest in (row for query in (files, items) for row in db.execute(query)):
                yield Skipped(os.fsdecode(path), *rest)

    def spot_check_population(self) -> set[str]:
        """The hashes that the sample is drawn from."""
        return set(self._column("SELECT sha256 FROM spot_check"))

    def spot_check_sample(self) -> list[str]:
        """Hashes, in the order in which they were drawn."""
        return self._column("SELECT sha256 FROM spot_check WHERE position ORDER BY position")

    def begin_spot_check(self, hashes: Iterable[str]) -> None:
        """Replace the spot check by one of this content, with nothing drawn yet."""
        with self.writing() as db:
            db.execute("DELETE FROM spot_check")
            db.executemany("INSERT INTO spot_check VALUES (?, NULL)", zip(hashes))

    def add_to_spot_check(self, hashes: Iterable[str]) -> None:
        with self.writing() as db:
            drawn = enumerate(
                hashes, (self._value("SELECT max(position) FROM spot_check") or 0) + 1
            )
            db.executemany("UPDATE spot_check SET position = ? WHERE sha256 = ?", drawn)
