"""The window's worker tasks. The parent imports this, so it stays light."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidfilter.extractors.embedding import Embedder
from vidfilter.media.source import OnDisk
from vidfilter.workers.tasks import Context


@dataclass(frozen=True)
class StreamFrames:
    """Streams (time, upright RGB), from the frame that is shown at `start_s`."""

    path: Path
    start_s: float
    long_side: int
    item: str | None = None

    def __call__(self, context: Context) -> Generator[tuple[float, np.ndarray], None, None]:
        context.loading()
        from vidfilter.media.named_items import open_item
        from vidfilter.media.playback import frames_from

        context.progress()
        with OnDisk(self.path).open(context.progress) as file, open_item(file, self.item) as source:
            yield from frames_from(source, self.start_s, long_side=self.long_side)


@dataclass(frozen=True)
class EmbedText:
    embedder: Embedder
    text: str

    def __call__(self, context: Context) -> np.ndarray:
        context.loading()
        return self.embedder.embed_text(self.text)
