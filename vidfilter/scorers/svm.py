"""A trained model: an encoder, an SVM on its vectors, and a sigmoid."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from vidfilter.errors import ModelError
from vidfilter.extractors.embedding import Embedder
from vidfilter.extractors.protocol import Extractor
from vidfilter.extractors.signature import extractor_for, shipped_encoder
from vidfilter.features.encoder import FrameEncoder
from vidfilter.scorers.margins import GaussianTerm, Margins, Sigmoid
from vidfilter.scorers.protocol import Scorer


@dataclass(frozen=True, eq=False, kw_only=True)
class SvmModel:
    name: str
    encoder: FrameEncoder | Embedder
    margins: Margins
    sigmoid: Sigmoid
    threshold: float = 0.5
    max_shot: float | None = None  # of its training keyframes, if known
    brings: Scorer | None = None  # the detector that it replaced, to be a second opinion

    review_threshold = 0.4

    @classmethod
    def on_signatures(
        cls,
        support: np.ndarray,
        coefficients: np.ndarray,
        *,
        gamma: float = 1.0,
        intercept: float = 0.0,
        name: str = "svm",
    ) -> Self:
        """A model on the shipped encoder, from (S, 2816) support vectors and (S,) coefficients."""
        term = GaussianTerm(0, support, np.asarray(coefficients, np.float64), gamma)
        margins = Margins((term,), intercept)
        return cls(name=name, encoder=shipped_encoder(), margins=margins, sigmoid=Sigmoid())

    @cached_property
    def extractor(self) -> Extractor:
        return extractor_for(self.encoder)

    @cached_property
    def fingerprint(self) -> str:
        numbers, arrays = self.classifier_parts()
        encoder = (
            self.encoder.key if isinstance(self.encoder, Embedder) else self.encoder.fingerprint
        )
        brought = [self.brings.fingerprint] if self.brings else []
        digest = hashlib.sha256(json.dumps([encoder, numbers, *brought]).encode())
        for key, array in arrays.items():
            digest.update(f"{key}{array.dtype}{array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def classifier_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Everything but the encoder that decides the scores, as JSON values and named arrays."""
        terms, arrays = [], {}
        for index, term in enumerate(self.margins.terms):
            arrays[f"term{index}.coefficients"] = term.coefficients
            if isinstance(term, GaussianTerm):
                arrays[f"term{index}.support"] = term.support
                terms.append(
                    {"kernel": "gaussian", "start": term.start, "gamma": float(term.gamma)}
                )
            else:
                terms.append({"kernel": "linear", "start": term.start})
        numbers = {
            "terms": terms,
            "intercept": float(self.margins.intercept),
            "sigmoid": {key: float(value) for key, value in asdict(self.sigmoid).items()},
            "threshold": float(self.threshold),
        }
        return numbers, arrays

    def score(self, vectors: np.ndarray) -> np.ndarray:
        """Score (N, D) vectors made by this model's encoder."""
        if vectors.shape[1:] != (self.encoder.size,):
            raise ModelError(
                f"{self.name} scores rows of {self.encoder.size} values, not {vectors.shape}"
            )
        scores = self.sigmoid(self.margins(vectors))
        if np.isnan(scores).any():  # NaN is below no threshold, so it would pass for clean
            raise ModelError(f"{self.name} gives scores that are not numbers")
        return scores
