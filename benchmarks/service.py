"""`vidfilter serve` on loopback, under load from this process: python benchmarks/service.py DATA

A photo's time is set against NudeNet's own `detect`, and photos a second against `scan`.
"""

import argparse
import hashlib
import http.client
import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from nudenet import NudeDetector

COMMAND = [sys.executable, "-m", "vidfilter"]
TOKENS = {"VIDFILTER_UPLOAD_TOKEN": "upload", "VIDFILTER_MODERATOR_TOKEN": "moderator"}
HEADERS = {"Authorization": "Bearer moderator"}
PARTS = ("latency", "films", "throughput", "soak")


class Service:
    def __init__(self, process: subprocess.Popen[str], port: int) -> None:
        self.db = process.args[-1]
        self.process, self.port, self._own = psutil.Process(process.pid), port, threading.local()

    def call(self, path: str, body: object = None) -> tuple[int, dict]:
        """On a connection that each thread keeps."""
        if time.monotonic() - getattr(self._own, "used", -9) > 3:  # idle ones are closed at 5 s
            self._own.connection = http.client.HTTPConnection("127.0.0.1", self.port)
        self._own.connection.request("GET" if body is None else "POST", path, body, HEADERS)
        answer = self._own.connection.getresponse()
        self._own.used = time.monotonic()
        return answer.status, json.loads(answer.read())

    def seconds(self, body: bytes) -> float:
        start = time.perf_counter()
        status, record = self.call("/v1/scan", body)
        assert (status, record["sha256"]) == (200, hashlib.sha256(body).hexdigest()), record
        return time.perf_counter() - start

    def megabytes(self) -> tuple[int, int]:
        """Of the service itself, and of its workers together."""
        sizes = [one.memory_info().rss for one in (self.process, *self.process.children())]
        return sizes[0] // 10**6, sum(sizes[1:]) // 10**6


@contextmanager
def serving(folder: Path) -> Iterator[Service]:
    command = [*COMMAND, "serve", "--port", "0", "--db", Path(tempfile.mkdtemp(dir=folder), "db")]
    with subprocess.Popen(command, env=os.environ | TOKENS, stderr=subprocess.PIPE, text=True) as p:
        try:
            said = ""
            while "Ready" not in said:
                said += p.stderr.readline() or sys.exit(said)
            yield Service(p, int(re.search(r"Listening on \S+:(\d+)", said)[1]))
        finally:
            p.terminate()
            print(p.stderr.read(), end="")


def compared(name: str, ours: list[float], peer: list[float], target: float) -> bool:
    (median, high), (peer_median, peer_high) = (np.percentile(x, (50, 95)) for x in (ours, peer))
    print(
        f"{name}: median {1000 * median:.1f} ms, 95th {1000 * high:.1f},"
        f" most {1000 * max(ours):.0f} of {len(ours)};"
        f" NudeNet {1000 * peer_median:.1f}, 95th {1000 * peer_high:.1f};"
        f" ratio at the 95th {high / peer_high:.2f} (target {target})"
    )
    return high / peer_high <= target


def nudenet_seconds(photos: list[Path]) -> list[float]:
    detector, times = NudeDetector(), []
    for path in photos[:3] + photos:
        start = time.perf_counter()
        detector.detect(str(path))
        times.append(time.perf_counter() - start)
    return times[3:]


def latency(folder: Path, photos: list[Path]) -> bool:
    with serving(folder) as service:
        peer = nudenet_seconds(photos)
        ours, known = ([service.seconds(one.read_bytes()) for one in photos] for _ in range(2))
        print(f"Known bytes: median {1000 * np.median(known):.1f} ms. MB: {service.megabytes()}")
    return compared("A photo", ours, peer, 2)


def beside_films(folder: Path, photos: list[Path], data: Path) -> bool:
    """Four films, which is more than there are workers, and a short clip now and then."""
    source, film = data / "films/tears_of_steel_battle.webm", folder / "film.mp4"
    ffmpeg = ["ffmpeg", "-v", "error", "-y"]
    encode = ["-vf", "scale=1920:1080", "-an", "-preset", "veryfast", "-crf", "30"]
    subprocess.run([*ffmpeg, "-i", source, *encode, folder / "part.mp4"], check=True)
    clips, films = sorted(data.glob("actions/*/*"))[:10], []
    for minutes in (10, 10.1, 10.2, 10.3):
        loop = ["-stream_loop", "-1", "-i", folder / "part.mp4", "-t", str(60 * minutes)]
        subprocess.run([*ffmpeg, *loop, "-c", "copy", film], check=True)
        films.append(film.read_bytes())
    with serving(folder) as service, ThreadPoolExecutor(len(films)) as threads:
        peer, ours, short = nudenet_seconds(photos), [], []
        reading = [threads.submit(service.seconds, one) for one in films]
        for number, photo in enumerate(photos):
            if all(one.done() for one in reading):
                break
            ours.append(service.seconds(photo.read_bytes()))
            short += [service.seconds(clips.pop().read_bytes())] if number % 60 == 30 else []
            time.sleep(0.25)
        print(f"Films of {len(films[0]) // 10**6} MB took", [round(x.result()) for x in reading])
        print(f"Short clips took {max(short):.2f} s at most. MB: {service.megabytes()}")
    return compared("A photo beside films", ours, peer, 4)


