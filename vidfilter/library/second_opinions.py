"""Content that the fallback detector doubts."""

from vidfilter.library.database import Library


def refresh(library: Library) -> None:
    """Called before each commit."""
