"""Perceptual hashes of a few frames a second."""

import numpy as np

from vidfilter.media.conversion import FrameConverter
from vidfilter.media.shots import ShotFrame


class FrameHasher:
    """A FrameObserver."""

    def add_frame(self, frame: ShotFrame, converter: FrameConverter) -> None:
        pass

    def add_picture(self, time_s: float, rgb: np.ndarray) -> None:
        pass

    def packed(self) -> bytes:
        return b""
