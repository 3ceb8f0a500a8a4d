"""Made-up footage for the tests of copies: lists of pictures, four to a second."""

import hashlib
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from library_fixtures import record, signatures
from vidfilter.extractors.frame_hashes import FrameHasher
from vidfilter.fs.files import Stamp

BLACK = np.zeros((96, 128, 3), np.uint8)


@cache
def picture(seed):
    """A texture with detail at several scales, as a photo has."""
    rng = np.random.default_rng(seed)
    layers = [
        cv2.resize(rng.normal(size=(cells, cells)), (128, 96), interpolation=cv2.INTER_CUBIC)
        for cells in (5, 10, 20)
    ]
    grey = np.clip(135 + 28 * layers[0] + 20 * layers[1] + 12 * layers[2], 30, 255)
    return np.dstack([grey.astype(np.uint8)] * 3)


def shot(seed, seconds, fps=4):
    """One picture that turns into another every two seconds."""
    times = np.arange(round(seconds * fps)) / fps / 2
    keys = [picture(1000 * seed + number) for number in range(int(seconds / 2) + 2)]
    return [cv2.addWeighted(keys[int(t)], 1 - t % 1, keys[int(t) + 1], t % 1, 0) for t in times]


def hashes_of(pictures, every=1):
    hasher = FrameHasher()
    for number in range(0, len(pictures), every):
        hasher.add_picture(number / 4, np.ascontiguousarray(pictures[number]))
    return hasher.packed()


def add(library, name, pictures, *, content=None, every=1, **fields):
    """Record footage as if it were scanned, with a keyframe each two seconds. Return its hash."""
    sha256 = hashlib.sha256((content or name).encode()).hexdigest()
    count = -(-len(pictures) // 8)
    fields |= {"stamp": Stamp(1, 0, 0, 0), "frame_hashes": hashes_of(pictures, every)}
    path, scores = Path(library.path.parent, name), [0.1] * count
    record(library, path, sha256, scores, signatures(count, 0), [b""] * count, **fields)
    return sha256
