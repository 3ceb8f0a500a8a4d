"""From labelled keyframes to an SVM. Importing this loads neither scikit-learn nor SciPy."""

from vidfilter.training.folds import MIN_GROUPS_PER_CLASS
from vidfilter.training.models import TrainingResult, train_on_signatures

__all__ = ["MIN_GROUPS_PER_CLASS", "TrainingResult", "train_on_signatures"]
