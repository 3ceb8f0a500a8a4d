"""An extractor that takes SigLIP 2's place where no model can be downloaded. Workers import it."""

import numpy as np

from vidfilter.extractors.protocol import VECTOR_TYPE, Extractor
from vidfilter.media.conversion import thumbnail, thumbnail_rgb


class ColourEmbedder(Extractor):
    name, version, size = "colours", "1", 48

    def extract(self, pictures):
        return self.from_thumbnails([thumbnail(rgb) for rgb in pictures])

    def from_thumbnails(self, jpegs):
        rows = np.array([thumbnail_rgb(jpeg)[40:160:30, ::80].ravel() - 128.0 for jpeg in jpegs])
        return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(VECTOR_TYPE)
