"""Removing paths and content for good, but for the hashes of what is banned."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from vidfilter.checkpoint import checkpoint
from vidfilter.library.copies import Copies
from vidfilter.library.places import UPLOADED
from vidfilter.library.verdicts import JUDGED

_ALWAYS = ("containers", "former_files", "readings", "held_out_peaks", "spot_check")
_UNLESS_BANNED = ("verdicts", "keyframe_verdicts", "history", "digests")
_JUDGED = f"EXISTS (SELECT 1 FROM ({JUDGED}) WHERE sha256 = {{}})"
# Forgotten bans that have since been lifted. Their hashes were kept for `undo` alone.
_LIFTED = f"""SELECT sha256 FROM hashed WHERE starts NOT NULL
    AND sha256 NOT IN (SELECT sha256 FROM readings) AND NOT {_JUDGED.format("hashed.sha256")}"""
_EXPIRED = f"""arrived_at < ?1 AND path NOT IN (SELECT quarantined FROM moves) AND NOT EXISTS (
    SELECT 1 FROM (SELECT files.sha256 UNION ALL
        SELECT sha256 FROM items WHERE container = files.sha256) AS part
    WHERE {_JUDGED.format("part.sha256")} OR decision = 'review' AND EXISTS (
        SELECT 1 FROM readings WHERE sha256 = part.sha256 AND shots))"""


class Erasing(Copies):
    def items_in(self, sha256: str | None) -> set[str]:
        """The content of all that some content holds, however deeply."""
        query = """WITH RECURSIVE held (sha256) AS (
            SELECT ?1 UNION SELECT items.sha256 FROM held JOIN items ON container = held.sha256)
            SELECT sha256 FROM held WHERE sha256 != ?1"""
        return set(self._column(query, sha256))

    def erase(self, paths: Mapping[str | None, Collection[str]]) -> dict[str, str]:
        """Remove these paths of each content, and the content too unless something else holds it.

        Returns a path of such a holder for all that stays. Bytes linger until `compact`.
        """
        rows = [(os.fsencode(path), sha256) for sha256, its in paths.items() for path in its]
        contents = [sha256 for sha256 in paths if sha256 is not None]
        with self.writing() as db:
            for table in ("files", "former_files"):
                db.executemany(f"DELETE FROM {table} WHERE path = ? AND sha256 IS ?", rows)
            holders, has_history = self._holders(contents), False
            contents += self._column(_LIFTED)
            moved = [(os.fsencode(holders[row[1]]), *row) for row in rows if row[1] in holders]
            for table, column in (("readings", "first_path"), ("history", "path")):
                update = f"UPDATE {table} SET {column} = ? WHERE {column} = ? AND sha256 = ?"
                db.executemany(update, moved)
            for done, sha256 in enumerate(contents):
                checkpoint(done / len(contents))
                if sha256 in holders:
                    continue
                unnamed = db.execute("UPDATE history SET path = NULL WHERE sha256 = ?", (sha256,))
                has_history |= unnamed.rowcount > 0
                if is_banned := self.is_banned(sha256):
                    starts = json.dumps(self.keyframe_starts(sha256))
                    db.execute("UPDATE hashed SET starts = ? WHERE sha256 = ?", (starts, sha256))
                for table in _ALWAYS if is_banned else _ALWAYS + _UNLESS_BANNED:
                    db.execute(f"DELETE FROM {table} WHERE sha256 = ?", (sha256,))
                self._touched.add(sha256)
            if not has_history:
                return holders
            entries = "SELECT 1 FROM history WHERE command = verdict_commands.id"
            db.execute(
                f"DELETE FROM verdict_commands WHERE undoes IS NULL AND NOT EXISTS ({entries})"
            )
            db.execute(  # a note may name the file
                f"""UPDATE verdict_commands SET note = NULL
                WHERE time NOT NULL AND NOT EXISTS ({entries} AND path NOT NULL)
                AND id IN (SELECT command FROM history WHERE path IS NULL)"""
            )
        return holders

    def expired_uploads(self, before: str) -> list[str]:
        query = f"SELECT path FROM files WHERE {UPLOADED} AND {_EXPIRED}"
        return list(map(os.fsdecode, self._column(query, before)))

    def erase_expired(self, paths: Iterable[str], before: str) -> int:
        """Of these, those that came before a time, have no verdict, and show a reviewer nothing."""
        query = f"SELECT sha256 FROM files WHERE path = ?2 AND {_EXPIRED}"
        with self.writing():
            expired = [
                (path, sha256)
                for path in paths
                for sha256 in self._column(query, before, os.fsencode(path))
            ]
            self._erase_with_items(expired)
        return len(expired)

    def erase_unanswered(self) -> None:
        """What was read of uploads before a kill, which no record leads to."""
        query = f"""SELECT * FROM (SELECT first_path AS path, sha256 FROM readings) AS own
            WHERE {UPLOADED} AND NOT EXISTS (SELECT 1 FROM files WHERE path = own.path)"""
        with self.reading() as db:
            rows = [(os.fsdecode(path), sha256) for path, sha256 in db.execute(query)]
        self._erase_with_items(rows)

    def _erase_with_items(self, places: Iterable[tuple[str, str | None]]) -> None:
        """But for any that has a verdict."""
        paths: dict[str | None, set[str]] = defaultdict(set)
        judged = f"SELECT {_JUDGED.format('?')}"
        with self.writing():
            for path, sha256 in places:
                for content in (sha256, *self.items_in(sha256)):
                    paths[content].add(path)
            self.erase({one: paths[one] for one in paths if not self._value(judged, one)})

    def _holders(self, contents: Collection[str]) -> dict[str, str]:
        """For each content that is still needed, a file that holds it.

        That may be the former path of a container that stays, whose list of items must stay whole.
        """
        holders, going = {}, set(contents)
        with self.reading() as db:
            for sha256 in contents:
                if places := self.places_of(sha256, 1):
                    holders[sha256] = places[0].path
                    continue
                for container, path in db.execute(
                    """SELECT container, coalesce(
                        (SELECT min(path) FROM former_files WHERE sha256 = container),
                        (SELECT min(first_path) FROM readings WHERE sha256 = container)) AS path
                    FROM items WHERE sha256 = ? AND path NOT NULL""",
                    (sha256,),
                ):
                    if container not in going:
                        holders[sha256] = os.fsdecode(path)
        for container, path in list(holders.items()):
            for item in self.items_in(container) & going:
                holders.setdefault(item, path)
        return holders

    def erase_scanned(self, chosen: Callable[[str], bool]) -> int:
        """Remove the chosen paths from the records of scans, and count those not examined."""
        with self.writing() as db:
            for table in ("exhibits", "scan_roots", "skipped"):
                paths = db.execute(f"SELECT DISTINCT path FROM {table}")
                rows = [row for row in paths if chosen(os.fsdecode(row[0]))]
                db.executemany(f"DELETE FROM {table} WHERE path = ?", rows)
            db.execute("DELETE FROM scans WHERE id NOT IN (SELECT scan FROM scan_roots)")
        return len(rows)
