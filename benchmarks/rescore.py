"""A rescore with 2,000 support vectors, beside the bare matrix product inside it.

python benchmarks/rescore.py [--videos N] [--threads N]
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from generated_library import KEYFRAMES_PER_VIDEO, generate_library, random_signatures
from threadpoolctl import threadpool_limits

from vidfilter.library import Library
from vidfilter.operations.rescoring import rescore
from vidfilter.rules import Rule
from vidfilter.scorers.svm import SvmModel

SUPPORT_VECTORS = 2000
TARGET = 2.0
_BLOCK = 4096


def bare_product(keyframes: int, support: np.ndarray, block: np.ndarray) -> None:
    """The same multiplications, on float32 that is already in memory."""
    out = np.empty((len(block), len(support)), np.float32)
    for start in range(0, keyframes, len(block)):
        rows = min(len(block), keyframes - start)
        np.matmul(block[:rows], support.T, out=out[:rows])


def timed(name: str, work, *arguments) -> np.ndarray:
    clocks = (time.perf_counter, time.process_time)
    before = np.array([clock() for clock in clocks])
    work(*arguments)
    seconds = np.array([clock() for clock in clocks]) - before
    print(f"{name:14}{seconds[0]:8.1f} s{seconds[1]:8.1f} s of CPU", flush=True)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--videos", type=int, default=50_000)
    parser.add_argument("--threads", type=int, help="for BLAS; default: all cores")
    arguments = parser.parse_args()
    keyframes, rng = arguments.videos * KEYFRAMES_PER_VIDEO, np.random.default_rng(1)
    support = random_signatures(SUPPORT_VECTORS, rng)
    model = SvmModel.on_signatures(support, rng.normal(size=SUPPORT_VECTORS))
    matrices = (support.astype(np.float32), random_signatures(_BLOCK, rng).astype(np.float32))
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(arguments.threads):
        path = Path(folder, "library.db")
        generate_library(path, arguments.videos)
        print(f"{arguments.videos:,} videos, {keyframes:,} keyframes")
        bare = timed("bare product", bare_product, keyframes, *matrices)
        with Library(path) as library:
            whole = timed("rescore", rescore, library, model, Rule(model.threshold))
    wall, cpu = whole / bare
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"ratio {wall:.2f} ({cpu:.2f} in CPU time); target at most {TARGET}; peak {peak_mb:.0f} MB"
    )
    return int(wall > TARGET)


if __name__ == "__main__":
    sys.exit(main())
