"""What looking at everything costs, as CPU time of the whole command and its workers.

usage: python benchmarks/reader.py DATA [--files 100000] [--gigabytes 10] [--only PART]

- others: files that hold no picture, against `sha256sum`. They are this machine's own, from /usr.
- carving: one file each of noise, of zeros and of this machine's programs.
- photos: DATA's web photos against a plain NudeNet loop on one core, both without their start-up.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil

from vidfilter.fs.extensions import FOUND_NOTHING
from vidfilter.media.items import look
from vidfilter.media.source import OnDisk

PER_FOLDER = 200
BLOCK = 1 << 24
NUDENET = """import sys, pathlib, cv2, onnxruntime, nudenet
cv2.setNumThreads(1)
detector, options = nudenet.NudeDetector(), onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
detector.onnx_session = onnxruntime.InferenceSession(detector.onnx_session._model_path, options)
for path in pathlib.Path(sys.argv[1]).rglob("*.jpg"):
    detector.detect(str(path))"""


def cost(*command: object) -> tuple[float, int]:
    """Its CPU seconds, and the most megabytes that any one of its processes held."""
    before, most = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), 0
    quiet = subprocess.DEVNULL
    with psutil.Popen(list(map(str, command)), stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                most = max(most, *(one.memory_info().rss for one in family))
            except psutil.Error:
                pass
            time.sleep(0.05)
    assert process.returncode in (0, 1, 3), command
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, most >> 20


def scan(folder: Path, db: Path, *options: object) -> tuple[float, int]:
    return cost(sys.executable, "-m", "vidfilter", "scan", folder, "--db", db, *options)


def exported(kind: str, db: Path) -> list[dict[str, object]]:
    command = [sys.executable, "-m", "vidfilter", "export", kind, "--db", db, "--format", "jsonl"]
    return list(map(json.loads, subprocess.run(command, capture_output=True).stdout.splitlines()))


def system_files() -> Iterator[Path]:
    paths = (path for path in sorted(Path("/usr").rglob("*")) if not path.is_symlink())
    return (path for path in paths if path.is_file() and os.access(path, os.R_OK))


def holds_nothing(path: Path) -> bool:
    with OnDisk(path).open() as source:
        return look(source, ()) in FOUND_NOTHING


def others(scratch: Path, count: int) -> None:
    found = [path for path in system_files() if holds_nothing(path)]
    small = [path for path in found if path.stat().st_size < 1 << 14]
    for name, paths in ("any size", found), ("under 16 kB", small):
        drive, db, size = scratch / "drive", scratch / f"{name}.db", 0
        for number, path in enumerate(islice(cycle(paths), count)):
            (folder := drive / str(number // PER_FOLDER)).mkdir(parents=True, exist_ok=True)
            size += Path(shutil.copyfile(path, folder / f"{number} {path.name}")).stat().st_size
        peer, _ = cost("find", drive, "-type", "f", "-exec", "sha256sum", "{}", "+")
        (first, megabytes), (again, _) = scan(drive, db), scan(drive, db)
        print(
            f"{count:,} files of {name}, {size / 1e9:.1f} GB: sha256sum {peer:.1f} s,"
            f" scan {first:.1f} s ({first / peer:.1f}x, {megabytes} MB), again {again:.1f} s"
        )
        shutil.rmtree(drive)


def programs() -> Iterator[bytes]:
    for path in cycle(system_files()):
        with path.open("rb") as file:
            if file.read(4) == b"\x7fELF":
                yield path.read_bytes()


def carving(scratch: Path, size: int) -> None:
    chance = np.random.default_rng(0)
    kinds = {"noise": iter(lambda: chance.bytes(BLOCK), b""), "zeros": cycle([bytes(BLOCK)])}
    for name, blocks in (kinds | {"programs": programs()}).items():
        (folder := scratch / name).mkdir()
        with (folder / "data").open("wb") as file:
            while file.tell() < size:
                file.write(next(blocks))
        seconds, megabytes = scan(folder, db := scratch / f"{name}.db")
        items = exported("items", db)
        unread = sum(one["status"] != "ok" for one in items)
        print(
            f"{size / 1e9:.0f} GB of {name}: {size / 1e6 / seconds:.0f} MB/s a core,"
            f" {megabytes} MB, {len(items):,} items, {unread:,} of them unread"
        )
        shutil.rmtree(folder)


def photos(scratch: Path, data: Path, rounds: int = 7) -> None:
    """The least of several rounds, since other work on a host only ever adds."""
    paths = sorted((data / "sports").glob("*/*.jpg"))
    (one := scratch / "one").mkdir()
    shutil.copy(paths[0], one)
    folders, peers, scans = (one, data / "sports"), [], []
    for turn in range(rounds):
        peers.append([cost(sys.executable, "-c", NUDENET, folder)[0] for folder in folders])
        scans.append([scan(f, scratch / f"{f.name} {turn}.db", "--jobs", 1)[0] for f in folders])
    peer, ours = (
        1000 * np.diff(np.min(costs, axis=0))[0] / (len(paths) - 1) for costs in (peers, scans)
    )
    print(f"{len(paths)} photos: NudeNet {peer:.1f} ms, scan {ours:.1f} ms ({ours / peer:.2f}x)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--gigabytes", type=float, default=10)
    parser.add_argument("--only", choices=["others", "carving", "photos"])
    given = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    with tempfile.TemporaryDirectory() as folder:
        if given.only in (None, "others"):
            others(Path(folder), given.files)
        if given.only in (None, "carving"):
            carving(Path(folder), int(given.gigabytes * 1e9))
        if given.only in (None, "photos"):
            photos(Path(folder), given.data)


if __name__ == "__main__":
    main()
