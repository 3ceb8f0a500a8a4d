"""Still and animated pictures."""

from collections.abc import Callable, Iterator
from pathlib import Path

from vidfilter.media.keyframes import DecodedKeyframe, FrameObserver


def picture_format(path: Path) -> str | None:
    """By content, a name such as "JPEG picture", or None if it is not for PictureReader."""
    return None


class PictureReader:
    """As KeyframeReader."""

    def __init__(
        self,
        path: Path,
        *,
        max_shot: float,
        observer: FrameObserver | None = None,
        on_progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self.frames = 0
        self.duration_s = 0.0
        self.damage: str | None = None

    def __iter__(self) -> Iterator[DecodedKeyframe]:
        yield from ()
