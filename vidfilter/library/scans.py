"""The record of each scan, the files that scans did not examine, and the spot check."""

import json
import os
from collections.abc import Generator, Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from vidfilter.fs.extensions import SKIP_REASONS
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
                """INSERT INTO skipped SELECT ?1, ?2, ?3, ?4
                WHERE NOT EXISTS (SELECT 1 FROM files WHERE path = ?1)
                ON CONFLICT (path) DO UPDATE SET size = ?2, reason = ?3, seen_at = ?4
                WHERE size IS NOT ?2 OR reason != ?3""",
                ((os.fsencode(path), size, reason, now) for path, size, reason in files),
            )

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
        """In order of path, one at a time, since there may be millions."""
        with self.reading() as db:
            for path, *rest in db.execute("SELECT * FROM skipped ORDER BY path"):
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
