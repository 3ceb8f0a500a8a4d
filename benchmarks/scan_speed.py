"""CPU time of a scan on one core, beside its peer: python benchmarks/scan_speed.py DATA|VIDEO

Embeddings are included if the embedder is installed.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import cv2
import nudenet
import onnxruntime
import scenedetect
from footage import film_minute
from threadpoolctl import threadpool_limits

from vidfilter import load_model
from vidfilter.extractors.embedding import EMBEDDER, is_installed
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.fs.files import hash_file
from vidfilter.media.source import Source
from vidfilter.results import ReadSettings
from vidfilter.scan.needs import Needs
from vidfilter.scan.read import read_source

DECODING, PEER = "bare PyAV decoding", "scenedetect.detect + seek + NudeNet"
SMALL_FILES = ("actions/*/*", "sports/*/*.jpg")
WARM_UP = Path(__file__).parent.parent / "examples" / "clips" / "launch.mp4"


def decode(path: Path) -> None:
    with av.open(str(path)) as container:
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass


def scan(path: Path, *, fast: bool = False, embed: bool = False) -> None:
    """All that a worker does: the hash, the signatures and the thumbnails too."""
    hash_file(path)
    needs = Needs([load_model()], [SIGNATURE, EMBEDDER] if embed else [SIGNATURE])
    result = read_source(Source.of(path.read_bytes()), needs, ReadSettings(fast=fast))
    assert result.status == "ok" and (result.fast == fast or path == WARM_UP)


def shots_and_nudenet() -> Callable[[Path], None]:
    detector, options = nudenet.NudeDetector(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its default pool would spin, and count against it
    weights = Path(nudenet.__file__).with_name("320n.onnx")
    detector.onnx_session = onnxruntime.InferenceSession(weights, options)

    def run(path: Path) -> None:
        shots = scenedetect.detect(str(path), scenedetect.AdaptiveDetector(), start_in_scene=True)
        capture = cv2.VideoCapture(str(path))
        for start, end in shots:
            capture.set(cv2.CAP_PROP_POS_FRAMES, (start.frame_num + end.frame_num) // 2)
            detector.detect(capture.read()[1])

    return run


def cpu_seconds(work: Callable[[Path], None], path: Path) -> float:
    start = time.process_time()
    work(path)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the data folder, or a video")
    parser.add_argument("--bit-rate", default="5M")
    parser.add_argument("--no-b-frames", action="store_true", help="as from many phones")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    video = given.source
    if video.is_dir():
        video = film_minute(
            video, bit_rate=given.bit_rate, **({"bf": "0"} if given.no_b_frames else {})
        )
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OPENCV_FFMPEG_THREADS"] = "1"
    cv2.setNumThreads(1)
    methods: dict[str, Callable[[Path], None]] = {DECODING: decode, "vidfilter scan": scan}
    if is_installed():
        methods["vidfilter scan, with embeddings"] = partial(scan, embed=True)
    for_small_files = list(methods)
    methods |= {"vidfilter scan --fast": partial(scan, fast=True), PEER: shots_and_nudenet()}
    for work in methods.values():
        work(WARM_UP)
    threadpool_limits(1)
    rounds = [
        {name: cpu_seconds(work, video) for name, work in methods.items()}
        for _ in range(given.rounds)
    ]
    print(f"{video.name}: medians of {given.rounds} rounds, without start-up")
    seconds = {name: statistics.median(taken[name] for taken in rounds) for name in methods}
    for name, taken in seconds.items():
        cost, lead = taken / seconds[DECODING], seconds[PEER] / taken
        print(f"{name:38}{taken:7.2f} s {cost:6.2f}x decoding {lead:6.2f}x as fast as the peer")
    for pattern in SMALL_FILES if given.source.is_dir() else ():
        files = sorted(given.source.glob(pattern))
        files = files[:: len(files) // 12][:12]
        print(f"{pattern}: the mean of {len(files)} files")
        for name in for_small_files:
            mean = statistics.mean(cpu_seconds(methods[name], file) for file in files)
            print(f"{name:38}{1000 * mean:7.0f} ms")


if __name__ == "__main__":
    main()
