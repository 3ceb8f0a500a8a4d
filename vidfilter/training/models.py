"""Training a model on keyframes that are already encoded."""

from dataclasses import dataclass

import numpy as np

from vidfilter.features.encoder import FrameEncoder
from vidfilter.rules import Rule
from vidfilter.scorers.margins import row_chunks
from vidfilter.scorers.svm import SvmModel
from vidfilter.training.figures import Figures, measure
from vidfilter.training.svm.fitting import EXACT_LIMIT, Fit, fit_svms
from vidfilter.training.svm.kernel import Checkpoint, no_checkpoint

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


def train_model(
    encoder: FrameEncoder,
    vectors: np.ndarray,
    labels: np.ndarray,
    videos: np.ndarray,
    groups: np.ndarray,
    *,
    name: str,
    max_shot: float | None = None,
    choose_count_weight: bool = False,
    exact_limit: int = EXACT_LIMIT,
    checkpoint: Checkpoint = no_checkpoint,
) -> TrainingResult:
    """Train on (N, D) vectors made by `encoder`. Videos of one group stay in one fold.

    If s is chosen, the model's encoder has the new s. `checkpoint` may raise to stop the work.
    """

    def fit_with(count_weight: float) -> tuple[Fit, float]:
        weighted = _reweighted(encoder, vectors, count_weight)
        fit = fit_svms(
            weighted,
            labels,
            groups,
            encoder.blocks,
            videos=videos,
            exact_limit=exact_limit,
            checkpoint=checkpoint,
        )
        return fit, count_weight

    choosing = choose_count_weight and encoder.has_count_weight
    candidates = COUNT_WEIGHTS if choosing else (encoder.settings.count_weight,)
    fit, count_weight = min(map(fit_with, candidates), key=lambda pair: pair[0].validations[0].loss)
    (validation,) = fit.validations
    model = SvmModel(
        name=name,
        max_shot=max_shot,
        encoder=encoder.with_count_weight(count_weight),
        margins=fit.margins,
        sigmoid=validation.sigmoid,
    )
    scores = validation.held_out_scores
    figures = measure(labels, scores, videos, validation.folds, Rule(model.threshold))
    return TrainingResult(model, scores, figures, validation.cost, fit.exact)


def _reweighted(encoder: FrameEncoder, vectors: np.ndarray, count_weight: float) -> np.ndarray:
    """The encoder's vectors as they would be with another s, in the same precision."""
    if count_weight == encoder.settings.count_weight:
        return vectors
    changed = np.empty_like(vectors)
    for rows in row_chunks(*vectors.shape):
        changed[rows] = encoder.reweight(vectors[rows], count_weight)
    return changed
