"""A large library of made-up videos, for the benchmarks. At full size it takes about 3.5 GB.

python benchmarks/generated_library.py FILE [--videos N]
"""

import argparse
import hashlib
from pathlib import Path

import cv2
import numpy as np

from vidfilter.extractors.signature import SIGNATURE_LENGTH
from vidfilter.fs.files import Stamp
from vidfilter.library import Library
from vidfilter.library.recording import record_analysis, record_file
from vidfilter.results import SIGNATURE_TYPE, Analysis, Keyframe, Reading, VideoResult
from vidfilter.rules import Rule
from vidfilter.scan.model_choice import make_current
from vidfilter.scorers.starter import Starter

KEYFRAMES_PER_VIDEO = 10
_SHOT_S = 4.0
_VIDEOS_PER_TRANSACTION = 200


def random_signatures(count: int, rng: np.random.Generator) -> np.ndarray:
    """Unit vectors with no negative value, like real signatures."""
    vectors = rng.random((count, SIGNATURE_LENGTH), np.float32)
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(SIGNATURE_TYPE)


def _thumbnail(rng: np.random.Generator) -> bytes:
    picture = cv2.resize(rng.integers(0, 256, (2, 3, 3), np.uint8), (64, 36))
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 50])[1].tobytes()


def _result(number: int, model: Starter, rng: np.random.Generator) -> VideoResult:
    scores = rng.beta(*((4, 3) if number % 20 == 0 else (1, 12)), KEYFRAMES_PER_VIDEO).tolist()
    return VideoResult(
        path=Path(f"/archive/{number // 500:03}/video {number:05}.mp4"),
        sha256=hashlib.sha256(str(number).encode()).hexdigest(),
        status="ok",
        model=model.name,
        rule=Rule(model.threshold),
        keyframes=[
            Keyframe(i, i * _SHOT_S, (i + 1) * _SHOT_S, 100 * i + 50, (i + 0.5) * _SHOT_S, score)
            for i, score in enumerate(scores)
        ],
        frames=100 * KEYFRAMES_PER_VIDEO,
        shots=KEYFRAMES_PER_VIDEO,
        duration_s=_SHOT_S * KEYFRAMES_PER_VIDEO,
    )


def generate_library(path: Path, videos: int = 50_000) -> None:
    """Write a library of `videos` videos with ten keyframes each. None of their files exists."""
    rng, model = np.random.default_rng(0), Starter()
    signatures = [vector.tobytes() for vector in random_signatures(4096, rng)]
    thumbnails = [_thumbnail(rng) for _ in range(256)]
    with Library(path, create=True) as library:
        stored = make_current(library, model)
        for first in range(0, videos, _VIDEOS_PER_TRANSACTION):
            with library.writing():
                for number in range(first, min(first + _VIDEOS_PER_TRANSACTION, videos)):
                    result = _result(number, model, rng)
                    picks = rng.integers(len(signatures), size=KEYFRAMES_PER_VIDEO).tolist()
                    analysis = Analysis(
                        result,
                        [signatures[pick] for pick in picks],
                        [thumbnails[pick % len(thumbnails)] for pick in picks],
                    )
                    record_analysis(library, analysis, Reading(), stored)
                    record_file(library, result.path, Stamp(10**7, 0, 0, number), result.sha256)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--videos", type=int, default=50_000)
    arguments = parser.parse_args()
    if arguments.file.exists():
        parser.error(f"{arguments.file} exists")
    generate_library(arguments.file, arguments.videos)
