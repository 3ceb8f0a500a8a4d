"""The papers' encoders as extractors: the signature that every scan stores, and any other."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np

from vidfilter.extractors.embedding import Embedder
from vidfilter.extractors.protocol import VECTOR_TYPE, Extractor

if TYPE_CHECKING:
    from vidfilter.features import FrameEncoder


@cache
def shipped_encoder() -> "FrameEncoder":
    """HueSIFT and BossaNova with their default settings, on the codebook in models/."""
    from vidfilter.features import EncoderSettings, FrameEncoder  # late: Numba is slow to import

    with files("vidfilter_models").joinpath("codebook.npz").open("rb") as stream:
        return FrameEncoder.from_arrays(EncoderSettings(), np.load(stream, allow_pickle=False))


class EncoderExtractor(Extractor):
    """The shipped encoder or, if one is given, a model's own, whose vectors are not stored."""

    def __init__(self, encoder: "FrameEncoder | None" = None) -> None:
        self._encoder, self.stored = encoder, encoder is None
        self.name, self.version, self.size = (
            ("encoder", encoder.fingerprint, encoder.size) if encoder else ("signature", "1", 2816)
        )

    def extract(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        encoder = self._encoder or shipped_encoder()
        return np.array([encoder.encode(rgb) for rgb in pictures], VECTOR_TYPE)


SIGNATURE = EncoderExtractor()


def extractor_for(encoder: "FrameEncoder | Embedder") -> Extractor:
    if isinstance(encoder, Embedder):
        return encoder
    is_shipped = encoder.fingerprint == shipped_encoder().fingerprint
    return SIGNATURE if is_shipped else EncoderExtractor(encoder)
