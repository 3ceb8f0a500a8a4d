"""The cost of `train --from-reviews`, beside the bare product inside its largest kernel matrix.

    python benchmarks/review_training.py [--reviews 500 5000 50000]

Each video has ten keyframes and a random verdict.
Exits 1 if a target is missed. Needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from generated_library import generate_library
from threadpoolctl import threadpool_limits

from vidfilter.extractors.signature import SIGNATURE
from vidfilter.library import Library
from vidfilter.training.sampling import MAX_KEYFRAMES
from vidfilter.training.svm.solvers import LANDMARKS

TARGET_GB = 2.0
TARGET_RATIO = 20


def bare_product() -> float:
    rows = np.ones((LANDMARKS, SIGNATURE.size), np.float32)
    columns, start = rows.T.copy(), time.process_time()
    with threadpool_limits(1):
        for _ in range(MAX_KEYFRAMES // LANDMARKS):
            rows @ columns
    return time.process_time() - start


def train(path: Path) -> tuple[float, float]:
    """The whole command's CPU seconds and peak gigabytes."""
    options = ["--from-reviews", "--jobs", "1", "--db", path, "-o", path.with_name("model.npz")]
    command = [sys.executable, "-m", "vidfilter", "train", *options]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reviews", type=int, nargs="+", default=[500, 5000, 50_000])
    sizes, missed = sorted(parser.parse_args().reviews), False
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "library.db")
        generate_library(path, sizes[-1])
        with Library(path) as library:
            hashes = [result.sha256 for result in library.records(keyframes=True)]
        verdicts = np.random.default_rng(0).choice(["explicit", "safe", "safe"], len(hashes))
        for size in sizes:
            with Library(path) as library:
                library.set_verdicts(dict(zip(hashes[:size], verdicts.tolist(), strict=False)))
            seconds, gigabytes = train(path)
            ratio = seconds / bare_product()
            figures = f"{seconds:.0f} s of CPU, {ratio:.1f} bare products, {gigabytes:.2f} GB"
            print(f"{size:7,} reviews: {figures}", flush=True)
            missed |= ratio > TARGET_RATIO or gigabytes > TARGET_GB
    print(f"Targets: {TARGET_RATIO} bare products and {TARGET_GB} GB.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
