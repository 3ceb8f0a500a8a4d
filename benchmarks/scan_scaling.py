"""How a scan grows with cores, files and length: python benchmarks/scan_scaling.py DATA"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil
from footage import distinct_copies, encoded, film_minute, frames_of, repeated


class Run(NamedTuple):
    seconds: float
    parent_mb: float
    worker_mb: float

    def __str__(self) -> str:
        memory = f"parent {self.parent_mb:.0f} MB, largest worker {self.worker_mb:.0f} MB"
        return f"{self.seconds:.2f} s, {memory}"


def peak_mb(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
    return int(status.split()[0]) * 1024 / 1e6 if status else 0


def run(*arguments: object) -> Run:
    command = [sys.executable, "-m", "vidfilter", *map(str, arguments)]
    start, parent_mb, worker_mb = time.perf_counter(), 0.0, 0.0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(OSError, psutil.Error):
            parent_mb = max(parent_mb, peak_mb(process))
            worker_mb = max([worker_mb, *map(peak_mb, process.children())])
        with suppress(psutil.TimeoutExpired):
            process.wait(0.25)
    assert process.wait() in (0, 1)
    return Run(time.perf_counter() - start, parent_mb, worker_mb)


def first_scan(*arguments: object) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        return run("scan", *arguments, "--db", Path(folder) / "library.db")


def tiny_clip(data: Path) -> Path:
    return encoded("tiny.mp4", islice(frames_of(data / "films" / "bikes.mp4", (160, 68)), 5))


def start_up(data: Path) -> float:
    return statistics.median(first_scan(tiny_clip(data)).seconds for _ in range(3))


def cores(data: Path) -> None:
    print(f"start-up (a scan of one tiny clip): {start_up(data):.2f} s")
    minute = film_minute(data)
    for name, path in [
        ("8 minutes of 1080p in 8 files", distinct_copies(minute, 8)),
        ("93 small clips", data / "actions"),
        ("one 1080p video of 4 minutes", repeated(minute, 4)),
    ]:
        one, two = (first_scan(path, "--jobs", jobs).seconds for jobs in (1, 2))
        print(f"{name}: {one:.1f} s on one job, {two:.1f} s on two: {one / two:.2f}x")


def files(data: Path) -> None:
    for count in (1_000, 10_000):
        folder = distinct_copies(tiny_clip(data), count)
        with tempfile.TemporaryDirectory() as home:
            for turn in ("first", "second"):
                print(f"{count} files, {turn} scan:", run("scan", folder, "--db", f"{home}/a.db"))


def length(data: Path) -> None:
    minute = film_minute(data, (640, 360), "600k")
    for minutes in (10, 100):
        print(f"{minutes} minutes of 360p:", first_scan(repeated(minute, minutes)))


def memory(data: Path) -> None:
    print("an hour of 1080p:", first_scan(repeated(film_minute(data), 60)))


def main() -> None:
    parts = {part.__name__: part for part in (cores, files, length, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    given = parser.parse_args()
    for name in given.only or parts:
        parts[name](given.data)


if __name__ == "__main__":
    main()
