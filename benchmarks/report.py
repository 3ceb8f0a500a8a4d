"""Writing and opening a report of 5,000 findings: python benchmarks/report.py [--findings N]

Writing stands beside an export of the same library's frames, and opening beside an empty page.
"""

import argparse
import hashlib
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from generated_library import random_signatures

from vidfilter.extractors.signature import SIGNATURE
from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import OtherFile
from vidfilter.library import Library
from vidfilter.media.conversion import thumbnail
from vidfilter.operations.export import export_to_file
from vidfilter.operations.report import write_report
from vidfilter.results import Analysis, KeyframePosition, ReadSettings
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import set_rule
from vidfilter.scorers.starter import Starter

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from chromium import CHROMIUM, chromium

_KEYFRAMES = 6


def fill(library: Library, findings: int, skipped: int) -> None:
    """Every video is a finding, with thumbnails of the usual size. One in ten has a verdict."""
    rng, model = np.random.default_rng(0), Starter()
    set_rule(library, model, Rule(0.4))
    stored = library.model().id
    noise = (rng.integers(0, 256, (9, 16, 3), np.uint8) for _ in range(4096))
    jpegs = [thumbnail(cv2.resize(picture, (320, 180))) for picture in noise]
    positions = [KeyframePosition(i, 4.0 * i, 4.0 * i + 4, i, 4.0 * i) for i in range(_KEYFRAMES)]
    hashes = [hashlib.sha256(str(number).encode()).hexdigest() for number in range(findings)]
    signatures = random_signatures(_KEYFRAMES, rng)
    with library.writing():
        for number, sha256 in enumerate(hashes):
            path = Path(f"/archive/{number // 500:03}/video {number:05}.mp4")
            scores = rng.permutation([0.9, *rng.random(_KEYFRAMES - 1)])
            analysis = Analysis(
                status="ok",
                frames=100 * _KEYFRAMES,
                duration_s=4.0 * _KEYFRAMES,
                keyframes=positions,
                thumbnails=[jpegs[pick] for pick in rng.integers(len(jpegs), size=_KEYFRAMES)],
                outputs={model.fingerprint: scores, SIGNATURE.key: signatures},
            )
            library.record_analysis(path, sha256, analysis, ReadSettings(), stored)
            library.record_file(path, Stamp(10**7, 0, 0, number), sha256)
        library.set_verdicts(dict.fromkeys(hashes[::10], "explicit"), note="Seen in full.")
        paths = (f"/archive/{number // 500:04}/{number}.txt" for number in range(skipped))
        library.record_skipped(OtherFile(path, 100, "extension") for path in paths)


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--findings", type=int, default=5000)
    parser.add_argument("--skipped", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Library(Path(name, "db"), create=True) as library:
        fill(library, arguments.findings, arguments.skipped)
        page, empty = Path(name, "report.html"), Path(name, "empty.html")
        empty.write_text("<!doctype html>")
        screenshot = f"--screenshot={Path(name, 'screen.png')}"  # taken once the page has loaded
        export = seconds(export_to_file, library, Path(name, "frames.csv"), "frames")
        print(f"{arguments.findings:,} findings and {arguments.skipped:,} skipped files")
        for pictures in ("none", "blurred", "clear"):
            writing = seconds(write_report, library, page, pictures=pictures)
            line = f"{pictures}: {page.stat().st_size / 1e6:.1f} MB, written in {writing:.1f} s"
            line += f" ({writing / export:.1f}x an export)"
            if CHROMIUM:
                start, opening = (seconds(chromium, one, screenshot) for one in (empty, page))
                line += f", opened in {opening:.1f} s (an empty page: {start:.1f} s)"
            print(line, flush=True)


if __name__ == "__main__":
    main()
