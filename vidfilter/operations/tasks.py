"""The window's worker tasks. The parent imports this, so it stays light."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidfilter.extractors.embedding import Embedder
from vidfilter.workers.tasks import Context


@dataclass(frozen=True)
class StreamFrames:
    """Streams (time, upright RGB), from the frame that is shown at `start_s`.

    With an `item`, that is unpacked from the file first.
    """

    path: Path
    start_s: float
    long_side: int
    item: str | None = None

    def __call__(self, context: Context) -> Generator[tuple[float, np.ndarray], None, None]:
        context.loading()
        from vidfilter.media.containers.opening import unpacked_item
        from vidfilter.media.playback import frames_from

        context.progress()
        with unpacked_item(self.path, self.item, context.progress) as path:
            yield from frames_from(
                path, self.start_s, long_side=self.long_side, checkpoint=context.progress
            )


@dataclass(frozen=True)
class EmbedText:
    embedder: Embedder
    text: str

    def __call__(self, context: Context) -> np.ndarray:
        context.loading()
        return self.embedder.embed_text(self.text)
