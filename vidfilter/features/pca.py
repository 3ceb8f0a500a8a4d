"""Principal component analysis of descriptors."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Projection:
    """Onto the leading principal components. It does not whiten, so distances keep their scale."""

    mean: np.ndarray
    """float32 (D,)."""
    components: np.ndarray
    """float32 (kept, D)."""

    @classmethod
    def fit(cls, sample: np.ndarray, kept: int) -> "Projection":
        from sklearn.decomposition import PCA

        if len(sample) <= kept or (sample == sample[0]).all():
            raise ValueError(f"too few distinct descriptors to learn {kept} principal components")
        fitted = PCA(kept, svd_solver="covariance_eigh").fit(sample)
        return cls(fitted.mean_, np.ascontiguousarray(fitted.components_))

    def apply(self, descriptors: np.ndarray) -> np.ndarray:
        projected = descriptors @ self.components.T
        projected -= self.components @ self.mean
        return projected
