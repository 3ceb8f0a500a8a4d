"""Training on very many keyframes: the memory it takes, and what the Nystroem map loses.

    python benchmarks/large_training.py DIR

DIR holds a folder of photos for each class, as 15-Scenes does. Keyframes are random crops of the
photos, every third class is positive, and the test crops come from photos kept out of training.
Exits 1 if a target is missed. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score

from vidfilter.extractors.signature import shipped_encoder
from vidfilter.training.models import train_model
from vidfilter.training.svm.fitting import EXACT_LIMIT

CROP = 128
TEST_KEYFRAMES = 20_000
MEMORY_LIMIT_GB = 8
LARGEST_LOSS = 0.01


def crop_signatures(path: Path, count: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    rgb = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
    corners = rng.integers(np.maximum(np.subtract(rgb.shape[:2], CROP), 1), size=(count, 2))
    crops = (rgb[top : top + CROP, left : left + CROP] for top, left in corners)
    return np.array([shipped_encoder().encode(crop) for crop in crops], np.float16)


def save_set(photos: list[tuple[Path, bool]], keyframes: int, target: Path) -> None:
    counts = np.bincount(np.arange(keyframes) % len(photos))
    signatures = Parallel(n_jobs=-1)(
        delayed(crop_signatures)(photos[index][0], count, index)
        for index, count in enumerate(counts)
    )
    sources = np.repeat(np.arange(len(counts)), counts)
    labels = np.array([positive for _, positive in photos])[sources]
    np.savez(target, signatures=np.concatenate(signatures), labels=labels, sources=sources)


def train_and_test(training: Path, test: Path, exact_limit: int) -> dict[str, float]:
    with np.load(training) as data:
        signatures, labels, sources = data["signatures"], data["labels"], data["sources"]
    start = time.perf_counter()
    model = train_model(
        shipped_encoder(), signatures, labels, sources, sources, name="", exact_limit=exact_limit
    ).model
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with np.load(test) as data:
        scores, truth = model.score(data["signatures"]), data["labels"]
    return {
        "seconds": seconds,
        "gigabytes": peak * (1 if sys.platform == "darwin" else 1024) / 1e9,
        "accuracy": np.mean((scores >= model.threshold) == truth),
        "ap": average_precision_score(truth, scores),
    }


def measure(title: str, *arguments: object) -> dict[str, float]:
    """Run in a new process, so that the peak of memory is this run's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        figures = pool.submit(train_and_test, *arguments).result()
    line = "{seconds:5.0f} s  {gigabytes:4.1f} GB  accuracy {accuracy:.2%}  AP {ap:.2%}"
    print(f"{title:28}", line.format(**figures), flush=True)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--keyframes", type=int, default=200_000, help="in the large set")
    parser.add_argument("--compared", type=int, default=EXACT_LIMIT, help="where both ways run")
    options = parser.parse_args()
    classes = sorted({path.parent for path in options.folder.glob("*/*.jpg")})
    if len(classes) < 2:
        parser.error("DIR must hold at least two folders of .jpg photos")
    photos = [
        (path, number % 3 == 0)
        for number, folder in enumerate(classes)
        for path in sorted(folder.glob("*.jpg"))
    ]
    photos = [photos[index] for index in np.random.default_rng(0).permutation(len(photos))]
    kept_out = len(photos) // 4

    with tempfile.TemporaryDirectory() as scratch:
        training, test = Path(scratch, "training.npz"), Path(scratch, "test.npz")
        save_set(photos[:kept_out], TEST_KEYFRAMES, test)
        save_set(photos[kept_out:], options.compared, training)
        exact = measure(f"{options.compared:,} keyframes, exact", training, test, options.compared)
        mapped = measure(f"{options.compared:,} keyframes, Nystroem", training, test, 0)
        save_set(photos[kept_out:], options.keyframes, training)
        large = measure(f"{options.keyframes:,} keyframes, Nystroem", training, test, 0)

    loss = max(0, *(exact[key] - mapped[key] for key in ("accuracy", "ap")))
    print(f"The map loses {100 * loss:.2f} points at most (target: {100 * LARGEST_LOSS:g}).")
    print(f"The large set takes {large['gigabytes']:.1f} GB (target: {MEMORY_LIMIT_GB}).")
    return int(loss > LARGEST_LOSS or large["gigabytes"] > MEMORY_LIMIT_GB)


if __name__ == "__main__":
    sys.exit(main())
