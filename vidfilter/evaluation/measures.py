"""The measures of image annotation: MAP, and ImageCLEF's MiAP, GMiAP and F-ex."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score, precision_recall_curve

from vidfilter.errors import VidfilterError


class AnnotationMeasures(NamedTuple):
    """Each from 0 to 1."""

    map: float
    miap: float
    gmiap: float
    f_ex: float


def interpolated_average_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    """The mean, over recalls of 0, 0.1 ... 1, of the best precision at that recall or above."""
    # The curve's last point, precision 1 at recall 0, belongs to no threshold.
    precision, recall = (values[:-1] for values in precision_recall_curve(truth, scores)[:2])
    return float(np.mean([precision[recall >= tenths / 10].max() for tenths in range(11)]))


def annotation_measures(
    truth: ArrayLike, scores: ArrayLike, *, threshold: float = 0.5
) -> AnnotationMeasures:
    """Measure (N, K) scores against an (N, K) matrix that says which classes each example has.

    MAP and MiAP are the means over classes of average precision, plain and interpolated, and
    GMiAP is the geometric mean of the latter. A class without examples is left out of them.
    F-ex is the mean over examples of the F1 between the classes that it has and those whose
    score reaches `threshold`; it is 1 for an example with neither.
    """
    truth, scores = np.asarray(truth), np.asarray(scores, float)
    if truth.ndim != 2 or truth.shape != scores.shape:
        raise VidfilterError(
            f"truth and scores must both be (examples, classes), not {truth.shape}, {scores.shape}"
        )
    if not np.isin(truth, (0, 1)).all() or not truth.any():
        raise VidfilterError("truth must hold only 0 and 1, and at least one 1")
    if not np.isfinite(scores).all():
        raise VidfilterError("the scores hold NaN or infinity")
    truth, chosen = truth.astype(bool), scores >= threshold
    classes = [(has, score) for has, score in zip(truth.T, scores.T, strict=True) if has.any()]
    interpolated = [interpolated_average_precision(*pair) for pair in classes]
    agreed, named = (truth & chosen).sum(axis=1), truth.sum(axis=1) + chosen.sum(axis=1)
    return AnnotationMeasures(
        map=float(np.mean([average_precision_score(*pair) for pair in classes])),
        miap=float(np.mean(interpolated)),
        gmiap=float(np.exp(np.mean(np.log(interpolated)))),
        f_ex=float(np.mean(np.where(named, 2 * agreed / np.maximum(named, 1), 1))),
    )
