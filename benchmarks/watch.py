"""How soon `scan --watch` answers a short clip, and its memory over many uploads.

usage: python benchmarks/watch.py [UPLOADS] [--poll]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

CLIP = Path(__file__).resolve().parent.parent / "examples" / "clips" / "cat.mp4"
BATCH = 100


def main(uploads: int, options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "uploads")
        folder.mkdir()
        command = [sys.executable, "-m", "vidfilter", "scan", str(folder), "--watch"]
        command += ["--format", "jsonl", "--db", f"{scratch}/library.db", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as scan:
            try:
                measure(scan, folder, uploads)
            finally:
                scan.terminate()


def measure(scan: subprocess.Popen, folder: Path, uploads: int) -> None:
    def wait_for(count: int) -> None:
        for _ in range(count):
            assert json.loads(scan.stdout.readline())["status"] == "ok"

    waits = []
    for number in range(9):
        padding = b"\0\0\0\x0cfree" + number.to_bytes(4)  # so that none is known
        (folder / f"{number}.mp4").write_bytes(CLIP.read_bytes() + padding)
        written = time.monotonic()
        wait_for(1)
        waits.append(time.monotonic() - written)
    print(f"A short clip: median {statistics.median(waits[1:]):.2f} s, most {max(waits[1:]):.2f} s")

    rng, process = np.random.default_rng(0), psutil.Process(scan.pid)
    for start in range(0, uploads, BATCH):
        for number in range(start, start + BATCH):
            cells = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8))
            cells.resize((160, 120), Image.Resampling.BICUBIC).save(folder / f"{number}.jpg")
        wait_for(BATCH)
        if (start + BATCH) % max(uploads // 5, BATCH) == 0:
            workers = sum(child.memory_info().rss for child in process.children())
            own = process.memory_info().rss
            print(
                f"{start + BATCH:,} uploads: {own >> 20} MB, workers {workers >> 20} MB", flush=True
            )


if __name__ == "__main__":
    counts = [int(word) for word in sys.argv[1:] if word.isdigit()]
    main(counts[0] if counts else 500, [word for word in sys.argv[1:] if not word.isdigit()])
