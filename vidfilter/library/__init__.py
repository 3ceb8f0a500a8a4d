"""The SQLite file of results, signatures, thumbnails and verdicts."""

from vidfilter.library.database import Library, library_path

__all__ = ["Library", "library_path"]
