"""How many keys and clicks judge 1,000 photos, 5% of them positive, on the wall at 1280 x 720.

python benchmarks/wall_keystrokes.py DATA

DATA is the folder of test data. Boxing photos stand in for the positives, among 15-Scenes. The
scores are made up, to play three models. The reviewer makes no mistakes, and sends real key and
mouse events to the real window. It uses the display if there is one, and else draws offscreen.
"""

import argparse
import hashlib
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from vidfilter.fs.files import Stamp
from vidfilter.library import Library
from vidfilter.results import Analysis, KeyframePosition, ReadSettings
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import reserve_model, set_rule
from vidfilter.scorers.starter import Starter
from vidfilter_gui.qt_startup import start_application

FILES, POSITIVES = 1000, 50
# The share of the positives, and of the negatives, that each model flags.
MODELS = {"perfect": (1, 0), "80% found, 5% false alarms": (0.8, 0.05), "random": (0.05, 0.05)}


def photos(data: Path) -> dict[Path, bytes]:
    """Thumbnails by path, the positives first."""
    negatives = sorted(data.glob("scene15/*/*.jpg"))
    paths = (
        sorted(data.glob("sports/boxing/*.jpg"))[:POSITIVES] + negatives[:: len(negatives) // FILES]
    )
    thumbnails: dict[bytes, Path] = {}
    for path in paths:
        picture = cv2.imread(str(path))
        scale = min(320 / max(picture.shape), 1)
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        thumbnails.setdefault(cv2.imencode(".jpg", small)[1].tobytes(), path.absolute())
    return {path: jpeg for jpeg, path in list(thumbnails.items())[:FILES]}


def fill(library: Library, thumbnails: dict[Path, bytes], flagged: tuple[float, float]) -> None:
    rng, model = np.random.default_rng(0), Starter()
    set_rule(library, model, Rule(0.5))
    stored = reserve_model(library, model)
    with library.writing():
        for number, (path, jpeg) in enumerate(thumbnails.items()):
            score = rng.uniform(
                *((0.5, 1) if rng.random() < flagged[number >= POSITIVES] else (0, 0.5))
            )
            analysis = Analysis(
                status="ok",
                frames=1,
                keyframes=[KeyframePosition(0, 0, 0, 0, 0)],
                thumbnails=[jpeg],
                outputs={model.fingerprint: [score]},
            )
            sha256 = hashlib.sha256(jpeg).hexdigest()
            library.record_analysis(path, sha256, analysis, ReadSettings(), stored)
            library.record_file(path, Stamp.of(path), sha256)


def judge(library: Library, positives: set[str]) -> tuple[Counter[str], int]:
    """Click a positive and press E, or select a run of them first; then A for the rest."""
    from PyQt5.QtCore import Qt
    from PyQt5.QtGui import QKeySequence
    from PyQt5.QtTest import QTest
    from PyQt5.QtWidgets import QApplication

    from vidfilter_gui.main_window import MainWindow

    window, used = MainWindow(library), Counter[str]()
    wall, review, catalog = window.browser.wall, window.review, window.catalog
    window.settings.change(reviewer="benchmark")
    window.resize(1280, 720)
    window.show()
    while not review.current:
        QTest.qWait(5)
    QApplication.setActiveWindow(window)

    def press(key: str) -> None:
        used["keys"] += 1
        QTest.keySequence(wall, QKeySequence(key))

    def click(row: object, modifier: Qt.KeyboardModifier = Qt.NoModifier) -> None:
        used["clicks"] += 1
        at = wall.cell_rect(catalog.position(row)).center()
        QTest.mouseClick(wall.viewport(), Qt.LeftButton, modifier, at)

    press("Shift+R")
    cells = 0
    while catalog.reviewed < FILES:
        while not (page := wall.page()).rows or len(page.seen) < len(page.rows):
            QTest.qWait(20)
        cells = max(cells, len(page.rows))
        wanted = [row.awaits_verdict and row.location in positives for row in page.rows] + [False]
        if not any(wanted):
            press("A")
            continue
        first = wanted.index(True)
        last = wanted.index(False, first) - 1
        if not review.is_current(page.rows[first]):
            click(page.rows[first])
        if last > first + 1:
            click(page.rows[last], Qt.ShiftModifier)
        press("E")
    window.close()
    return used, cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    thumbnails = photos(parser.parse_args().data)
    positives = {str(path) for path in list(thumbnails)[:POSITIVES]}
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = folder
        application = start_application()
        for number, (name, flagged) in enumerate(MODELS.items()):
            with Library(Path(folder, f"{number}.db"), create=True) as library:
                fill(library, thumbnails, flagged)
                used, cells = judge(library, positives)
                verdicts = {one.location: one.verdict for one in library.records()}
            right = sum(
                v == ("explicit" if p in positives else "safe") for p, v in verdicts.items()
            )
            print(
                f"{name}: {used.total()} ({used['keys']} keys, {used['clicks']} clicks),"
                f" {cells} cells a page, {right:,} of {len(verdicts):,} verdicts right"
            )
        application.quit()


if __name__ == "__main__":
    main()
