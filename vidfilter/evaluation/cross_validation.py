"""The protocol of Table 10: every method scores each video once, without having seen it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidfilter.evaluation.fold_lists import ListedFold
from vidfilter.extractors.embedding import Embedder
from vidfilter.features import EncoderSettings
from vidfilter.scan.needs import Needs
from vidfilter.scorers.protocol import Scorer
from vidfilter.scorers.svm import SvmModel
from vidfilter.training.from_examples import require_examples, require_memory, train_on_keyframes
from vidfilter.training.reader import PICTURES, Example, ExampleReader, Keyframes
from vidfilter.training.sampling import FOLDS, assign_folds, groups_per_class


class Split(NamedTuple):
    """Masks over the examples."""

    training: np.ndarray
    test: np.ndarray


class Method(NamedTuple):
    """An encoder or a model, and its score for each keyframe."""

    name: str
    threshold: float
    scores: np.ndarray
    review_threshold: float = SvmModel.review_threshold
    is_finished: bool = False


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`folds` gives the fold in which each keyframe was tested."""

    keyframes: Keyframes
    folds: np.ndarray
    methods: Sequence[Method]


def evaluate(
    examples: Sequence[Example],
    encoders: Mapping[str, EncoderSettings | Embedder],
    models: Mapping[str, Scorer],
    reader: ExampleReader,
    *,
    folds: int | Sequence[ListedFold] | None = None,
    choose_count_weight: bool = False,
) -> Evaluation:
    if isinstance(folds, Sequence):
        listed = frozenset().union(*(fold.training | fold.test for fold in folds))
        examples = [example for example in examples if example.sha256 in listed]
    _splits(examples, folds, trains=bool(encoders))  # refuse before the long work, if at all

    sources = {one if isinstance(one, Embedder) else PICTURES for one in encoders.values()}
    keyframes = reader.read(examples, Needs([*models.values()], [*sources]))
    judged = [
        Method(
            name,
            model.threshold,
            reader.values(keyframes, model.fingerprint),
            model.review_threshold,
            is_finished=True,
        )
        for name, model in models.items()
    ]
    splits = _splits(keyframes.examples, folds, trains=bool(encoders))
    for settings in encoders.values():
        require_memory(settings, len(keyframes.videos))
    trained = [
        _cross_validate(name, settings, keyframes, splits, reader, choose_count_weight)
        for name, settings in encoders.items()
    ]

    in_test = np.array([split.test for split in splits])
    tested = in_test.sum(axis=0) > 0
    rows = tested[keyframes.videos]
    return Evaluation(
        keyframes.subset(tested),
        in_test.argmax(axis=0)[keyframes.videos][rows],
        [method._replace(scores=method.scores[rows]) for method in trained + judged],
    )


def _cross_validate(
    name: str,
    settings: EncoderSettings | Embedder,
    keyframes: Keyframes,
    splits: Sequence[Split],
    reader: ExampleReader,
    choose_count_weight: bool,
) -> Method:
    scores = np.full(len(keyframes.videos), np.nan)
    for split in reader.track(splits, len(splits), f"Folds of {name}"):
        training, test = keyframes.subset(split.training), keyframes.subset(split.test)
        model = train_on_keyframes(
            training, settings, reader, name=name, choose_count_weight=choose_count_weight
        ).model
        if isinstance(settings, Embedder):
            vectors = reader.values(test, settings.key)
        else:
            vectors = reader.encode(test, model.extractor)
        scores[split.test[keyframes.videos]] = model.score(vectors)
    return Method(name, SvmModel.threshold, scores)


def _splits(
    examples: Sequence[Example], folds: int | Sequence[ListedFold] | None, *, trains: bool
) -> list[Split]:
    each = Keyframes.of(examples)
    if isinstance(folds, Sequence):
        splits = [
            Split(*(np.array([one.sha256 in part for one in examples], bool) for part in parts))
            for parts in ((fold.training, fold.test) for fold in folds)
        ]
        for (number, *_), split in zip(folds, splits, strict=True):
            require_examples(
                each.subset(split.test).examples, 1, f" in the test list of fold {number}"
            )
            if trains:
                where = f" in the training list of fold {number}"
                require_examples(each.subset(split.training).examples, 2, where)
        return splits
    if folds is None:  # a finished model needs folds only for the spread, so fewer will do
        fewest = min(groups_per_class(each.labels, each.groups))
        folds = FOLDS if trains else max(2, min(FOLDS, fewest))
    # Choosing C takes two groups of each class among those that a fold trains on.
    require_examples(examples, 4 if trains and folds == 2 else folds)
    fold_of = assign_folds(each.labels, each.groups, folds)
    return [Split(fold_of != fold, fold_of == fold) for fold in range(folds)]
