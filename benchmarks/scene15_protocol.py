"""Random splits, one-versus-all SVMs, and choices made inside each split's training images."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import mode

import numpy as np
from scene15_kernels import Kernel, in_threads
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

C = 10
INNER_FOLDS = 3


@dataclass(frozen=True)
class Outcome:
    accuracies: np.ndarray
    """For each split, the mean of the classes' rates, as is usual on 15-Scenes."""
    image_accuracies: np.ndarray
    """For each split, the share of all test images that were labelled correctly."""
    choice: float | None
    """The value that cross-validation chose most often, if there was a choice."""

    def record(self, name: str) -> dict:
        return {
            "name": name,
            "accuracy": self.accuracies.mean(),
            "spread": self.accuracies.std(ddof=1),
            "image_accuracy": self.image_accuracies.mean(),
            "choice": self.choice,
        }


class Splits:
    def __init__(self, labels: np.ndarray, count: int, per_class: int) -> None:
        rng = np.random.default_rng(0)
        self.labels = labels
        classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        self.training_sets = [
            np.concatenate([rng.permutation(members)[:per_class] for members in classes])
            for _ in range(count)
        ]

    def score(self, kernel: Kernel) -> Outcome:
        return self.score_best({None: kernel})

    def score_best(self, kernels: Mapping[float | None, Kernel]) -> Outcome:
        """In each split, test the kernel that cross-validates best on its training images."""

        def one_split(train: np.ndarray) -> tuple[float, float, float | None]:
            known, choice = self.labels[train], next(iter(kernels))
            if len(kernels) > 1:
                choice = max(
                    kernels, key=lambda key: _inner_hits(kernels[key](train)[train], known)
                )
            test = np.setdiff1d(np.arange(len(self.labels)), train)
            kernel, truth = kernels[choice](train), self.labels[test]
            predicted = _predict(kernel[train], known, kernel[test])
            return balanced_accuracy_score(truth, predicted), np.mean(predicted == truth), choice

        by_class, by_image, choices = zip(*in_threads(one_split, self.training_sets), strict=True)
        return Outcome(np.array(by_class), np.array(by_image), mode(choices))


def _inner_hits(kernel: np.ndarray, labels: np.ndarray) -> int:
    return sum(
        np.sum(
            _predict(kernel[np.ix_(fit, fit)], labels[fit], kernel[np.ix_(held, fit)])
            == labels[held]
        )
        for fit, held in StratifiedKFold(INNER_FOLDS).split(labels, labels)
    )


def _predict(training: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The class whose one-versus-all SVM gives the widest margin."""
    training, classes = np.ascontiguousarray(training, dtype=np.float64), np.unique(labels)
    coefficients, intercepts = np.zeros((len(labels), len(classes))), np.zeros(len(classes))
    for index, label in enumerate(classes):
        svm = SVC(C=C, kernel="precomputed").fit(training, labels == label)
        coefficients[svm.support_, index], intercepts[index] = svm.dual_coef_[0], svm.intercept_[0]
    return classes[np.argmax(test @ coefficients + intercepts, axis=1)]
