"""What a media file holds besides its own picture."""

from pathlib import Path

from vidfilter.media.containers.destination import Destination


def holds_parts(path: Path) -> bool:
    """For a file that no KeyframeReader has read whole: a picture, sound, or a damaged file."""
    return False


def unpack_parts(path: Path, destination: Destination) -> None:
    """Raises UnreadableError for what is wrong with it as a whole; members before that count."""
