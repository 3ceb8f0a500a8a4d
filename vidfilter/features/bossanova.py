"""BossaNova pooling (Avila et al. 2013), and BOSSA, which is it without its three improvements."""

import numpy as np
from numpy.typing import ArrayLike

from vidfilter.features.checks import check_number
from vidfilter.features.codebook import Codebook
from vidfilter.features.compiled import compiled, f32
from vidfilter.features.norms import unit_l1, unit_l2
from vidfilter.features.pyramid import Layout, checked_layout
from vidfilter.features.settings import EncoderSettings


class BossaNova:
    """For each codeword, a histogram z of its distances to an image's descriptors, and a count N.

    Each descriptor is shared among its `neighbors` nearest codewords in proportion to
    exp(-d / sigma^2) (equation 4). A share adds to N and, if d / sigma lies from `lambda_min` to
    `lambda_max`, to one of `bins` equal bins of z. The signature is sqrt(z), codeword by codeword,
    then `count_weight` * sqrt(N), scaled to unit length (equations 3 and 5).

    BOSSA is `neighbors=1, count_weight=1, power_norm=False`. For `power_norm` and `block_norm`
    see `EncoderSettings`.
    """

    def __init__(
        self,
        codebook: Codebook,
        bins: int = 10,
        neighbors: int = 10,
        lambda_min: float = 0.0,
        lambda_max: float = 3.0,
        count_weight: float = 1e-3,
        *,
        power_norm: bool = True,
        block_norm: str = "parts",
    ) -> None:
        if not isinstance(codebook, Codebook):
            raise ValueError(f"codebook must be a Codebook, not {type(codebook).__name__}")
        self.codebook = codebook
        self._settings = EncoderSettings(
            bins=bins,
            neighbors=neighbors,
            lambda_min=lambda_min,
            lambda_max=lambda_max,
            count_weight=count_weight,
            power_norm=power_norm,
            block_norm=block_norm,
        )
        self.size = len(codebook) * (self._settings.bins + 1)

    def encode(self, descriptors: ArrayLike, layout: Layout | None = None) -> np.ndarray:
        """(N, D) descriptors to float32 (M * (B + 1),); no descriptors give zeros.

        With a layout from `spatial_pyramid`, one such run for each cell, normalised together.
        """
        settings, words = self._settings, len(self.codebook)
        nearest, distances = self.codebook.nearest(descriptors, min(settings.neighbors, words))
        layout = checked_layout(layout, len(nearest))
        by_tile = np.zeros((layout.tile_count, self.size))
        limits = settings.lambda_min, settings.lambda_max
        _pool(nearest, distances, self.codebook.sigmas, layout.tiles, *limits, by_tile)
        cells = layout.add_up(by_tile.astype(np.float32))
        histograms, counts = cells[:, :-words], cells[:, -words:]
        if settings.power_norm:
            np.sqrt(cells, out=cells)
        else:
            block = settings.bins if settings.block_norm == "codewords" else histograms.size
            histograms[:] = unit_l1(histograms.reshape(-1, block)).reshape(histograms.shape)
            counts[:] = unit_l1(counts.ravel()).reshape(counts.shape)
        counts *= settings.count_weight
        return unit_l2(cells.ravel()) if settings.power_norm else cells.ravel()

    def reweight(self, signatures: np.ndarray, count_weight: float) -> np.ndarray:
        """(..., size) signatures as `encode` would have made them with another `count_weight`."""
        check_number("the count weight to start from", self._settings.count_weight, 1e-9, np.inf)
        check_number("count_weight", count_weight, 0, 1000)
        out = np.array(signatures, dtype=np.float32, order="C")
        counts = out.reshape(-1, self.size)[:, -len(self.codebook) :]
        counts *= count_weight / self._settings.count_weight
        return unit_l2(out) if self._settings.power_norm else out


@compiled
def _pool(
    nearest: np.ndarray,
    distances: np.ndarray,
    sigmas: np.ndarray,
    tiles: np.ndarray,
    low: float,
    high: float,
    out: np.ndarray,
) -> None:
    k, words = nearest.shape[1], len(sigmas)
    bins = out.shape[1] // words - 1
    shares = np.empty(k, np.float32)
    for n in range(len(nearest)):
        least = f32(np.inf)
        for j in range(k):
            sigma = sigmas[nearest[n, j]]
            shares[j] = distances[n, j] / (sigma * sigma)
            least = min(least, shares[j])
        total = 0.0
        for j in range(k):
            shares[j] = np.exp(least - shares[j])  # the largest is 1, so the total is never 0
            total += shares[j]
        tile = out[tiles[n]]
        for j in range(k):
            word, share = nearest[n, j], shares[j] / total
            tile[words * bins + word] += share
            ratio = np.float64(distances[n, j] / sigmas[word])
            if low <= ratio <= high:
                tile[word * bins + min(int((ratio - low) * bins / (high - low)), bins - 1)] += share
