"""The command line, with the embedder of colours installed in SigLIP 2's place."""

import numpy as np

from colour_embedder import ColourEmbedder
from vidfilter.cli import main
from vidfilter.extractors import embedding


class StandIn(ColourEmbedder, embedding.Embedder):
    name = embedding.NAME


if __name__ == "__main__":
    import stand_in_embedder  # by the name under which workers find the class

    embedding.EMBEDDER, embedding.is_installed = stand_in_embedder.StandIn(), lambda: True
    any_text = np.full(StandIn.size, StandIn.size**-0.5, np.float32)
    embedding.Embedder.embed_text = lambda self, text: any_text
    main()
