"""Stored thumbnails."""

from vidfilter.library.database import Library
from vidfilter.library.vectors import keyframe_id


def thumbnail(library: Library, sha256: str, keyframe_index: int) -> bytes | None:
    """A keyframe as JPEG, unless it was scanned without thumbnails or is no longer stored."""
    with library.reading() as db:
        keyframe = keyframe_id(library, sha256, keyframe_index)
        row = db.execute("SELECT jpeg FROM thumbnails WHERE keyframe = ?", (keyframe,)).fetchone()
    return row[0] if row else None
