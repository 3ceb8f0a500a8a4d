"""Which footage is banned, and how much of it other content shows.

A scan stores each content's hashes and matches. Those of a ban outlive its readings, for as long as
an `undo` could bring the ban back.
"""

import json
import math
from functools import reduce

from vidfilter.library.copies import search
from vidfilter.library.copies.listing import NOT_REJECTED, PAIR, Matches
from vidfilter.library.copies.track import Spans, common, length, merged, without
from vidfilter.library.verdicts import Verdicts

INTRO_WITNESSES = 2  # what so many others share as an intro is an intro wherever it turns up
_EDGE_S = 0.125  # hashes place the end of a passage to about this much
_MIN_OVERLAP_S = 0.6


class Copies(Matches, Verdicts):
    def has_banned_footage(self) -> bool:
        return bool(self._value("SELECT 1 FROM originals"))

    def record_frame_hashes(self, sha256: str, packed: bytes, *, fast: bool) -> None:
        """Called in the transaction that stores a reading. Fast hashes never replace full ones."""
        known = """SELECT 1 FROM hashed JOIN frame_hashes ON content = id
            WHERE sha256 = ? AND (fast < ? OR packed = ?)"""
        with self.writing() as db, self.reading():
            if not packed or self._value(known, sha256, fast, packed):
                return
            self._drop_hashes(sha256)
            content = search.add_track(db, sha256, packed, fast)
            witnessed = f"""SELECT two.sha256 FROM matches AS m {PAIR}
                JOIN originals ON originals.content = m.other WHERE m.content = ?1 AND ?1 IN (
                    SELECT other FROM matches WHERE kind = 'intro' AND content = m.other
                    ORDER BY other LIMIT ?2)"""
            self._touched.footage.update(
                [sha256], self._column(witnessed, content, INTRO_WITNESSES)
            )

    def _drop_hashes(self, sha256: str) -> None:
        db = self._connection
        for content in self._column("SELECT id FROM hashed WHERE sha256 = ?", sha256):
            others = f"SELECT two.sha256 FROM matches AS m {PAIR} WHERE m.content = ?"
            self._touched.footage.update(self._column(others, content))
            db.execute(
                """DELETE FROM matches WHERE other = ?1
                AND content IN (SELECT other FROM matches WHERE content = ?1)""",
                (content,),
            )
            db.execute("DELETE FROM hashed WHERE id = ?", (content,))
            search.drop_track(db, content)

    def _refresh_copies(self) -> None:
        db, footage = self._connection, self._touched.footage
        was_banned = "SELECT 1 FROM history WHERE sha256 = ? AND verdict = 'explicit'"
        for sha256 in list(footage):
            if not (self.current_reading(sha256) or self._value(was_banned, sha256)):
                self._drop_hashes(sha256)
                db.execute("DELETE FROM explicit_copies WHERE sha256 = ?", (sha256,))
                db.execute(
                    "DELETE FROM rejected_matches WHERE sha256 = ?1 OR other = ?1", (sha256,)
                )
        query = "SELECT id FROM hashed WHERE sha256 = ?"
        pending = {content for sha256 in footage for content in self._column(query, sha256)}
        changed = [content for content in sorted(pending) if self._update_original(content)]
        for content in changed:
            pending.update(self._column("SELECT other FROM matches WHERE content = ?", content))
        lessened = [content for content in sorted(pending) if self._update_copy(content)]

        # The comparisons that scans left out, and that a change of verdict now needs.
        crowded = "SELECT 1 FROM hashed WHERE id = ? AND crowded"
        for original in changed:
            if self._value("SELECT 1 FROM originals WHERE content = ?", original):
                for content in search.compare_with_unblocked(db, original):
                    self._update_copy(content)
        for content in lessened:
            if self._value(f"{crowded} AND EXISTS (SELECT 1 FROM originals)", content):
                search.compare_with_originals(db, content)
                self._update_copy(content)

    def _update_original(self, content: int) -> bool:
        """Bring its row of `originals` up to date, and say whether that changed anything."""
        db = self._connection
        query = "SELECT sha256, footage FROM hashed WHERE id = ?"
        sha256, stored = db.execute(query, (content,)).fetchone()
        if not (self.is_banned(sha256) and (footage := merged(json.loads(stored)))):
            return db.execute("DELETE FROM originals WHERE content = ?", (content,)).rowcount > 0
        starts = self.keyframe_starts(sha256)
        own, edges = self.keyframe_verdicts(sha256), [0.0, *starts[1:], math.inf]
        explicit, safe = (
            merged(edges[at : at + 2] for at in own if own[at] == verdict)
            for verdict in ("explicit", "safe")
        )
        marked = common(footage, explicit)
        spans = without(without(footage, safe), self._known_intro(content))
        changed = db.execute(
            """INSERT INTO originals VALUES (?1, ?2, ?3) ON CONFLICT (content)
            DO UPDATE SET spans = ?2, marked = ?3 WHERE spans != ?2 OR marked != ?3""",
            (content, json.dumps(marked or spans or footage), bool(marked)),
        )
        return changed.rowcount > 0

    def _known_intro(self, content: int) -> Spans:
        query = (
            "SELECT intro FROM matches WHERE kind = 'intro' AND content = ? ORDER BY other LIMIT ?"
        )
        intros = [merged(json.loads(one)) for one in self._column(query, content, INTRO_WITNESSES)]
        return reduce(common, intros) if len(intros) == INTRO_WITNESSES else []

    def _update_copy(self, content: int) -> bool:
        """Bring its row of `explicit_copies` up to date, and say whether its share has fallen."""
        db = self._connection
        sha256, *stored = db.execute(
            """SELECT sha256, original, coalesce(share, 0) FROM hashed
            LEFT JOIN explicit_copies USING (sha256) WHERE id = ?""",
            (content,),
        ).fetchone()
        rows = db.execute(
            f"""SELECT two.sha256, originals.spans, back.spans, iif(marked, back.intro, '[]')
            FROM matches AS m CROSS JOIN originals ON originals.content = m.other {PAIR}
            JOIN matches AS back ON back.content = m.other AND back.other = m.content
            WHERE m.content = ? AND back.kind != 'inset' AND {NOT_REJECTED}
            ORDER BY two.sha256 IS ? DESC, m.other""",
            (content, stored[0]),
        )
        original, share = None, 0.0
        for other, explicit, spans, intro in rows.fetchall():
            shown = merged(json.loads(spans) + json.loads(intro))
            if (its_share := _share(merged(json.loads(explicit)), shown)) > share:
                original, share = other, its_share
            if share == 1:
                break
        if [original, share] != stored:
            db.execute("DELETE FROM explicit_copies WHERE sha256 = ?", (sha256,))
            if original:
                db.execute(
                    "INSERT INTO explicit_copies VALUES (?, ?, ?)", (sha256, original, share)
                )
            self._touched.contents.add(sha256)
        return share < stored[1]


def _share(explicit: Spans, shown: Spans) -> float:
    overlap, total = length(common(explicit, shown)), length(explicit)
    # A passage that only borders on explicit footage may seem to reach a little way into it.
    if not overlap or overlap < min(_MIN_OVERLAP_S, length(shown) / 2, total / 2):
        return 0.0
    return min((overlap + _EDGE_S) / total, 1.0)
