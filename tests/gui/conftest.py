"""pytest-qt is loaded here, and only if Qt works: otherwise it would end the whole run."""

import gc
import hashlib
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

import library_fixtures
from vidfilter.extractors.protocol import VECTOR_TYPE
from vidfilter.library import Library
from vidfilter.library.containers import Item, Opening

os.environ["PYTEST_QT_API"] = "pyqt5"
WITHOUT_QT = {"test_catalog.py", "test_app.py"}


@cache
def qt_error():
    probe = "from PyQt5.QtWidgets import QApplication; QApplication([])"
    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    return done.returncode and (done.stderr.strip().splitlines() or ["it crashes"])[-1]


def lack(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{reason}; see docs/gui.md")


class NeedsQt(pytest.Module):
    def collect(self):
        lack(f"Qt cannot start: {qt_error()}")


def pytest_configure(config):
    if not qt_error() and not config.pluginmanager.has_plugin("pytest-qt"):
        config.pluginmanager.import_plugin("pytestqt.plugin")


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.name not in WITHOUT_QT and qt_error():
        return NeedsQt.from_parent(parent, path=module_path)
    return None


@pytest.fixture
def lacking():
    """Skips the test for want of something, or fails it in CI."""
    return lack


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "library.db", create=True) as opened:
        yield opened


@pytest.fixture
def add(library, tmp_path):
    """Records a made-up video with these scores, whose thumbnails are fine red-and-white checks."""
    red = (np.indices((180, 320)) // 6).sum(axis=0) % 2 == 0
    checks = np.where(red[..., None], (0, 0, 255), 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", checks)[1].tobytes()

    def record(name, *scores, status="ok", message=None, thumbnails=True, content=None, **fields):
        content = os.fsencode(content or name)
        path, sha256 = tmp_path / name, hashlib.sha256(content).hexdigest()
        path.write_bytes(content)
        # A signature is a point on a circle, so that keyframes of like score are alike.
        vectors = np.zeros((len(scores), 2816), VECTOR_TYPE)
        vectors[:, 0], vectors[:, 1] = np.cos(scores), np.sin(scores)
        pictures = [jpeg] * len(scores) * thumbnails
        fields = {"status": status, "message": message, "format": "MP4 video"} | fields
        library_fixtures.record(library, path, sha256, scores, vectors, pictures, **fields)
        return path

    return record


@pytest.fixture
def add_archive(add, library, tmp_path):
    """Records a made-up archive, given the scores of each item by its name."""

    def record(name, **members):
        items = []
        for item, scores in members.items():
            library.drop_paths([add("item.tmp", *scores, content=item, format="JPEG picture")])
            items.append(Item(item, hashlib.sha256(item.encode()).hexdigest(), size=99))
        with library.writing():
            library.record_items(hashlib.sha256(name.encode()).hexdigest(), Opening(True), items)
            return add(
                name,
                status="no_video",
                message="an archive",
                holds_items=True,
                format="ZIP archive",
            )

    return record


@pytest.fixture
def start(qtbot, library, monkeypatch, tmp_path):
    """Opens the window. Afterwards it is closed, and nothing that it started may be left."""
    from gui.driving import Driver

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vidfilter_gui.widgets.wall_view.SEEN_AFTER_S", 0)
    monkeypatch.setattr("vidfilter_gui.controllers.arrivals.FRESH_S", 0)
    monkeypatch.setattr("vidfilter_gui.tasks.background._PAUSE_S", 0)
    drivers = []

    def open_window(wall=False, reviewer="Sam"):
        """On the list or the wall; with None, as the window itself chooses."""
        drivers.append(Driver(qtbot, library, wall, reviewer))
        return drivers[-1]

    yield open_window
    while drivers:
        drivers.pop().close()
    gc.collect()  # here, so that no later test's thread is the one to collect a window


@pytest.fixture
def app(add, start):
    add("d.mp4", 0.1, 0.0)
    add("b.mp4", 0.6, 0.7, 0.1)
    add("a.mp4", 0.8, 0.9)
    add("c.mp4", 0.1, 0.6, 0.2)
    return start()


@pytest.fixture
def command():
    return Path(sys.executable).with_name("vidfilter-gui")
