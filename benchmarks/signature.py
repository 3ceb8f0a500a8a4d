"""A whole signature against OpenCV's SIFT alone, on the same patches: CPU time on one core.

python benchmarks/signature.py
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import cv2
import numpy as np
from skimage import data
from threadpoolctl import threadpool_limits

from vidfilter.extractors.signature import shipped_encoder
from vidfilter.features import hue_sift

ROUNDS = 40
TARGET = 2.0
# OpenCV's bins are 1.5 keypoint sizes wide, and ours are 4 pixels.
KEYPOINT_SIZE = 4 / 1.5


def milliseconds(work: Callable[[np.ndarray], object], frames: list[np.ndarray]) -> float:
    start = time.process_time()
    for frame in frames:
        work(frame)
    return 1000 * (time.process_time() - start) / len(frames)


def main() -> int:
    photos = data.astronaut(), data.coffee(), data.chelsea(), data.rocket()
    frames = [cv2.resize(photo, (320, 240), interpolation=cv2.INTER_AREA) for photo in photos]
    positions = hue_sift(frames[0]).positions.tolist()
    keypoints = [cv2.KeyPoint(x, y, KEYPOINT_SIZE, 0) for x, y in positions]
    contenders = {
        "OpenCV's SIFT alone": partial(cv2.SIFT.create().compute, keypoints=keypoints),
        "HueSIFT alone": hue_sift,
        "whole signature": shipped_encoder().encode,
    }
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        # Taking turns spreads any other load evenly. The first round only warms up.
        rounds = [
            [milliseconds(work, frames) for work in contenders.values()] for _ in range(ROUNDS + 1)
        ][1:]
    times = [median(column) for column in zip(*rounds, strict=True)]
    print(f"320x240, {len(keypoints)} patches, median of {ROUNDS} rounds of {len(frames)} photos")
    for name, each in zip(contenders, times, strict=True):
        print(f"{name:20} {each:6.2f} ms  {times[0] / each:4.1f}x")
    return 0 if times[0] / times[-1] >= TARGET else 1


if __name__ == "__main__":
    raise SystemExit(main())
