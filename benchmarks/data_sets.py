"""`filter` on shards like img2dataset's: python benchmarks/data_sets.py DATA

It gives the CPU time for a sample against a plain NudeNet loop over the same shards, two Dask
workers against one, and how time and memory grow. Start-up is left out of the CPU time, by taking
off that of a run over one sample.
"""

import argparse
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
import psutil

SIDE, QUALITY = 256, 95  # img2dataset's defaults
NUDENET_LOOP = """
import sys, tarfile, cv2, onnxruntime
from pathlib import Path
from nudenet import NudeDetector
cv2.setNumThreads(1)
detector, options = NudeDetector(), onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
detector.onnx_session = onnxruntime.InferenceSession(detector.onnx_session._model_path, options)
for shard in Path(sys.argv[1]).glob("*.tar"):
    with tarfile.open(shard) as archive:
        for member in archive:
            if member.name.endswith(".jpg"):
                detector.detect(archive.extractfile(member).read())
"""
_numbers = count()


def bordered(photo: np.ndarray) -> np.ndarray:
    """As img2dataset resizes it by default: within a white square."""
    scale = SIDE / max(photo.shape[:2])
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    (top, left), square = (
        (SIDE - np.array(photo.shape[:2])) // 2,
        np.full((SIDE, SIDE, 3), 255, "u1"),
    )
    square[top : top + photo.shape[0], left : left + photo.shape[1]] = photo
    return square


def write_shards(folder: Path, jpegs: list[bytes], shards: int, samples: int, kind: str) -> Path:
    """Each picture gets a comment of its own, so that no two have one hash."""
    import pyarrow
    from pyarrow import parquet

    folder.mkdir()
    for shard in range(shards):
        rows = []
        for at in range(samples):
            jpeg, key = jpegs[(shard * samples + at) % len(jpegs)], f"{shard:05}{at:05}"
            jpeg = jpeg[:2] + b"\xff\xfe\0\x0e" + b"%012d" % next(_numbers) + jpeg[2:]
            about = {"caption": f"Photo {key} of a sport", "url": f"https://example.org/{key}.jpg"}
            rows.append({"key": key, **about, "status": "success", "width": SIDE, "jpg": jpeg})
        if kind == "tar":
            with tarfile.open(folder / f"{shard:05}.tar", "w") as archive:
                for row in rows:
                    files = {"jpg": row.pop("jpg"), "txt": row["caption"].encode()}
                    for suffix, data in {
                        **files,
                        "json": json.dumps(row, indent=4).encode(),
                    }.items():
                        member = tarfile.TarInfo(f"{row['key']}.{suffix}")
                        member.size, member.mtime = len(data), time.time()
                        archive.addfile(member, io.BytesIO(data))
        table = pyarrow.Table.from_pylist(rows)
        parquet.write_table(table, folder / f"{shard:05}.parquet", row_group_size=100)
    return folder


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float  # of all its processes together


def measured(*command: object) -> Cost:
    """Workers are killed at the end, so their times are read while they run."""
    start, cpu_s, peak = time.monotonic(), {}, 0
    process = psutil.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            tree = [process, *process.children(recursive=True)]
            cpu_s |= {one.pid: sum(one.cpu_times()[:2]) for one in tree}
            peak = max(peak, sum(one.memory_info().rss for one in tree))
        time.sleep(0.1)
    assert process.returncode in (0, 1), command
    return Cost(time.monotonic() - start, sum(cpu_s.values()), peak / 1e6)


def filtered(source: Path, *options: object) -> Cost:
    to = source.with_name(f"out-{next(_numbers)}")
    scores = "--scores", to.with_suffix(".parquet")
    cost = measured(
        sys.executable, "-m", "vidfilter", "filter", source, "--to", to, *scores, *options
    )
    shutil.rmtree(to)
    return cost


@contextmanager
def cluster(folder: Path, workers: int) -> Iterator[str]:
    from distributed import Client

    note = folder / f"scheduler-{workers}.json"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:

        def dask(role: str, *arguments: str) -> None:
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *local]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)

        dask("scheduler", "--port", "0", "--scheduler-file", str(note))
        with Client(scheduler_file=str(note)) as client:
            for _ in range(workers):
                dask("worker", address := client.scheduler.address, "--nthreads", "1", "--no-nanny")
            client.wait_for_workers(workers)
        yield address


