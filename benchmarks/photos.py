"""A phone's photo, in CPU time on one core: python benchmarks/photos.py DATA

A 12-megapixel JPEG is set against Pillow's reduced decode followed by the starter, and against
NudeNet's own `detect`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import onnxruntime
from nudenet import NudeDetector
from PIL import Image, ImageOps
from threadpoolctl import threadpool_limits

from vidfilter.extractors.signature import SIGNATURE
from vidfilter.media.source import Source
from vidfilter.results import ReadSettings
from vidfilter.scan.needs import Needs
from vidfilter.scan.read import read_source
from vidfilter.scorers.starter import Starter

TARGET = 1.5
PHONE_SIZE = (4032, 3024)


def phone_photos(sources: list[Path], folder: Path) -> list[Path]:
    """Enlarged, with a sensor's noise, which gives the 3 MB or so of a phone's photo."""
    noise = np.random.default_rng(0).integers(0, 12, (*PHONE_SIZE[::-1], 1), np.uint8).repeat(3, 2)
    paths = [folder / f"{number}.jpg" for number in range(len(sources))]
    for source, path in zip(sources, paths, strict=True):
        large = cv2.resize(cv2.imread(str(source)), PHONE_SIZE, interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(str(path), cv2.add(large, noise), [cv2.IMWRITE_JPEG_QUALITY, 92])
    return paths


def compare(
    contenders: dict[str, Callable[[Path], object]], paths: list[Path], rounds: int
) -> list[float]:
    """Print the milliseconds for a photo, and return each one's ratio to the first."""

    def milliseconds(work: Callable[[Path], object]) -> float:
        start = time.process_time()
        for path in paths:
            work(path)
        return 1000 * (time.process_time() - start) / len(paths)

    for work in contenders.values():
        work(paths[0])
    table = [[milliseconds(work) for work in contenders.values()] for _ in range(rounds)]
    times = [median(column) for column in zip(*table, strict=True)]
    for name, each in zip(contenders, times, strict=True):
        print(f"  {name:44} {each:6.1f} ms  {each / times[0]:4.2f}x")
    return [each / times[0] for each in times]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    web = sorted((given.data / "sports").glob("*/*.jpg"))[::50]
    starter, nudenet = Starter(), NudeDetector()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    nudenet.onnx_session = onnxruntime.InferenceSession(nudenet.onnx_session._model_path, options)

    def reduced(path: Path) -> object:
        with Image.open(path) as image:
            image.draft("RGB", (320, 320))
            return starter.score([np.asarray(ImageOps.exif_transpose(image).convert("RGB"))])

    def scored(path: Path) -> object:
        return read_source(
            Source.of(path.read_bytes()), Needs([starter]), ReadSettings(thumbnails=False)
        )

    def scanned(path: Path) -> object:
        return read_source(
            Source.of(path.read_bytes()), Needs([starter], [SIGNATURE]), ReadSettings()
        )

    ours = {"vidfilter: reading and the starter": scored, "with signature and thumbnail": scanned}
    plain = {"NudeNet's detect": lambda path: nudenet.detect(str(path))}
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        phone = phone_photos(web, Path(folder))
        megabytes = sum(path.stat().st_size for path in phone) / len(phone) / 1e6
        print(f"{len(phone)} JPEGs of 12 megapixels and {megabytes:.1f} MB")
        first = {"Pillow's reduced decode and the starter": reduced}
        ratios = compare(first | ours | plain, phone, given.rounds)
    return 0 if ratios[1] <= TARGET else 1


if __name__ == "__main__":
    raise SystemExit(main())
