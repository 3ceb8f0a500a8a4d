"""Training on labelled examples: read them, choose or learn an encoder, encode, fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import psutil

from vidfilter.errors import VidfilterError
from vidfilter.extractors.embedding import Embedder
from vidfilter.extractors.signature import extractor_for, shipped_encoder
from vidfilter.features import EncoderSettings, FrameEncoder, fit_encoder
from vidfilter.results import READER_VERSION
from vidfilter.scan.needs import Needs
from vidfilter.training.fit_model import TrainingResult, train_model
from vidfilter.training.reader import PICTURES, Example, ExampleReader, Keyframes
from vidfilter.training.sampling import MIN_GROUPS_PER_CLASS, require_groups

# The encoders whose codebook or mixture each of these can use.
_SHARES_ARRAYS_WITH = {
    "bow": ("bossanova",),
    "bossa": ("bossanova",),
    "bossanova+fisher": ("bossanova", "fisher"),
}
_CODEBOOK_SETTINGS = ("descriptor", "scales", "step", "root_sift", "hue_weight", "pca", "words")
_BYTES_PER_VALUE = 6  # float16, and up to two working copies


def require_examples(examples: Sequence[Example], needed: int, where: str = "") -> None:
    one_each = Keyframes.of(examples)
    require_groups(one_each.labels, one_each.groups, needed, where)


def train_on_examples(
    examples: Sequence[Example],
    settings: EncoderSettings | Embedder,
    reader: ExampleReader,
    *,
    learn_codebook: bool = False,
    **options: Any,
) -> tuple[Keyframes, TrainingResult]:
    """`options`, here and below, are those of `train_model`."""
    require_examples(examples, MIN_GROUPS_PER_CLASS)
    require_memory(settings, len(examples))
    encoder: FrameEncoder | Embedder | None
    if isinstance(settings, Embedder):
        encoder = settings
    else:
        encoder = None if learn_codebook else on_shipped_codebook(settings)
    source = extractor_for(encoder) if encoder else PICTURES
    keyframes = reader.read(examples, Needs(extractors=[source]))
    require_examples(keyframes.examples, MIN_GROUPS_PER_CLASS)
    require_memory(settings, len(keyframes.videos))
    options |= {"doubtful": keyframes.labels}
    return keyframes, train_on_keyframes(keyframes, encoder or settings, reader, **options)


def train_on_keyframes(
    keyframes: Keyframes,
    encoder: FrameEncoder | Embedder | EncoderSettings,
    reader: ExampleReader,
    **options: Any,
) -> TrainingResult:
    """Given only settings, an encoder is first learnt from the keyframes' pictures."""
    if isinstance(encoder, EncoderSettings):
        encoder = learn_encoder(encoder, keyframes, reader)
        vectors = reader.encode(keyframes, extractor_for(encoder))
    else:
        vectors = reader.values(keyframes, extractor_for(encoder).key)
    labelled = (vectors, keyframes.labels, keyframes.videos, keyframes.groups)
    result = train_model(encoder, *labelled, **options)
    return replace(result, model=replace(result.model, max_shot=reader.max_shot))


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
            reader.cache.save(key, learnt := _learn_arrays(simplest, keyframes, reader))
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


def _learn_arrays(
    settings: EncoderSettings, keyframes: Keyframes, reader: ExampleReader
) -> dict[str, np.ndarray]:
    try:
        return fit_encoder(settings, reader.pictures(keyframes)).to_arrays()
    except ValueError as error:
        raise VidfilterError(f"cannot learn a codebook from these files: {error}") from error
