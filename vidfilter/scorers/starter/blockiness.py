"""Measuring and hiding the block edges of coarse compression, which blind the network."""

import cv2
import numpy as np

BLOCKY, VERY_BLOCKY = 0.06, 0.12
_FAINT = 4  # grey levels: a step counts no more than this, so that outlines do not outweigh blocks
_WIDEST_BLOCK = 24


def blockiness(rgb: np.ndarray) -> float:
    """How strongly steps in brightness recur at even spaces, both across and down; 0 for none.

    Any spacing counts, since the video may have been scaled or cropped after it was compressed.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if min(grey.shape) < 2 * _WIDEST_BLOCK:
        return 0.0
    return min(_periodicity(grey), _periodicity(cv2.transpose(grey)))


def deblocked(rgb: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(rgb, (0, 0), 1.2)


def _periodicity(grey: np.ndarray) -> float:
    """The amplitude of the strongest wave in the rows' mean steps, as a share of those steps."""
    steps = np.minimum(cv2.absdiff(grey[1:], grey[:-1]), _FAINT).mean(axis=1)
    relative = steps / (cv2.GaussianBlur(steps, (0, 0), 6).ravel() + 0.5)
    taper, length = np.hanning(len(steps)), 4 * len(steps)
    spectrum = np.abs(np.fft.rfft((relative - relative.mean()) * taper, length))
    return float(2 * spectrum[length // _WIDEST_BLOCK :].max() / taper.sum())
