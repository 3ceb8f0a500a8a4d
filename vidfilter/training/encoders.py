"""Building an encoder for some settings: on the shipped codebook, or learnt from keyframes."""

from dataclasses import replace

import numpy as np
import psutil

from vidfilter.errors import VidfilterError
from vidfilter.extractors.embedding import Embedder
from vidfilter.extractors.signature import shipped_encoder
from vidfilter.features import EncoderSettings, FrameEncoder, fit_encoder
from vidfilter.results import READER_VERSION
from vidfilter.training.dataset import Keyframes
from vidfilter.training.reader import ExampleReader

# The encoders whose codebook or mixture each of these can use.
_SHARES_ARRAYS_WITH = {
    "bow": ("bossanova",),
    "bossa": ("bossanova",),
    "bossanova+fisher": ("bossanova", "fisher"),
}
_CODEBOOK_SETTINGS = ("descriptor", "scales", "step", "root_sift", "hue_weight", "pca", "words")
_BYTES_PER_VALUE = 6  # float16, and up to two working copies


def on_shipped_codebook(settings: EncoderSettings) -> FrameEncoder | None:
    """None if the settings need something that is not shipped."""
    shipped = shipped_encoder()
    if _base_encoders(settings) != ("bossanova",) or any(
        getattr(settings, name) != getattr(shipped.settings, name) for name in _CODEBOOK_SETTINGS
    ):
        return None
    return FrameEncoder.from_arrays(settings, shipped.to_arrays())


def learn_encoder(
    settings: EncoderSettings, keyframes: Keyframes, reader: ExampleReader
) -> FrameEncoder:
    """Learn from cached pictures, without their labels. Encoders share what they can."""
    hashes = [example.sha256 for example in keyframes.examples]
    pictures = (hashes, keyframes.indices.tolist(), reader.max_shot, READER_VERSION)
    arrays: dict[str, np.ndarray] = {}
    for name in _base_encoders(settings):
        simplest = replace(settings, encoder=name, pyramid=1)
        key = ("encoder", simplest, *pictures)
        if (learnt := reader.cache.load(key)) is None:
            reader.cache.save(key, learnt := _fit(simplest, keyframes, reader))
        arrays |= learnt
    return FrameEncoder.from_arrays(settings, arrays)


def require_memory(settings: EncoderSettings | Embedder, keyframes: int) -> None:
    needed, total = keyframes * settings.size * _BYTES_PER_VALUE, psutil.virtual_memory().total
    if needed > total:
        raise VidfilterError(
            f"{keyframes:,} keyframes of {settings.size:,} values need about {needed / 1e9:,.0f} GB"
            f" of memory, and there are {total / 1e9:,.0f}; make the vectors shorter (--pca,"
            " --gaussians, --words, --pyramid) or the keyframes fewer (--max-shot)"
        )


def _base_encoders(settings: EncoderSettings) -> tuple[str, ...]:
    return _SHARES_ARRAYS_WITH.get(settings.encoder, (settings.encoder,))


def _fit(
    settings: EncoderSettings, keyframes: Keyframes, reader: ExampleReader
) -> dict[str, np.ndarray]:
    try:
        return fit_encoder(settings, reader.pictures(keyframes)).to_arrays()
    except ValueError as error:
        raise VidfilterError(f"cannot learn a codebook from these files: {error}") from error
