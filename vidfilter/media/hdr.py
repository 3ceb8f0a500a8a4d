"""High dynamic range pictures as ordinary ones (ITU-R BT.2100 to BT.709)."""

from functools import cache

import cv2
import numpy as np

PQ, HLG = 16, 18  # FFmpeg's numbers for these transfer functions
_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000
_KNEE = 0.8  # light above this share of white is compressed instead of clipped
_BT2020_LUMA = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def to_standard_range(rgb16: np.ndarray, transfer: int) -> np.ndarray:
    """(H, W, 3) uint16 in BT.2020 with a PQ or HLG transfer, as uint8 in BT.709."""
    light = _light_table(transfer)[rgb16]
    if transfer == HLG:  # scene light to display light, with a system gamma of 1.2
        gain = cv2.transform(light, _BT2020_LUMA) ** 0.2 * (_HLG_PEAK_NITS / _WHITE_NITS)
        light *= gain[..., None]
    light = np.maximum(cv2.transform(light, _BT2020_TO_BT709), 0)
    # One factor for all three channels keeps the hue.
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], _KNEE))
    room, excess = 1 - _KNEE, peak - _KNEE
    light *= ((_KNEE + room * excess / (room + excess)) / peak)[..., None]
    return cv2.convertScaleAbs(light ** (1 / 2.4), alpha=255)


@cache
def _light_table(transfer: int) -> np.ndarray:
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        light = ratio ** (1 / 0.1593017578125) * 10_000 / _WHITE_NITS
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, upper)
    return light.astype(np.float32)
