"""Training on labelled examples: read, encode, fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vidfilter.extractors.embedding import Embedder
from vidfilter.extractors.signature import extractor_for
from vidfilter.features import EncoderSettings, FrameEncoder
from vidfilter.scan.needs import Needs
from vidfilter.training.dataset import Example, Keyframes
from vidfilter.training.encoders import learn_encoder, on_shipped_codebook, require_memory
from vidfilter.training.fit_model import TrainingResult, train_model
from vidfilter.training.folds import MIN_GROUPS_PER_CLASS, require_groups
from vidfilter.training.reader import PICTURES, ExampleReader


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
