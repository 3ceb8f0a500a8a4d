"""A frame to its vector: descriptors, PCA, pyramid and pooling, by one set of settings."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vidfilter.features.bags import BagOfWords, fit_branches
from vidfilter.features.bossanova import BossaNova
from vidfilter.features.checks import check_whole, checked_array
from vidfilter.features.codebook import Codebook
from vidfilter.features.descriptors import describe
from vidfilter.features.fisher import FisherVector
from vidfilter.features.pca import Projection
from vidfilter.features.pyramid import spatial_pyramid
from vidfilter.features.settings import EncoderSettings

# Of very many frames only some are described, each giving at least this many descriptors.
_FEWEST_PER_FRAME = 50


class Block(NamedTuple):
    """A part of the vector. An SVM's kernel is the weighted sum of its blocks' kernels."""

    columns: slice
    kernel: Literal["gaussian", "linear"]
    weight: float


class FrameEncoder:
    """Settings, and what `fit_encoder` learnt for them."""

    def __init__(self, settings: EncoderSettings, arrays: Mapping[str, ArrayLike]) -> None:
        self.settings = settings
        self.size = settings.size
        self._arrays = {}
        for name, shape in _array_shapes(settings).items():
            if name not in arrays:
                raise ValueError(f"the encoder's array {name!r} is missing")
            self._arrays[name] = checked_array(name, arrays[name], shape).copy()
        self._poolers = _poolers(settings, self._arrays)
        self._projection = None
        if settings.pca:
            self._projection = Projection(self._arrays["pca_mean"], self._arrays["pca_components"])
            if max(np.abs(array).max() for array in vars(self._projection).values()) > 100:
                raise ValueError("pca_mean or pca_components is too large to come from descriptors")

    @classmethod
    def from_arrays(
        cls, settings: EncoderSettings, arrays: Mapping[str, ArrayLike]
    ) -> "FrameEncoder":
        """The reverse of `to_arrays`. Arrays that the settings have no use for are left out."""
        return cls(settings, arrays)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: array.copy() for name, array in self._arrays.items()}

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the settings and the arrays: equal ones make comparable vectors."""
        # Defaults are left out, so that a setting added later changes no older fingerprint.
        changed = self.settings.to_dict().items() - EncoderSettings().to_dict().items()
        digest = hashlib.sha256(json.dumps(sorted(changed)).encode())
        for name in sorted(self._arrays):
            digest.update(self._arrays[name].astype("<f4").tobytes())
        return digest.hexdigest()

    @property
    def blocks(self) -> tuple[Block, ...]:
        settings = self.settings
        if len(self._poolers) == 2 and settings.combination == "kernels":
            return (
                Block(slice(0, self._first_size), "gaussian", settings.bossanova_weight),
                Block(slice(self._first_size, self.size), "linear", 1 - settings.bossanova_weight),
            )
        is_linear = "fisher" in settings.encoder
        return (Block(slice(0, self.size), "linear" if is_linear else "gaussian", 1.0),)

    def encode(self, rgb: ArrayLike) -> np.ndarray:
        """An image, as `hue_sift` takes it, to float32 (size,)."""
        features = describe(rgb, self.settings)
        descriptors = features.descriptors
        if self._projection:
            descriptors = self._projection.apply(descriptors)
        layout = spatial_pyramid(features, self.settings.pyramid, self.settings.level_weight)
        return np.concatenate(
            [
                scale * pooler.encode(descriptors, layout)
                for scale, pooler in zip(self._scales, self._poolers, strict=True)
            ]
        )

    @property
    def has_count_weight(self) -> bool:
        """Whether s has any effect on this encoder's vectors."""
        return "bossanova" in self.settings.encoder and self.settings.weighted

    def with_count_weight(self, count_weight: float) -> "FrameEncoder":
        """The same encoder with another s."""
        return FrameEncoder(replace(self.settings, count_weight=count_weight), self._arrays)

    def reweight(self, vectors: np.ndarray, count_weight: float) -> np.ndarray:
        """This encoder's (..., size) vectors, as `with_count_weight` would have made them."""
        pooler, scale = self._poolers[0], self._scales[0]
        if not self.has_count_weight or not isinstance(pooler, BossaNova):
            raise ValueError("only a weighted BossaNova has a count weight to change")
        out = np.array(vectors, dtype=np.float32)
        if out.shape[-1:] != (self.size,):
            raise ValueError(f"vectors must be {self.size} values long, not of shape {out.shape}")
        part = out[..., : self._first_size]
        part /= scale
        np.multiply(pooler.reweight(part, count_weight), scale, out=part)
        return out

    @property
    def _first_size(self) -> int:
        return self._poolers[0].size * self.settings.pyramid

    @property
    def _scales(self) -> list[float]:
        """What each pooler's vector is multiplied by. A concatenation keeps unit length."""
        if len(self._poolers) == 2 and self.settings.combination == "concatenate":
            share = self.settings.bossanova_weight
            return [share**0.5, (1 - share) ** 0.5]
        return [1.0] * len(self._poolers)


