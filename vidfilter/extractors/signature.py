"""The encoder that every stored signature is made with."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vidfilter.features import FrameEncoder

SIGNATURE_LENGTH = 2816


@cache
def shipped_encoder() -> "FrameEncoder":
    """HueSIFT and BossaNova with their default settings, on the codebook in models/."""
    import numpy as np

    from vidfilter.features import EncoderSettings, FrameEncoder

    with files("vidfilter_models").joinpath("codebook.npz").open("rb") as stream:
        return FrameEncoder.from_arrays(EncoderSettings(), np.load(stream, allow_pickle=False))
