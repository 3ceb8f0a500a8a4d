"""Training on labelled examples: read, encode, fit."""

from collections.abc import Sequence

from vidfilter.extractors.signature import extractor_for
from vidfilter.features import EncoderSettings
from vidfilter.scan.needs import Needs
from vidfilter.training.encoders import learn_encoder, on_shipped_codebook, require_memory
from vidfilter.training.folds import MIN_GROUPS_PER_CLASS, require_groups
from vidfilter.training.keyframes import Example, Keyframes
from vidfilter.training.models import TrainingResult, train_model
from vidfilter.training.reader import PICTURES, ExampleReader
from vidfilter.training.sampling import MAX_KEYFRAMES


def require_examples(examples: Sequence[Example], needed: int) -> None:
    one_each = Keyframes.of(examples)
    require_groups(one_each.labels, one_each.groups, needed)


def train_on_examples(
    examples: Sequence[Example],
    settings: EncoderSettings,
    reader: ExampleReader,
    *,
    name: str,
    learn_codebook: bool = False,
    choose_count_weight: bool = False,
) -> tuple[Keyframes, TrainingResult]:
    require_examples(examples, MIN_GROUPS_PER_CLASS)
    require_memory(settings, min(len(examples), MAX_KEYFRAMES))
    encoder = None if learn_codebook else on_shipped_codebook(settings)
    source = extractor_for(encoder) if encoder else PICTURES
    keyframes = reader.read(examples, Needs(extractors=[source])).thinned()
    require_examples(keyframes.examples, MIN_GROUPS_PER_CLASS)
    require_memory(settings, len(keyframes.videos))
    if encoder:
        vectors = reader.values(keyframes, source.key)
    else:
        with reader.progress.busy("Learning a codebook"):
            encoder = learn_encoder(settings, keyframes, reader)
        vectors = reader.encode(keyframes, extractor_for(encoder))
    with reader.progress.busy("Training"):
        return keyframes, train_model(
            encoder,
            vectors,
            keyframes.labels,
            keyframes.videos,
            keyframes.groups,
            name=name,
            max_shot=reader.max_shot,
            choose_count_weight=choose_count_weight,
        )
