"""Each descriptor's k nearest codewords, exactly, without sorting."""

import numpy as np

from vidfilter.features.compiled import compiled, f32

# Descriptors handled at once, so that their distances to every codeword stay in the cache.
_BATCH = 256
# Below this share of the squared lengths, |x|^2 + |c|^2 - 2xc has lost too many digits.
_CANCELLATION = 1e-3


class NearestWords:
    def __init__(self, centers: np.ndarray) -> None:
        self._centers = centers
        self._scaled = np.float32(-2) * centers
        self._norms = np.square(centers, dtype=np.float64).sum(axis=1).astype(np.float32)

    def find(self, descriptors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """(N, k) indices, ascending in each row, and their Euclidean distances.

        Of codewords equally far, the earlier wins. `descriptors` is contiguous float32 (N, D).
        """
        words = np.empty((len(descriptors), k), np.int32)
        distances = np.empty((len(descriptors), k), np.float32)
        for start in range(0, len(descriptors), _BATCH):
            batch = slice(start, start + _BATCH)
            scores = self._scaled @ descriptors[batch].T
            _select(scores, _upper_bounds(scores, self._norms, k), words[batch], distances[batch])
            _finish(descriptors[batch], self._centers, words[batch], distances[batch])
        return words, distances


@compiled
def _upper_bounds(scores: np.ndarray, norms: np.ndarray, k: int) -> np.ndarray:
    """Add |c|^2 to (M, N) `scores`, and give each column a value that at least k do not exceed.

    It is the k-th smallest of the minima of 4k groups of codewords, which lets through only one
    or two too many. Inner loops run across descriptors, without branches, so they vectorise.
    """
    words, count = scores.shape
    groups = min(4 * k, words)
    smallest = np.empty((k + 1, count), np.float32)
    for rank in range(k):
        for n in range(count):
            smallest[rank, n] = np.inf
    carried = smallest[k]
    for group in range(groups):
        for n in range(count):
            carried[n] = np.inf
        for word in range(group * words // groups, (group + 1) * words // groups):
            row, norm = scores[word], norms[word]
            for n in range(count):
                row[n] += norm
                carried[n] = min(carried[n], row[n])
        for rank in range(min(k, group + 1)):
            kept = smallest[rank]
            for n in range(count):
                kept[n], carried[n] = min(kept[n], carried[n]), max(kept[n], carried[n])
    return smallest[k - 1]


# The position of a lone set bit, looked up by the top 5 bits of its product with this number.
_DE_BRUIJN = 0x077CB531
_BIT_POSITIONS = np.argsort([(_DE_BRUIJN << bit) % 2**32 >> 27 for bit in range(32)])


@compiled
def _select(scores: np.ndarray, bounds: np.ndarray, words: np.ndarray, best: np.ndarray) -> None:
    """Fill (N, k) `words` and `best` with the k lowest scores of each column."""
    total, count = scores.shape
    k = words.shape[1]
    masks = np.zeros(((total + 31) // 32, count), np.uint32)
    for word in range(total):
        row, mask_row, bit = scores[word], masks[word // 32], np.uint32(1 << (word % 32))
        for n in range(count):
            mask_row[n] |= bit if row[n] <= bounds[n] else np.uint32(0)
    for n in range(count):
        found = 0
        for block in range(len(masks)):
            mask = np.int64(masks[block, n])
            while mask:
                lowest = mask & -mask
                mask ^= lowest
                word = 32 * block + _BIT_POSITIONS[(lowest * _DE_BRUIJN >> 27) & 31]
                score = scores[word, n]
                if found == k:
                    worst = 0
                    for i in range(1, k):
                        worst = i if best[n, i] >= best[n, worst] else worst
                    if score >= best[n, worst]:
                        continue
                    found -= 1
                    for i in range(worst, found):
                        words[n, i], best[n, i] = words[n, i + 1], best[n, i + 1]
                words[n, found], best[n, found] = word, score
                found += 1


@compiled
def _finish(
    descriptors: np.ndarray, centers: np.ndarray, words: np.ndarray, scores: np.ndarray
) -> None:
    """Turn |c|^2 - 2xc into the distance, in place."""
    for n in range(len(descriptors)):
        descriptor, norm = descriptors[n], f32(0)
        for i in range(len(descriptor)):
            norm += descriptor[i] * descriptor[i]
        for j in range(words.shape[1]):
            squared = scores[n, j] + norm
            if squared <= f32(_CANCELLATION) * norm:
                squared = f32(0)
                for i in range(len(descriptor)):
                    difference = descriptor[i] - centers[words[n, j], i]
                    squared += difference * difference
            scores[n, j] = np.sqrt(squared)
