"""Learn a codebook for the default signature from real frames. README.md has the card.

python models/learn_codebook.py -o codebook.npz FOLDER...
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from vidfilter.features import EncoderSettings, fit_encoder

LONG_SIDE = 320
FRAME_STRIDE = 10
DESCRIPTORS = 1_000_000
SUFFIXES = {".avi", ".jpeg", ".jpg", ".mkv", ".mp4", ".png", ".webm"}


def frames_of(path: Path) -> Iterator[np.ndarray]:
    """A still image, or every tenth frame of a video, at the size that a scan works at."""
    with av.open(path) as container:
        for frame in islice(container.decode(video=0), 0, None, FRAME_STRIDE):
            scale = LONG_SIDE / max(frame.width, frame.height)
            size = round(frame.width * scale), round(frame.height * scale)
            yield cv2.resize(frame.to_ndarray(format="rgb24"), size, interpolation=cv2.INTER_AREA)


def main() -> None:
    parser = argparse.ArgumentParser(description="Learn a codebook from images and videos.")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    frames: list[np.ndarray] = []
    for folder in arguments.folders:
        paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
        found = [frame for path in paths for frame in frames_of(path)]
        if not found:
            parser.error(f"no images or videos in {folder}")
        print(f"{folder}: {len(found)} frames of {len(paths)} files")
        frames += found
    encoder = fit_encoder(EncoderSettings(), frames, seed=0, max_descriptors=DESCRIPTORS)
    np.savez(arguments.output, allow_pickle=False, **encoder.to_arrays())
    print(f"{arguments.output}: fingerprint {encoder.fingerprint}")


if __name__ == "__main__":
    main()
