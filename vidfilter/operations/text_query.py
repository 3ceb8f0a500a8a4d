"""The worker task that embeds a description. The parent imports this, so it stays light."""

from dataclasses import dataclass

import numpy as np

from vidfilter.extractors.embedding import Embedder
from vidfilter.workers.tasks import Context


@dataclass(frozen=True)
class EmbedText:
    embedder: Embedder
    text: str

    def __call__(self, context: Context) -> np.ndarray:
        context.loading()
        return self.embedder.embed_text(self.text)