def client_alone(folder: Path, count: int = 200_000) -> None:
    """What the client does by itself, on made-up names: planning loose files, and the scores."""
    from vidfilter.filtering.shards import DataSet
    from vidfilter.fs.files import Stamp
    from vidfilter.fs.walk import FoundFile
    from vidfilter.operations.export import write_records_file
    from vidfilter.operations.export_records import SCORE_FIELDS

    before = psutil.Process().memory_info().rss
    names = (f"{at // 10_000:05}/{at:09}.{kind}" for at in range(count) for kind in ("jpg", "txt"))
    files = {
        name: FoundFile(folder / name, Stamp(*range(at, at + 4))) for at, name in enumerate(names)
    }
    tasks = len(DataSet(files).shards)
    each = (psutil.Process().memory_info().rss - before) / count
    print(f"{count:,} loose samples in {tasks:,} tasks: {each:,.0f} bytes each in the client")
    row = ["00000.tar", "000000000", "a" * 64, 0.123456, 0.123456, "allow", "score", "a.jpg", None]
    lines, start = [json.dumps(row)] * count, time.process_time()
    write_records_file(folder / "scores.parquet", SCORE_FIELDS, map(json.loads, lines))
    print(f"Gathering the scores: {count / (time.process_time() - start):,.0f} rows a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--samples", type=int, default=1000, help="in a shard")
    parser.add_argument("--only", choices=("cpu", "dask", "growth", "client"))
    given = parser.parse_args()
    os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1", "VIDFILTER_DB": ""}
    photos = (cv2.imread(str(path)) for path in sorted(given.data.glob("sports/*/*.jpg")))
    quality, size = [cv2.IMWRITE_JPEG_QUALITY, QUALITY], given.samples
    jpegs = [
        cv2.imencode(".jpg", bordered(one), quality)[1].tobytes()
        for one in photos
        if one is not None
    ]
    print(f"{len(jpegs)} photos of {sum(map(len, jpegs)) / len(jpegs) / 1000:.0f} kB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def shards(count: int, samples: int, kind: str = "tar") -> Path:
            path = folder / f"{count}x{samples}-{kind}"
            return path if path.exists() else write_shards(path, jpegs, count, samples, kind)

        if given.only in (None, "client"):
            client_alone(folder)
        filtered(shards(1, 1))  # which compiles
        if given.only in (None, "cpu"):
            ways = {
                "a NudeNet loop": lambda n: measured(
                    sys.executable, "-c", NUDENET_LOOP, shards(1, n)
                ),
                "filter, tar": lambda n: filtered(shards(1, n), "--jobs", 1),
                "filter, Parquet": lambda n: filtered(shards(1, n, "parquet"), "--jobs", 1),
            }
            rounds = [[run(size).cpu_s - run(1).cpu_s for run in ways.values()] for _ in range(5)]
            for at, way in enumerate(ways):
                each, ratios = (
                    median(one[at] for one in rounds),
                    [one[at] / one[0] for one in rounds],
                )
                spread = ", ".join(f"{ratio:.2f}" for ratio in ratios)
                print(f"{way:16} {1000 * each / (size - 1):5.1f} ms of CPU a sample ({spread})")
        if given.only in (None, "dask"):
            times = []
            for workers in (1, 2):
                with cluster(folder, workers) as address:
                    before = sum(psutil.cpu_times()[:3])
                    cost = filtered(shards(8, size), "--scheduler", address)
                    share = cost.cpu_s / (sum(psutil.cpu_times()[:3]) - before)
                times.append(cost.wall_s)
                print(
                    f"{workers} on Dask: {cost.wall_s:.1f} s, the client's share of CPU {share:.1%}"
                )
            print(f"Two workers are {times[0] / times[1]:.2f} times as fast as one")
        for kind in ("tar", "parquet") if given.only in (None, "growth") else ():
            idle = filtered(shards(1, 1, kind))
            for number, samples in (1, size), (10, size), (1, 10 * size):
                cost = filtered(shards(number, samples, kind))
                each = 1000 * (cost.wall_s - idle.wall_s) / (number * samples)
                print(f"{number} x {samples} {kind}: {each:5.1f} ms each, {cost.peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
