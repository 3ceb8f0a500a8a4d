"""Training on labelled examples: read, encode, fit."""

from collections.abc import Sequence

import numpy as np

from vidfilter.features import EncoderSettings
from vidfilter.training.encoders import learn_encoder, on_shipped_codebook, require_memory
from vidfilter.training.examples import Example
from vidfilter.training.extraction import Extractor, Keyframes
from vidfilter.training.folds import MIN_GROUPS_PER_CLASS, require_groups
from vidfilter.training.models import TrainingResult, train_model


def require_examples(examples: Sequence[Example], needed: int) -> None:
    one_each = Keyframes(examples, np.ones(len(examples), int))
    require_groups(one_each.labels, one_each.groups, needed)


def train_on_examples(
    examples: Sequence[Example],
    settings: EncoderSettings,
    extractor: Extractor,
    *,
    name: str,
    learn_codebook: bool = False,
    choose_count_weight: bool = False,
) -> tuple[Keyframes, TrainingResult]:
    require_examples(examples, MIN_GROUPS_PER_CLASS)
    require_memory(settings, len(examples))
    encoder = None if learn_codebook else on_shipped_codebook(settings)
    if encoder:
        keyframes, vectors = extractor.vectors(examples, encoder)
        require_examples(keyframes.examples, MIN_GROUPS_PER_CLASS)
    else:
        keyframes = extractor.keep_pictures(examples)
        require_examples(keyframes.examples, MIN_GROUPS_PER_CLASS)
        require_memory(settings, len(keyframes.videos))
        with extractor.progress.busy("Learning a codebook"):
            encoder = learn_encoder(settings, keyframes, extractor)
        vectors = extractor.encode_pictures(keyframes, encoder)
    with extractor.progress.busy("Training"):
        return keyframes, train_model(
            encoder,
            vectors,
            keyframes.labels,
            keyframes.videos,
            keyframes.groups,
            name=name,
            choose_count_weight=choose_count_weight,
        )
