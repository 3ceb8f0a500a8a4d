"""Which content shows the same footage."""

from vidfilter.library.database import Library


def refresh(library: Library) -> None:
    """Called before each commit."""


def record_frame_hashes(library: Library, sha256: str, packed: bytes, *, fast: bool) -> None:
    """Called in the transaction that stores a reading."""
