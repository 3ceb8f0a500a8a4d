"""Finding the harmless keyframes of positive videos, which must not be learnt as positive."""

import numpy as np

_SMALLEST_SHARE = 0.25  # below it, an estimate is mostly noise


def harmless_keyframes(scores: np.ndarray, labels: np.ndarray, videos: np.ndarray) -> np.ndarray:
    """A mask of the positive rows whose held-out scores are like negative ones'.

    If a share h of the positive rows is harmless, then h * q of them score under the negatives'
    quantile q. That gives h, and the lowest-scoring share h is taken, but no video's best row.
    """
    at_half, at_nine_tenths = (
        np.mean(scores[labels] < np.quantile(scores[~labels], q)) / q for q in (0.5, 0.9)
    )
    # The second is the steadier, but also grows where the classes merely overlap.
    share = min(1.5 * at_half, at_nine_tenths, 1)
    if share < _SMALLEST_SHARE:
        return np.zeros(len(labels), bool)
    best = np.full(videos.max() + 1, -np.inf)
    np.maximum.at(best, videos[labels], scores[labels])
    return labels & (scores < np.minimum(np.quantile(scores[labels], share), best[videos]))
