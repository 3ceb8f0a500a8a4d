"""Archives and documents."""

from pathlib import Path

from vidfilter.media.containers.destination import Destination


def archive_format(path: Path) -> str | None:
    """By content, a name that ends in its kind: "ZIP archive", "PDF document", "ISO disk image"."""
    return None


def unpack_archive(path: Path, destination: Destination) -> None:
    """Raises UnreadableError for what is wrong with it as a whole; members before that count."""
