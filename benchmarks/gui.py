"""The window on a generated library: 50,000 videos, or pictures inside five archives.

python benchmarks/gui.py [--library FILE | --videos N | --pictures N]

It uses the display if there is one (try xvfb-run), and else draws offscreen.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

RUNS, REPEATS = 3, 20
SCROLLED_FRAMES, FAR_PAGES = 150, 60
SCROLLING = ("a frame of scrolling", "a far page, until it and the next are loaded")
STORED = (
    "a verdict, until it is stored",
    "a threshold, until the results follow",
    "reading everything again",
)
KEYS = {
    "next cell": "J",
    "verdict, then next cell": "S",
    "undo": "U",
    "next page": "PgDown",
    "another order": "O Shift+L",
    "another group": "2 1",
    "the list, and back": "W",
    "select all": "Ctrl+A",
}


def measure(library_path: Path | None) -> None:
    """In a fresh process. Without a library it opens the peer: an empty Qt window."""
    from vidfilter_gui.qt_startup import start_application

    application = start_application()
    from PyQt5.QtWidgets import QMainWindow

    if library_path is None:
        bare = QMainWindow()
        bare.show()
        application.processEvents()
        print(json.dumps({"opened": time.time()}))
        return
    from PyQt5.QtGui import QKeySequence
    from PyQt5.QtTest import QTest

    from vidfilter.library import Library
    from vidfilter_gui.main_window import MainWindow

    with Library(library_path) as library:
        window = MainWindow(library)
        window.settings.change(reviewer="benchmark")
        window.resize(1280, 720)
        window.show()
        while not window.review.current:
            QTest.qWait(5)
        window.repaint()
        figures = {"opened": time.time(), "cells": len(window.catalog.rows)}
        figures["cpu"] = time.process_time()
        application.setActiveWindow(window)
        for name, key in KEYS.items():
            figures[name] = []
            for one in islice(cycle(key.split()), REPEATS):
                QTest.qWait(30)
                started, cpu = time.perf_counter(), time.thread_time()
                QTest.keySequence(window.browser.wall, QKeySequence(one))
                window.repaint()
                figures[name].append((time.perf_counter() - started, time.thread_time() - cpu))
            if key == "S":
                assert window.catalog.reviewed == REPEATS, "the keys did not arrive"
            settle(window)
        for order in ("name", "likeliest"):  # they count towards the memory
            window.review.change_view(order=order, search="1" * (order == "name"))
        figures |= scroll(window) | store(window)
        window.close()
    print(json.dumps(figures | {"megabytes": peak_megabytes()}))


def peak_megabytes() -> float:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 1e6
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def settle(window: Any) -> None:
    """Wait until every change is written, and what it came to is read back."""
    from PyQt5.QtTest import QTest

    window.sync.save_rule()
    while window.background.tasks:
        QTest.qWait(2)


def store(window: Any) -> dict[str, list]:
    """With the cache of pictures full, so that a second list comes on top of it."""
    from PyQt5.QtTest import QTest

    from vidfilter_gui.tasks.background import VERDICTS

    def timed(step: Callable[[], object], lane: str) -> tuple[float, float]:
        started, cpu = time.perf_counter(), time.process_time()
        step()
        while lane in window.background.tasks.values():
            QTest.qWait(2)
        took = time.perf_counter() - started, time.process_time() - cpu
        settle(window)
        return took

    def set_threshold(threshold: float) -> None:
        window.sync.choose_rule(window.sync.rule.overridden(threshold))
        window.sync.save_rule()

    window.review.show_first()
    usual, actions = window.sync.rule.threshold, window.menu_actions
    verdicts = [timed(actions[name].trigger, VERDICTS) for name in ("safe", "undo") * 5]
    rules = [timed(partial(set_threshold, one), VERDICTS) for one in (usual - 0.01, usual)]
    readings = [timed(window.sync.refresh, "everything") for _ in range(3)]
    return dict(zip(STORED, (verdicts, rules, readings), strict=True))


def scroll(window: Any) -> dict[str, list]:
    """A third of a row a frame, and then whole pages, revealed, until the cache is full."""
    from PyQt5.QtTest import QTest

    wall, bar = window.browser.wall, window.browser.wall.verticalScrollBar()
    frames, pages = [], []
    for _ in range(SCROLLED_FRAMES):
        QTest.qWait(10)
        started, cpu = time.perf_counter(), time.thread_time()
        bar.setValue(bar.value() + bar.singleStep())
        wall.viewport().repaint()
        frames.append((time.perf_counter() - started, time.thread_time() - cpu))
    window.review.blur.toggle_all()
    for page in range(FAR_PAGES):
        started, cpu = time.perf_counter(), time.process_time()
        bar.setValue(bar.maximum() * page // FAR_PAGES)
        wall.viewport().repaint()
        while "wall thumbnails" in window.background.tasks.values():
            QTest.qWait(5)
        pages.append((time.perf_counter() - started, time.process_time() - cpu))
    return dict(zip(SCROLLING, (frames, pages), strict=True))


def launch(*arguments: object) -> dict:
    with tempfile.TemporaryDirectory() as settings:
        environment = os.environ | {"XDG_CONFIG_HOME": settings}
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            environment["QT_QPA_PLATFORM"] = "offscreen"
        started = time.time()
        command = [sys.executable, __file__, "--measure", *map(str, arguments)]
        figures = json.loads(subprocess.check_output(command, env=environment))
    return figures | {"opened": figures["opened"] - started}


def report(library: Path) -> None:
    pairs = [(launch(), launch("--library", library)) for _ in range(RUNS)]
    bare, opened = (
        statistics.median(run["opened"] for run in side) for side in zip(*pairs, strict=True)
    )
    runs = [run for _, run in pairs]
    print(f"{runs[0]['cells']:,} cells, median of {RUNS} starts")
    cpu = statistics.median(run["cpu"] for run in runs)
    print(f"launch to first cell: {opened:.2f} s (CPU {cpu:.2f} s)")
    print(f"an empty Qt window: {bare:.2f} s, so {opened / bare:.1f}x")
    print(f"most memory: {max(run['megabytes'] for run in runs):.0f} MB")
    for name in (*KEYS, *SCROLLING, *STORED):
        walls, cpus = zip(*(pair for run in runs for pair in run[name]), strict=True)
        wall, worst, cpu = (
            1000 * s for s in (statistics.median(walls), max(walls), statistics.median(cpus))
        )
        print(f"{name}: median {wall:.0f} ms (CPU {cpu:.0f} ms), worst {worst:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--library", type=Path, help="one that generated_library.py has made")
    parser.add_argument("--videos", type=int, default=50_000)
    parser.add_argument("--pictures", type=int, help="in five archives, in place of the videos")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        measure(arguments.library)
    elif arguments.library:
        report(arguments.library)
    else:
        from generated_library import generate_archives, generate_library

        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "library.db")
            if arguments.pictures:
                generate_archives(library, arguments.pictures)
            else:
                generate_library(library, arguments.videos, with_signatures=False)
            report(library)


if __name__ == "__main__":
    main()