def fit_encoder(
    settings: EncoderSettings,
    frames: Sequence[np.ndarray],
    *,
    seed: int = 0,
    max_descriptors: int = 250_000,
) -> FrameEncoder:
    """Learn what `settings` need (PCA, codebook, mixture) from a random sample of descriptors.

    Frames are taken one at a time and not kept, so the sequence may load them on demand.
    Raises ValueError if they hold too few distinct descriptors.
    """
    check_whole("max_descriptors", max_descriptors, 1, 10**8)
    sample = _sample_descriptors(settings, frames, max_descriptors, np.random.default_rng(seed))
    arrays: dict[str, np.ndarray] = {}
    if settings.pca:
        projection = Projection.fit(sample, settings.pca)
        arrays |= {"pca_mean": projection.mean, "pca_components": projection.components}
        sample = projection.apply(sample)
    if settings.encoder != "fisher":
        codebook = Codebook.fit(sample, settings.words, seed=seed)
        arrays |= {"centers": codebook.centers, "sigmas": codebook.sigmas}
        if settings.encoder == "hbow":
            arrays["branches"] = fit_branches(sample, codebook, settings.bins + 1, seed=seed)
    if "fisher" in settings.encoder:
        fisher = FisherVector.fit(sample, settings.gaussians, seed=seed)
        arrays |= {"weights": fisher.weights, "means": fisher.means, "variances": fisher.variances}
    return FrameEncoder(settings, arrays)


def _sample_descriptors(
    settings: EncoderSettings, frames: Sequence[np.ndarray], limit: int, rng: np.random.Generator
) -> np.ndarray:
    chosen = np.sort(rng.permutation(len(frames))[: -(-limit // _FEWEST_PER_FRAME)])
    sample = np.empty((limit, settings.descriptor_length), np.float32)
    filled = 0
    for done, index in enumerate(chosen):
        descriptors = describe(frames[int(index)], settings).descriptors
        share = (limit - filled) // (len(chosen) - done)
        taken = descriptors[rng.permutation(len(descriptors))[:share]]
        sample[filled : filled + len(taken)] = taken
        filled += len(taken)
    if not filled:
        raise ValueError("too few descriptors to learn from: no frame is 16 pixels on both sides")
    return sample[:filled]


def _array_shapes(settings: EncoderSettings) -> dict[str, tuple[int, ...]]:
    length, dimensions = settings.descriptor_length, settings.dimensions
    shapes: dict[str, tuple[int, ...]] = {}
    if settings.pca:
        shapes |= {"pca_mean": (length,), "pca_components": (dimensions, length)}
    if settings.encoder != "fisher":
        shapes |= {"centers": (settings.words, dimensions), "sigmas": (settings.words,)}
    if settings.encoder == "hbow":
        shapes["branches"] = (settings.words, settings.bins + 1, dimensions)
    if "fisher" in settings.encoder:
        shapes["weights"] = (settings.gaussians,)
        shapes["means"] = shapes["variances"] = (settings.gaussians, dimensions)
    return shapes


def _poolers(
    settings: EncoderSettings, arrays: Mapping[str, np.ndarray]
) -> list[BagOfWords | BossaNova | FisherVector]:
    poolers: list[BagOfWords | BossaNova | FisherVector] = []
    if "centers" in arrays:
        codebook = Codebook(arrays["centers"], arrays["sigmas"])
        if settings.encoder in ("bow", "hbow"):
            return [BagOfWords(codebook, root=settings.root_bow, branches=arrays.get("branches"))]
        if settings.encoder == "bossa":
            settings = replace(settings, weighted=False, soft=False, power_norm=False)
        poolers.append(
            BossaNova(
                codebook,
                bins=settings.bins,
                neighbors=settings.neighbors if settings.soft else 1,
                lambda_min=settings.lambda_min,
                lambda_max=settings.lambda_max,
                count_weight=settings.count_weight if settings.weighted else 1.0,
                power_norm=settings.power_norm,
                block_norm=settings.block_norm,
            )
        )
    if "means" in arrays:
        poolers.append(FisherVector(arrays["weights"], arrays["means"], arrays["variances"]))
    return poolers
