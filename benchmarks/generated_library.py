"""A large library of made-up videos or pictures, for the benchmarks. It can take 4.5 GB.

python benchmarks/generated_library.py FILE [--videos N | --pictures N]
"""

import argparse
import hashlib
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from vidfilter.extractors.protocol import VECTOR_TYPE
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.fs.files import Stamp
from vidfilter.library import Library
from vidfilter.library.containers import Item, Opening
from vidfilter.results import Analysis, KeyframePosition, ReadSettings
from vidfilter.scan.library_rule import reserve_model, rule_for, set_rule
from vidfilter.scorers.starter import Starter

KEYFRAMES_PER_VIDEO = 10
_MODEL = Starter()
_SHOT_S = 4.0
_VIDEOS_PER_TRANSACTION = 200


def random_signatures(count: int, rng: np.random.Generator) -> np.ndarray:
    """Unit vectors with no negative value, like real signatures."""
    vectors = rng.random((count, SIGNATURE.size), np.float32)
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(VECTOR_TYPE)


def _thumbnail(rng: np.random.Generator) -> bytes:
    picture = cv2.resize(rng.integers(0, 256, (2, 3, 3), np.uint8), (320, 180))
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 50])[1].tobytes()


def _analysis(
    number: int, signatures: np.ndarray, thumbnails: list[bytes], rng: np.random.Generator
) -> Analysis:
    scores = rng.beta(*((4, 3) if number % 20 == 0 else (1, 12)), KEYFRAMES_PER_VIDEO)
    picks = rng.integers(len(signatures), size=KEYFRAMES_PER_VIDEO)
    return Analysis(
        status="ok",
        frames=100 * KEYFRAMES_PER_VIDEO,
        duration_s=_SHOT_S * KEYFRAMES_PER_VIDEO,
        keyframes=[
            KeyframePosition(i, i * _SHOT_S, (i + 1) * _SHOT_S, 100 * i + 50, (i + 0.5) * _SHOT_S)
            for i in range(KEYFRAMES_PER_VIDEO)
        ],
        thumbnails=[thumbnails[pick % len(thumbnails)] for pick in picks],
        outputs={_MODEL.fingerprint: scores, SIGNATURE.key: signatures[picks]},
    )


def generate_library(path: Path, videos: int = 50_000, *, with_signatures: bool = True) -> None:
    """Write a library of `videos` videos with ten keyframes each. None of their files exists."""
    rng = np.random.default_rng(0)
    signatures = random_signatures(4096, rng)
    thumbnails = [_thumbnail(rng) for _ in range(256)]
    with Library(path, create=True) as library:
        set_rule(library, _MODEL, rule_for(library, _MODEL))
        stored = reserve_model(library, _MODEL)
        for first in range(0, videos, _VIDEOS_PER_TRANSACTION):
            with library.writing():
                for number in range(first, min(first + _VIDEOS_PER_TRANSACTION, videos)):
                    file = Path(f"/archive/{number // 500:03}/video {number:05}.mp4")
                    sha256 = hashlib.sha256(str(number).encode()).hexdigest()
                    analysis = _analysis(number, signatures, thumbnails, rng)
                    if not with_signatures:
                        analysis = replace(
                            analysis,
                            outputs={_MODEL.fingerprint: analysis.outputs[_MODEL.fingerprint]},
                        )
                    library.record_analysis(file, sha256, analysis, ReadSettings(), stored)
                    library.record_file(file, Stamp(10**7, 0, 0, number), sha256)


def generate_archives(path: Path, pictures: int = 500_000, archives: int = 5) -> None:
    """Write a library of a few archives that hold this many pictures, without signatures."""
    rng = np.random.default_rng(0)
    thumbnails, keyframes = [_thumbnail(rng) for _ in range(256)], [KeyframePosition(0, 0, 0, 0, 0)]
    with Library(path, create=True) as library:
        set_rule(library, _MODEL, rule_for(library, _MODEL))
        stored = reserve_model(library, _MODEL)
        for archive in range(archives):
            file, items = Path(f"/evidence/backup {archive}.zip"), []
            with library.writing():
                for number in range(archive, pictures, archives):
                    sha256 = hashlib.sha256(str(number).encode()).hexdigest()
                    score = rng.beta(*((4, 3) if number % 20 == 0 else (1, 12)))
                    analysis = Analysis(
                        status="ok",
                        frames=1,
                        format="JPEG picture",
                        keyframes=keyframes,
                        thumbnails=[thumbnails[number % len(thumbnails)]],
                        outputs={_MODEL.fingerprint: [score]},
                    )
                    library.record_analysis(file, sha256, analysis, ReadSettings(), stored)
                    name = f"Users/someone/Pictures/{number // 1000:03}/IMG_{number:06}.jpg"
                    items.append(Item(name, sha256, size=int(rng.integers(10**3, 10**7))))
                sha256 = hashlib.sha256(bytes(file)).hexdigest()
                holder = Analysis(status="no_video", format="ZIP archive", holds_items=True)
                library.record_analysis(file, sha256, holder, ReadSettings(), stored)
                library.record_items(sha256, Opening(True), items)
                library.record_file(file, Stamp(10**9, 0, 0, archive), sha256)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--videos", type=int, default=50_000)
    parser.add_argument("--pictures", type=int, help="in five archives, in place of the videos")
    arguments = parser.parse_args()
    if arguments.file.exists():
        parser.error(f"{arguments.file} exists")
    if arguments.pictures:
        generate_archives(arguments.file, arguments.pictures)
    else:
        generate_library(arguments.file, arguments.videos)
