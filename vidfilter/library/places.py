"""Where content lies: at which paths, and as which items of containers."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vidfilter.errors import UnreadableError
from vidfilter.fs.elsewhere import is_url, upload_path
from vidfilter.fs.files import SizeAndDates, Stamp, size_and_dates
from vidfilter.fs.volumes import volume_of
from vidfilter.library.database import Database
from vidfilter.library.verdicts import BANNED
from vidfilter.results import READER_VERSION, Metadata
from vidfilter.text import printable, timestamp

UPLOADED = "path BETWEEN CAST('upload:' AS BLOB) AND CAST('upload;' AS BLOB)"


class Place(NamedTuple):
    path: str
    item: str | None


class StoredPath(NamedTuple):
    path: Path
    sha256: str | None
    stamp: Stamp | None
    volume: str | None


class Places(Database):
    def record_file(
        self, path: Path, stamp: Stamp | None, sha256: str | None, failure: str | None = None
    ) -> None:
        """Say what content a path holds, or why it could not be read."""
        row = {
            "path": os.fsencode(path),
            "stamp": stamp and str(stamp),
            "inode": stamp and str(stamp.inode),
            "sha256": sha256,
            "failure": failure and printable(failure),
            "volume": volume_of(path.parent),
            "now": timestamp(),
            **(
                SizeAndDates(stamp.size) if stamp and is_url(path) else size_and_dates(path)
            )._asdict(),
        }
        columns = "stamp, inode, sha256, failure, volume, size, modified_at, created_at"
        values = ":" + columns.replace(", ", ", :")
        with self.writing() as db:
            db.execute(
                """REPLACE INTO former_files SELECT path, sha256 FROM files
                WHERE path = :path AND sha256 != coalesce(:sha256, '')""",
                row,
            )
            db.execute(
                f"""INSERT INTO files (path, {columns}, arrived_at, state)
                VALUES (:path, {values}, :now, x'') ON CONFLICT (path) DO UPDATE SET
                    ({columns}) = ({values}), trashed_at = NULL,
                    metadata = iif(sha256 IS :sha256, metadata, NULL),
                    arrived_at = coalesce(iif(sha256 IS :sha256, arrived_at, NULL), :now)""",
                row,
            )
            db.execute("DELETE FROM skipped WHERE path = :path", row)
            self._touched.paths.add(os.fsencode(path))

    def restamp(self, path: Path, stamp: Stamp, sha256: str) -> None:
        """For a file that has been hashed again, and is the same."""
        self._write(
            "UPDATE files SET stamp = ?, inode = ?, volume = ? WHERE path = ? AND sha256 = ?",
            *(str(stamp), str(stamp.inode), volume_of(path.parent), os.fsencode(path), sha256),
        )

    def record_metadata(self, path: Path, metadata: Metadata) -> None:
        update = "UPDATE files SET metadata = ? WHERE path = ?"
        self._write(update, json.dumps(metadata), os.fsencode(path))

    def has_metadata(self, path: Path) -> bool:
        """Whether a scan has asked for it, even if there was none."""
        return bool(self._value("SELECT metadata FROM files WHERE path = ?", os.fsencode(path)))

    def record_upload(self, path: Path, sha256: str, size: int, failure: str | None) -> None:
        """Its age counts from the last time that it came."""
        self._write(
            """INSERT INTO files (path, sha256, size, failure, arrived_at, state)
            VALUES (?, ?, ?, ?4, ?5, x'')
            ON CONFLICT (path) DO UPDATE SET failure = ?4, arrived_at = ?5""",
            *(os.fsencode(path), sha256, size, failure and printable(failure), timestamp()),
        )
        self._touched.paths.add(os.fsencode(path))

    def has_uploads(self) -> bool:
        return bool(self._value(f"SELECT 1 FROM files WHERE {UPLOADED}"))

    def uploads_with_ids(self, ids: Iterable[str]) -> dict[str, list[Path]]:
        """By id, for those that any has. One pass over the uploads serves them all."""
        wanted, found = {upload_path("", id).name: id for id in ids if id}, dict[str, list[Path]]()
        with self.reading() as db:
            for (stored,) in (
                db.execute(f"SELECT path FROM files WHERE {UPLOADED}") if wanted else ()
            ):
                if id := wanted.get((path := os.fsdecode(stored)).rpartition(os.sep)[2]):
                    found.setdefault(id, []).append(Path(path))
        return found

    def drop_paths(self, paths: Iterable[Path]) -> None:
        """Remove paths. What is known of their content stays."""
        rows = [(os.fsencode(path),) for path in paths]
        with self.writing() as db:
            db.executemany(
                """REPLACE INTO former_files SELECT path, sha256 FROM files
                WHERE path = ? AND sha256 NOT NULL""",
                rows,
            )
            db.executemany("DELETE FROM files WHERE path = ?", rows)

    def record_trashed(self, path: Path) -> None:
        """Its record stays. It loses its stamp, so that a scan notices if it comes back."""
        update = "UPDATE files SET trashed_at = ?, stamp = NULL WHERE path = ?"
        self._write(update, timestamp(), os.fsencode(path))

    def trashed(self) -> dict[str, str]:
        """When each of these paths was moved to the trash."""
        with self.reading() as db:
            rows = db.execute("SELECT path, trashed_at FROM files WHERE trashed_at NOT NULL")
            return {os.fsdecode(path): time for path, time in rows}

    def unchanged_hash(self, path: Path, stamp: Stamp) -> str | None:
        """The hash of a file that has not changed since it was read."""
        query = "SELECT sha256 FROM files WHERE path = ? AND stamp = ? AND failure IS NULL"
        return None if stamp.is_unsure else self._value(query, os.fsencode(path), str(stamp))

    def is_unchanged(self, path: Path, listed: Stamp | None = None) -> bool:
        """Whether a file is as it was when it was read."""
        try:
            return bool(self.unchanged_hash(path, listed or Stamp.of(path)))
        except UnreadableError:
            return False

    def stored_path(self, path: str | Path) -> StoredPath | None:
        return next(self._paths("path = ?", os.fsencode(path)), None)

    def paths_with(self, sha256: str) -> list[StoredPath]:
        return list(self._paths("sha256 = ?", sha256))

    def paths_with_inode(self, inode: int) -> list[StoredPath]:
        """Some network file systems give every file the inode 0, which tells nothing."""
        return list(self._paths("inode = ?", str(inode))) if inode else []

    def unread_paths(self) -> list[StoredPath]:
        """The failed paths of which no reading is stored."""
        read = "SELECT 1 FROM readings WHERE sha256 = files.sha256"
        return list(self._paths(f"failure IS NOT NULL AND NOT EXISTS ({read})"))

    def _paths(self, condition: str, *values: object) -> Iterator[StoredPath]:
        with self.reading() as db:
            query = f"SELECT path, sha256, stamp, volume FROM files WHERE {condition}"
            for path, sha256, stamp, volume in db.execute(query, values):
                stamp = stamp and Stamp.parse(stamp)
                yield StoredPath(Path(os.fsdecode(path)), sha256, stamp, volume)

    def recorded_paths(self) -> Iterator[str]:
        """Each path that has a record, in order."""
        with self.reading() as db:
            for (path,) in db.execute("SELECT path FROM files ORDER BY path"):
                yield os.fsdecode(path)

    def former_paths(self) -> Iterator[tuple[str, str]]:
        """Paths at which some content once lay, with that content's hash."""
        with self.reading() as db:
            for path, sha256 in db.execute(
                """SELECT path, sha256 FROM former_files
                UNION ALL SELECT first_path, sha256 FROM readings
                UNION ALL SELECT path, sha256 FROM history WHERE path NOT NULL"""
            ):
                yield os.fsdecode(path), sha256

    def former_bans(self) -> list[tuple[str, str]]:
        """Paths that banned content has left, with that content's hash."""
        with self.reading() as db:
            rows = db.execute(f"SELECT path, sha256 FROM former_files WHERE sha256 IN ({BANNED})")
            return [(os.fsdecode(path), sha256) for path, sha256 in rows]

    def stale_bans(self) -> set[Path]:
        """The banned files that an earlier reader read."""
        query = f"""SELECT path FROM files JOIN readings USING (sha256)
            WHERE sha256 IN ({BANNED}) AND is_current AND reader_version < ?"""
        return {Path(os.fsdecode(path)) for path in self._column(query, READER_VERSION)}

    def places_of(self, sha256: str, most: int = -1) -> list[Place]:
        """The files that are this content, and then the items; those that failed last."""
        with self.reading() as db:
            query = """SELECT path, item FROM places WHERE sha256 = ?
                ORDER BY failure NOT NULL, item NOT NULL, path, item LIMIT ?"""
            rows = db.execute(query, (sha256, most))
            return [Place(os.fsdecode(path), item) for path, item in rows]

    def knows_size(self, size: int) -> bool:
        query = "SELECT 1 FROM files WHERE size = ?1 UNION ALL SELECT 1 FROM items WHERE size = ?1"
        return bool(self._value(query, size))

    def known_sizes(self) -> set[int]:
        """The size of every file that has a record. A stamp begins with it."""
        return set(self._column("SELECT CAST(stamp AS INTEGER) FROM files WHERE stamp NOT NULL"))

    def stored_size_and_dates(self, path: Path) -> SizeAndDates:
        """As they were when it was scanned. Library version 1 recorded none."""
        with self.reading() as db:
            query = "SELECT size, modified_at, created_at FROM files WHERE path = ?"
            return SizeAndDates(*db.execute(query, (os.fsencode(path),)).fetchone() or ())

    def recorded_among(self, paths: Sequence[str]) -> list[str]:
        query = f"SELECT path FROM files WHERE path IN ({', '.join('?' * len(paths))})"
        return list(map(os.fsdecode, self._column(query, *map(os.fsencode, paths))))

    def with_item_peaks(self, peaks: Mapping[str, float]) -> dict[str, float]:
        """The peaks, by hash, with each container's raised to those of its items."""
        raised = dict(peaks)
        with self.reading() as db:
            for container, item in db.execute("SELECT container, sha256 FROM items"):
                if item in peaks:
                    raised[container] = max(raised.get(container, 0.0), peaks[item])
        return raised

    def holders_of_bans(self) -> set[str]:
        query = "SELECT container FROM items WHERE decision = 'block' AND reason = 'verdict'"
        return set(self._column(query))

    def cleared_files(self) -> set[str]:
        """The content of files that are judged safe, whether whole or item by item."""
        query = "SELECT sha256 FROM files WHERE decision = 'allow' AND reason = 'verdict'"
        return set(self._column(query))
