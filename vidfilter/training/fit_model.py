"""Training a model on keyframes that are already encoded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vidfilter.extractors.embedding import Embedder
from vidfilter.features.encoder import Block, FrameEncoder
from vidfilter.rules import Rule
from vidfilter.scorers.margins import row_chunks
from vidfilter.scorers.svm import SvmModel
from vidfilter.text import counted
from vidfilter.training.metrics import Figures, measure
from vidfilter.training.svm.fitting import EXACT_LIMIT, fit_svms

COUNT_WEIGHTS = (0.001, 0.01, 0.1, 1.0, 10.0)


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """`held_out_scores` scores each keyframe by an SVM that never saw its group.

    C and the sigmoid are chosen on those same margins, so `figures` are slightly optimistic.
    `exact` is False where a Nystroem map replaced the kernel.
    """

    model: SvmModel
    held_out_scores: np.ndarray
    figures: Figures
    cost: float
    exact: bool
    left_out: int  # keyframes of positive videos that look harmless

    @property
    def notes(self) -> list[str]:
        if not self.left_out:
            return []
        return [
            f"Did not learn {counted(self.left_out, 'keyframe')} of positive videos that look like"
            " negative ones. A video that is mostly such keyframes is labelled `review`, and"
            " counts as a miss, unless the vote is 'any'."
        ]


def train_model(
    encoder: FrameEncoder | Embedder,
    vectors: np.ndarray,
    labels: np.ndarray,
    videos: np.ndarray,
    groups: np.ndarray,
    *,
    name: str,
    doubtful: np.ndarray | None = None,
    choose_count_weight: bool = False,
    exact_limit: int = EXACT_LIMIT,
) -> TrainingResult:
    """Train on (N, D) vectors made by `encoder`. Videos of one group stay in one fold.

    If s is chosen, the model's encoder has the new s.
    """
    if isinstance(encoder, Embedder):
        blocks: Sequence[Block] = [Block(slice(0, encoder.size), "gaussian", 1.0)]
    else:
        blocks = encoder.blocks
    fits = (
        (fit_svms(rows, labels, groups, blocks, videos, doubtful, exact_limit), one)
        for one, rows in _candidates(encoder, vectors, choose_count_weight)
    )
    fit, encoder = min(fits, key=lambda pair: pair[0].validations[0].loss)
    (validation,) = fit.validations
    model = SvmModel(name=name, encoder=encoder, margins=fit.margins, sigmoid=validation.sigmoid)
    scores = validation.held_out_scores
    figures = measure(labels, scores, videos, validation.folds, Rule(model.threshold))
    return TrainingResult(
        model, scores, figures, validation.cost, fit.exact, int((~validation.used).sum())
    )


def _candidates(
    encoder: FrameEncoder | Embedder, vectors: np.ndarray, choose_count_weight: bool
) -> Iterator[tuple[FrameEncoder | Embedder, np.ndarray]]:
    """The encoder and its vectors, with each s that is to be tried."""
    if not (choose_count_weight and isinstance(encoder, FrameEncoder) and encoder.has_count_weight):
        yield encoder, vectors
        return
    for count_weight in COUNT_WEIGHTS:
        changed = np.empty_like(vectors)
        for rows in row_chunks(*vectors.shape):
            changed[rows] = encoder.reweight(vectors[rows], count_weight)
        yield encoder.with_count_weight(count_weight), changed