def throughput(folder: Path, photos: list[Path]) -> bool:
    """`scan` is timed without its start, which a run on one photo measures."""

    def scan(paths: list[Path]) -> float:
        start, db = time.perf_counter(), Path(tempfile.mkdtemp(dir=folder), "db")
        subprocess.run([*COMMAND, "scan", *paths, "--db", db], capture_output=True)
        return time.perf_counter() - start

    peer = (len(photos) - 2) / (scan(photos) - scan(photos[:2]))
    with serving(folder) as service, ThreadPoolExecutor(8) as clients:
        start = time.perf_counter()
        list(clients.map(service.seconds, map(Path.read_bytes, photos)))
        ours = len(photos) / (time.perf_counter() - start)
    print(f"Photos a second: {ours:.1f}; scan {peer:.1f}; ratio {ours / peer:.2f} (target 0.85)")
    return ours / peer >= 0.85


def beside_retention(service: Service, photos: list[Path]) -> None:
    start, times = time.perf_counter(), []
    with subprocess.Popen([*COMMAND, "forget", "--older-than", "1s", "--db", service.db]) as forget:
        while forget.poll() is None:
            times.append(service.seconds(random.choice(photos).read_bytes() + bytes(len(times))))
            time.sleep(0.1)
    median, high, most = 1000 * np.percentile(times, (50, 95, 100))
    print(
        f"That took {time.perf_counter() - start:.0f} s. A photo meanwhile: median {median:.0f} ms,"
        f" 95th {high:.0f}, most {most:.0f}"
    )


def soak(folder: Path, photos: list[Path], count: int) -> bool:
    """Half are new bytes. One in 20 is slow, one in 20 hangs up, and one in 50 is no picture."""
    done = subprocess.run(
        [*COMMAND, "scan", *photos, "--db", folder / "truth.db", "--format", "jsonl"],
        capture_output=True,
    )
    truth = {
        Path(one["path"]): one["decision"] for one in map(json.loads, done.stdout.splitlines())
    }
    outcomes, memory, answered, abandoned = Counter(), [], set(), set()

    def slowly(body: bytes) -> Iterator[bytes]:
        for start in range(0, len(body), step := len(body) // 5 + 1):
            time.sleep(0.2)
            yield body[start : start + step]

    def upload(number: int) -> str:
        chance = random.Random(number)
        body, right = (photo := chance.choice(photos)).read_bytes(), truth[photo]
        if number % 50 == 7:
            body, right = b"no picture %d" % number, "review"
        elif number % 2:  # a comment makes other bytes of the same picture
            body = body[:2] + b"\xff\xfe\x00\x0a%08d" % number + body[2:]
        if number % (count // 10) == 0:
            memory.append(service.megabytes())
        if number % 20 == 3:
            head = f"POST /v1/scan?id={number} HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body)}"
            with socket.create_connection(("127.0.0.1", service.port)) as raw, suppress(OSError):
                is_whole = chance.random() < 0.5
                abandoned.update([str(number)] * is_whole)
                raw.sendall(f"{head}\r\nAuthorization: Bearer upload\r\n\r\n".encode())
                raw.sendall(body if is_whole else body[: len(body) // 2])
            return "hung up"
        status, record = service.call(
            f"/v1/scan?id={number}", slowly(body) if number % 20 == 11 else body
        )
        answered.add(str(number))
        found = status, *map(record.get, ("id", "sha256", "decision"))
        expected = 200, str(number), hashlib.sha256(body).hexdigest(), right
        return "right" if found == expected else f"wrong: {status} {record.get('message')}"

    with serving(folder) as service, ThreadPoolExecutor(50) as clients:
        outcomes.update(clients.map(upload, range(count)))
        ids, since = Counter(), ""
        while (page := service.call(f"/v1/records?limit=1000&since={since}")[1])["records"]:
            ids.update(record["id"] for record in page["records"])
            since = page["next"]
        memory.append(service.megabytes())
        beside_retention(service, photos)
    faults = len(answered - ids.keys()) + len(ids.keys() - answered - abandoned)
    faults += ids.total() - len(ids)
    print(f"{count:,} uploads: {dict(outcomes)}; {faults} records missing, spare or repeated")
    print(f"MB of the service and of its workers, at each tenth: {memory}")
    return not faults and outcomes.keys() <= {"right", "hung up"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--uploads", type=int, default=10_000)
    given = parser.parse_args()
    found = sorted(given.data.resolve().glob("sports/*/*.jpg"))
    photos = list({path.read_bytes(): path for path in found}.values())  # each is new to it
    random.Random(0).shuffle(photos)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parts = {
            "latency": lambda: latency(folder, photos),
            "films": lambda: beside_films(folder, photos, given.data),
            "throughput": lambda: throughput(folder, photos),
            "soak": lambda: soak(folder, photos, given.uploads),
        }
        return 0 if all([parts[part]() for part in given.only]) else 1  # noqa: C419


if __name__ == "__main__":
    raise SystemExit(main())
