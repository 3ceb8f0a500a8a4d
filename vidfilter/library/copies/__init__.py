"""Which content shows the same footage.

A scan stores each content's hashes and matches. Triggers note what else has changed, and each
commit works out `explicit_copies` for that. `search` needs NumPy, so it is imported when needed.
"""

import sqlite3

from vidfilter.library.copies.originals import INTRO_WITNESSES, update_copy, update_original
from vidfilter.library.database import Library


def record_frame_hashes(library: Library, sha256: str, packed: bytes, *, fast: bool) -> None:
    """Called in the transaction that stores a reading. Fast hashes never replace full ones."""
    if not packed:
        return
    from vidfilter.library.copies import search

    with library.writing() as db, library.reading():
        if db.execute(
            """SELECT 1 FROM hashed JOIN frame_hashes ON content = id
            WHERE sha256 = ? AND (fast < ? OR packed = ?)""",
            (sha256, fast, packed),
        ).fetchone():
            return
        db.execute("DELETE FROM hashed WHERE sha256 = ?", (sha256,))
        _drop_tracks(db)
        content = search.add_track(db, sha256, packed, fast)
        db.execute(
            """INSERT INTO pending_copies SELECT :content UNION ALL
            SELECT other FROM matches AS m JOIN originals ON originals.content = m.other
            WHERE m.content = :content AND :content IN (
                SELECT other FROM matches WHERE kind = 'intro' AND content = m.other
                ORDER BY other LIMIT :witnesses)""",
            {"content": content, "witnesses": INTRO_WITNESSES},
        )


def refresh(library: Library) -> None:
    """Called before each commit."""
    with library.writing() as db, library.reading():
        pending = _ids(db, "SELECT DISTINCT content FROM pending_copies")
        if not pending:
            return
        _drop_tracks(db)
        db.execute("DELETE FROM pending_copies")
        changed = [content for content in pending if update_original(library, content)]
        affected = set(pending)
        for content in changed:
            affected.update(_ids(db, "SELECT other FROM matches WHERE content = ?", content))
        lessened = [content for content in sorted(affected) if update_copy(db, content)]
        _search_crowds(db, changed, lessened)


def _search_crowds(db: sqlite3.Connection, changed: list[int], lessened: list[int]) -> None:
    """Make the comparisons that scans left out, and that a change of verdict now needs."""
    crowded = "SELECT id FROM hashed WHERE id = ? AND crowded"
    judged = f"{crowded} AND id IN (SELECT content FROM originals)"
    originals = [content for content in changed if _ids(db, judged, content)]
    orphans = [content for content in lessened if _ids(db, crowded, content)]
    if not (originals or orphans):
        return
    from vidfilter.library.copies import search

    for original in originals:
        for content in search.compare_with_unblocked(db, original):
            update_copy(db, content)
    if orphans and _ids(db, "SELECT content FROM originals LIMIT 1"):
        for content in orphans:
            search.compare_with_originals(db, content)
            update_copy(db, content)


def _drop_tracks(db: sqlite3.Connection) -> None:
    """Remove the hashes and keys of content that has left `hashed`."""
    query = (
        "SELECT DISTINCT content FROM pending_copies WHERE content NOT IN (SELECT id FROM hashed)"
    )
    for content in _ids(db, query):
        from vidfilter.library.copies import search

        search.drop_track(db, content)


def _ids(db: sqlite3.Connection, query: str, *values: int) -> list[int]:
    return [content for (content,) in db.execute(query, values)]
