"""From images to kernels. Dot products are taken once and serve every split."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from scipy.linalg.blas import ssyrk
from threadpoolctl import threadpool_limits

from vidfilter.features import EncoderSettings, FrameEncoder
from vidfilter.workers.local import usable_cores

View = Callable[[np.ndarray], np.ndarray]
Kernel = Callable[[np.ndarray], np.ndarray]
"""Given the indices of T training images, the (N, T) kernel between all images and those."""

_COLUMNS_AT_ONCE = 4096
_HALF_RANGE = 2**15


def in_threads(work: Callable, items: Iterable) -> list:
    """`work` on each item, on all cores. The encoders and the SVM release the GIL."""
    with threadpool_limits(1), ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(work, items))


def variant(encoder: FrameEncoder, /, **changes: object) -> FrameEncoder:
    """An encoder with other settings, and the same PCA, codebook and mixture."""
    return FrameEncoder.from_arrays(replace(encoder.settings, **changes), encoder.to_arrays())


def whole(vector: np.ndarray) -> np.ndarray:
    return vector


def bossa_parts(settings: EncoderSettings) -> tuple[View, View]:
    """Views of a BOSSA or BossaNova vector: its histograms, and its counts."""
    cells, words = settings.pyramid, settings.words
    return (
        lambda vector: vector.reshape(cells, -1)[:, :-words].ravel(),
        lambda vector: vector.reshape(cells, -1)[:, -words:].ravel(),
    )


def dot_products(
    encoder: FrameEncoder, images: Sequence[np.ndarray], views: Sequence[View] = (whole,)
) -> list[np.ndarray]:
    """The (N, N) dot products of the images' vectors, for each view of them.

    Vectors are held in half precision: the Fisher vectors alone would otherwise take 12 GB.
    """
    widths = [len(view(np.zeros(encoder.size))) for view in views]
    stored = [np.empty((len(images), width), np.float16) for width in widths]
    scales = np.empty((len(views), len(images)), np.float32)

    def encode(index: int) -> None:
        vector = encoder.encode(images[index])
        for view, rows, scale in zip(views, stored, scales, strict=True):
            values = view(vector)
            scale[index] = np.abs(values).max() / _HALF_RANGE or 1
            rows[index] = values / scale[index]

    in_threads(encode, range(len(images)))
    return [
        _gram(rows) * np.outer(scale, scale) for rows, scale in zip(stored, scales, strict=True)
    ]


def _gram(rows: np.ndarray) -> np.ndarray:
    upper = np.zeros((len(rows), len(rows)), np.float32, order="F")
    for start in range(0, rows.shape[1], _COLUMNS_AT_ONCE):
        block = rows[:, start : start + _COLUMNS_AT_ONCE].astype(np.float32)
        upper = ssyrk(1.0, block.T, beta=1.0, c=upper, trans=1, overwrite_c=1)
    return upper + np.triu(upper, 1).T


def at_unit_length(dots: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.where(dots.diagonal() > 0, dots.diagonal(), 1))
    return dots / np.outer(lengths, lengths)


def linear(dots: np.ndarray) -> Kernel:
    return lambda train: dots[:, train]


def gaussian(dots: np.ndarray) -> Kernel:
    """exp(-d / mean d), with d the squared distance and its mean taken over training pairs."""
    norms = dots.diagonal()

    def kernel(train: np.ndarray) -> np.ndarray:
        squared = norms[:, None] + norms[train] - 2 * dots[:, train]
        return np.exp(-squared * (len(train) * (len(train) - 1) / squared[train].sum()))

    return kernel


def weighted_sum(first: Kernel, second: Kernel, weight: float) -> Kernel:
    return lambda train: weight * first(train) + (1 - weight) * second(train)
