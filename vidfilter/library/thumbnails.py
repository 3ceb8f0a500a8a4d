"""Stored thumbnails."""

from collections.abc import Sequence

from vidfilter.library.database import Library


def thumbnail(library: Library, sha256: str, keyframe_index: int) -> bytes | None:
    """A keyframe as JPEG, unless it was scanned without thumbnails or is no longer stored."""
    with library.reading() as db:
        row = db.execute(
            """SELECT jpeg FROM thumbnails WHERE keyframe = (
                SELECT keyframes.id FROM videos JOIN keyframes ON video = videos.id
                WHERE sha256 = ? ORDER BY keyframes.id LIMIT 1 OFFSET ?)""",
            (sha256, keyframe_index),
        ).fetchone()
    return row[0] if row else None


def thumbnails_at(library: Library, keyframes: Sequence[int]) -> list[bytes]:
    """One for each keyframe id, or none at all if any is missing."""
    query = "SELECT jpeg FROM thumbnails WHERE keyframe = ?"
    with library.reading() as db:
        jpegs = [jpeg for keyframe in keyframes for (jpeg,) in db.execute(query, (keyframe,))]
    return jpegs if len(jpegs) == len(keyframes) else []
