"""One SVM for each of many classes or labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vidfilter.errors import VidfilterError
from vidfilter.features.encoder import Block, FrameEncoder
from vidfilter.scorers.margins import Margins, Sigmoid
from vidfilter.training.sampling import groups_per_class
from vidfilter.training.svm.fitting import fit_svms


@dataclass(frozen=True, eq=False)
class OneVersusAll:
    """Column k of every result belongs to `classes[k]`."""

    classes: np.ndarray
    held_out_scores: np.ndarray
    """(N, K) scores of the training vectors, each by SVMs that did not see its group."""
    _margins: Margins
    _sigmoids: Sequence[Sigmoid]
    _size: int

    def scores(self, vectors: ArrayLike) -> np.ndarray:
        """(N, K) scores from 0 to 1. A row need not add up to 1: labels may overlap."""
        matrix = _matrix(vectors, self._size)
        margins = zip(self._sigmoids, self._margins(matrix).T, strict=True)
        return np.column_stack([sigmoid(column) for sigmoid, column in margins])

    def predict(self, vectors: ArrayLike) -> np.ndarray:
        """The class with the highest score, for each vector."""
        return self.classes[self.scores(vectors).argmax(axis=1)]


def train_one_versus_all(
    vectors: ArrayLike,
    labels: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    encoder: FrameEncoder | None = None,
) -> OneVersusAll:
    """Train on (N, D) vectors. Each class gets its own C and sigmoid by cross-validation.

    `labels` is (N,) class names, or an (N, K) matrix of 0 and 1 for many labels an example.
    Examples that share a value in `groups` stay in one fold. The kernel is Gaussian, unless the
    `encoder` that made the vectors calls for a linear one or a weighted sum of the two.
    """
    matrix = _matrix(vectors, encoder.size if encoder else None)
    classes, truth = _indicators(np.asarray(labels))
    group_of_row = np.arange(len(matrix)) if groups is None else np.asarray(groups)
    if len(truth) != len(matrix) or group_of_row.shape != (len(matrix),):
        raise VidfilterError("there must be one label and one group for each vector")
    for name, column in zip(classes, truth.T, strict=True):
        if min(groups_per_class(column, group_of_row)) < 2:
            raise VidfilterError(
                f"class {name} needs at least 2 examples or groups that have it, and 2 that do not"
            )
    blocks = encoder.blocks if encoder else [Block(slice(0, matrix.shape[1]), "gaussian", 1.0)]
    fit = fit_svms(matrix, truth, group_of_row, blocks)
    held_out = np.column_stack([validation.held_out_scores for validation in fit.validations])
    sigmoids = [validation.sigmoid for validation in fit.validations]
    return OneVersusAll(classes, held_out, fit.margins, sigmoids, matrix.shape[1])


def _matrix(vectors: ArrayLike, size: int | None) -> np.ndarray:
    matrix = np.asarray(vectors)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub" or not matrix.shape[1]:
        raise VidfilterError(f"vectors must be an (N, D) matrix of numbers, not {matrix.shape}")
    if size not in (None, matrix.shape[1]):
        raise VidfilterError(f"vectors must have {size} values each, not {matrix.shape[1]}")
    if not np.isfinite([matrix.min(initial=0), matrix.max(initial=0)]).all():
        raise VidfilterError("the vectors hold NaN or infinity")
    return matrix


def _indicators(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if labels.ndim == 1 and labels.size:
        classes = np.unique(labels)
        return classes, labels[:, None] == classes
    if labels.ndim != 2 or not labels.size or not np.isin(labels, (0, 1)).all():
        raise VidfilterError("labels must be (N,) class names, or an (N, K) matrix of 0 and 1")
    return np.arange(labels.shape[1]), labels.astype(bool)
