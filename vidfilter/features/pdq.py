"""PDQ, the open perceptual hash, of grey pictures that are already 64 x 64."""

import cv2
import numpy as np

SIDE = 64
_COSINES = (
    np.sqrt(2 / SIDE) * np.cos(np.pi / SIDE * np.outer(np.arange(1, 17), np.arange(SIDE) + 0.5))
).astype(np.float32)
_PERCENT = (np.arange(256) * 100 // 255).astype(np.uint8)


def pdq_hashes(pictures: np.ndarray) -> np.ndarray:
    """From (..., 64, 64) to (..., 32) bytes: which of 16 x 16 frequencies exceed their median.

    Bit 16 * row + column is the frequency (row + 1, column + 1), counted from the lowest bit of the
    first byte. So the bytes in reverse are PDQ's usual hexadecimal form.
    """
    spectrum = _COSINES @ pictures.astype(np.float32) @ _COSINES.T
    spectrum = spectrum.reshape(*pictures.shape[:-2], 256)
    median = np.partition(spectrum, 127)[..., 127:128]
    return np.packbits(spectrum > median, axis=-1, bitorder="little")


def pdq_qualities(pictures: np.ndarray) -> np.ndarray:
    """For (n, 64, 64) bytes: from 0 for a flat picture to 100, by the steps between neighbours."""
    rows, lines = pictures.reshape(len(pictures), -1), pictures.reshape(-1, SIDE)
    steps = cv2.absdiff(rows[:, SIDE:], rows[:, :-SIDE]), cv2.absdiff(lines[:, 1:], lines[:, :-1])
    percents = (cv2.LUT(step, _PERCENT).reshape(len(pictures), -1) for step in steps)
    down, across = (cv2.reduce(one, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S) for one in percents)
    return np.minimum((down + across).ravel() // 90, 100)
