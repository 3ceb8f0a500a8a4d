"""Made-up footage for the tests of copies: lists of pictures, four to a second."""

import hashlib
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from library_fixtures import record, signatures
from vidfilter.extractors.frame_hashes import FrameHasher
from vidfilter.fs.files import Stamp
from vidfilter.media.keyframe_image import KeyframeImage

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
        hasher.add_picture(number / 4, KeyframeImage.of(np.ascontiguousarray(pictures[number])))
    return hasher.packed()


def add(library, name, pictures, *, content=None, every=1, **fields):
    """Record footage as if it were scanned, with a keyframe each two seconds. Return its hash."""
    sha256 = hashlib.sha256((content or name).encode()).hexdigest()
    count = -(-len(pictures) // 8)
    fields |= {"stamp": Stamp(1, 0, 0, 0), "frame_hashes": hashes_of(pictures, every)}
    path, scores = Path(library.path.parent, name), [0.1] * count
    record(library, path, sha256, scores, signatures(count, 0), [b""] * count, **fields)
    return sha256


def captioned(rgb):
    canvas = np.full((rgb.shape[0] * 13 // 10 // 2 * 2, *rgb.shape[1:]), (250, 250, 90), np.uint8)
    canvas[-len(rgb) :] = rgb
    return cv2.putText(canvas, "Wait for it", (8, 18), 0, 0.5, (0, 0, 0))


def page(photo, seed):
    """A screenshot of one site. The seed chooses the ends of its lines of text."""
    canvas, rng = np.full((720, 1280, 3), 255, np.uint8), np.random.default_rng(seed)
    canvas[:, :170], canvas[:110], canvas[-30:] = 235, (40, 70, 140), 30
    for line in range(20):
        text = "see you later tomorrow for lunch " * 2 + "and then" * int(rng.random() < 0.4)
        cv2.putText(canvas, text, (400 if line < 6 else 210, 180 + 24 * line), 0, 0.6, (0, 0, 0))
    if photo is not None:
        canvas[170:266, 210:338] = photo
    return canvas
