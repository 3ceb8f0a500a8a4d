"""When each file's record last changed."""

from vidfilter.library.database import Library


def refresh(library: Library) -> None:
    """Called before each commit."""
