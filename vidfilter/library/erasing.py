"""Removing paths and content for good, but for the hashes of what is banned."""

import json
import os
from collections.abc import Callable, Collection, Mapping

from vidfilter.checkpoint import checkpoint
from vidfilter.library.copies import Copies

_ALWAYS = ("containers", "former_files", "readings", "held_out_peaks", "spot_check")
_VERDICTS = ("verdicts", "keyframe_verdicts", "history")
# Forgotten bans that have since been lifted. Their hashes were kept for `undo` alone.
_LIFTED = """SELECT sha256 FROM hashed WHERE starts NOT NULL
    EXCEPT SELECT sha256 FROM readings EXCEPT SELECT sha256 FROM verdicts
    EXCEPT SELECT sha256 FROM keyframe_verdicts"""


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
            holders = self._holders(contents)
            contents += self._column(_LIFTED)
            moved = [(os.fsencode(holders[row[1]]), *row) for row in rows if row[1] in holders]
            for table, column in (("readings", "first_path"), ("history", "path")):
                update = f"UPDATE {table} SET {column} = ? WHERE {column} = ? AND sha256 = ?"
                db.executemany(update, moved)
            for done, sha256 in enumerate(contents):
                checkpoint(done / len(contents))
                if sha256 in holders:
                    continue
                db.execute("UPDATE history SET path = NULL WHERE sha256 = ?", (sha256,))
                if is_banned := self.is_banned(sha256):
                    starts = json.dumps(self.keyframe_starts(sha256))
                    db.execute("UPDATE hashed SET starts = ? WHERE sha256 = ?", (starts, sha256))
                for table in _ALWAYS if is_banned else _ALWAYS + _VERDICTS:
                    db.execute(f"DELETE FROM {table} WHERE sha256 = ?", (sha256,))
                self._touched.add(sha256)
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

    def _holders(self, contents: Collection[str]) -> dict[str, str]:
        """For each content that is still needed, a file that holds it.

        That may be the former path of a container that stays, whose list of items must stay whole.
        """
        holders, going = {}, set(contents)
        with self.reading() as db:
            for sha256 in contents:
                if places := self.places_of(sha256):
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
            for table in ("scan_roots", "skipped"):
                paths = db.execute(f"SELECT DISTINCT path FROM {table}")
                rows = [row for row in paths if chosen(os.fsdecode(row[0]))]
                db.executemany(f"DELETE FROM {table} WHERE path = ?", rows)
            db.execute("DELETE FROM scans WHERE id NOT IN (SELECT scan FROM scan_roots)")
        return len(rows)
