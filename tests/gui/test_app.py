"""The installed `vidfilter-gui`."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's displays")
_DESKTOP = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE")


def environment(**settings):
    return {name: value for name, value in os.environ.items() if name not in _DESKTOP} | settings


def refusal(command, *arguments, **settings):
    done = subprocess.run(
        [command, *arguments],
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.fixture
def display(lacking):
    """A display of this test's own, on a machine where Qt's xcb plugin loads."""
    qt = importlib.util.find_spec("PyQt5")
    if not (qt and shutil.which("Xvfb")):
        lacking("needs PyQt5 and Xvfb")
    for plugin in Path(qt.origin).parent.glob("Qt5/plugins/platforms/libqxcb.so"):
        load = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", plugin]
        if subprocess.run(load, capture_output=True).returncode:
            lacking("needs the system libraries of Qt's xcb plugin")
    arguments = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x800x24"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


def test_help_needs_no_display(command):
    done = subprocess.run([command, "--help"], env=environment(), capture_output=True, text=True)
    assert done.returncode == 0
    assert done.stdout.startswith("usage: vidfilter-gui [-h] [--db FILE] [FOLDER]")


def test_bad_arguments_are_named_and_left_alone(command, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a library")
    assert "not a vidfilter library" in refusal(command, "--db", notes)
    assert notes.read_text() == "not a library"
    assert "no such file or folder" in refusal(command, tmp_path / "missing")


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("ModuleNotFoundError('PyQt5')", "pip install PyQt5==5.15.11"),
        ("ImportError('libGL.so.1: cannot open shared object file')", "apt install libgl1"),
    ],
)
def test_a_qt_that_will_not_import_gets_advice(command, tmp_path, fault, advice):
    (tmp_path / "PyQt5.py").write_text(f"raise {fault}")
    assert advice in refusal(command, PYTHONPATH=str(tmp_path))


def test_a_missing_display_or_library_gets_advice(command, display, tmp_path):
    assert "there is no display" in refusal(command)
    assert "cannot reach the display 'nowhere'" in refusal(command, DISPLAY="nowhere")
    (tmp_path / "libxcb-icccm.so.4").touch()
    said = refusal(command, DISPLAY=display, LD_LIBRARY_PATH=str(tmp_path))
    assert "libxcb-icccm.so.4" in said
    assert "apt install" in said


def test_it_scans_under_xcb_and_closes_on_ctrl_c(command, display, library, examples):
    with subprocess.Popen(
        [command, examples, "--db", library.path],
        env=environment(DISPLAY=display, QT_QPA_PLATFORM="xcb"),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as gui:
        try:
            deadline = time.monotonic() + 300
            while not any(result.status == "ok" for result in library.records(keyframes=True)):
                assert gui.poll() is None, gui.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.05)
            process = psutil.Process(gui.pid)
            loaded = " ".join(mapped.path for mapped in process.memory_maps())
            assert "libqxcb" in loaded
            assert "xcbglintegrations" not in loaded
            workers = process.children(recursive=True)
            os.killpg(gui.pid, signal.SIGINT)  # as a terminal does
            _, said = gui.communicate(timeout=60)
        finally:
            gui.kill()
    assert (gui.returncode, "Traceback" in said) == (130, False), said
    _, left = psutil.wait_procs(workers, timeout=1)
    assert [worker for worker in left if worker.status() != psutil.STATUS_ZOMBIE] == []
