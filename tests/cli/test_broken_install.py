import os
import sqlite3
from contextlib import closing

import pytest

from cli_runner import vidfilter
from vidfilter.errors import LibraryError
from vidfilter.fs.log import log_path
from vidfilter.library import Library
from vidfilter.library.database import check_integrity
from vidfilter.media.integrity import slice_headers
from vidfilter.scan.needs import Needs
from vidfilter.scan.tasks import self_test

# Each is a module that goes before the installed ones, and what the user must be told.
FAULTS = {
    "missing": ("onnxruntime", "raise ImportError('no libonnx')", "no libonnx"),
    "crash": ("av", "import os; os.abort()", "av.py"),
    "new interface": (
        "sitecustomize",
        "import av\nav.open = lambda: None",
        "TypeError",
    ),
    "in the parent": ("numpy", "raise ImportError('no BLAS')", "no BLAS"),
}


def broken(folder, fault):
    module, source, _ = FAULTS[fault]
    (folder / f"{module}.py").write_text(source)
    return os.environ | {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_scan_stops_with_the_cause_and_blames_no_file(tmp_path, examples, fault):
    Library(create=True).close()
    done = vidfilter("scan", examples / "clips", "--jobs", 1, env=broken(tmp_path, fault))
    assert done.returncode == 2
    assert FAULTS[fault][2] in done.stderr
    assert "vidfilter doctor" in done.stderr
    assert vidfilter("export", "videos", "--format", "jsonl").stdout == ""


def test_the_self_test_covers_the_fast_reader(monkeypatch):
    self_test(Needs())
    monkeypatch.setattr(slice_headers, "BitStreamFilterContext", lambda: None)
    with pytest.raises(TypeError):
        self_test(Needs())


def test_training_stops_with_the_cause(tmp_path, examples):
    train = examples / "train"
    folders = ("--positive", train / "positive", "--negative", train / "negative")
    environment = broken(tmp_path, "new interface")
    done = vidfilter("train", *folders, "-o", tmp_path / "m.npz", "--jobs", 1, env=environment)
    assert done.returncode == 2
    assert "a worker cannot start" in done.stderr


@pytest.mark.parametrize("fault", ["crash", "in the parent"])
def test_doctor_works_on_a_broken_install(tmp_path, fault):
    done = vidfilter("doctor", env=broken(tmp_path, fault))
    assert done.returncode == 2
    (line,) = (line for line in done.stdout.splitlines() if "self-test" in line)
    assert line.startswith("failed")
    assert FAULTS[fault][2] in line
    assert FAULTS[fault][2] in log_path().read_text()


def test_doctor_passes_a_sound_install_and_library():
    with Library(create=True) as library:
        path = library.path
    before = {file: file.read_bytes() for file in path.parent.glob("library*")}
    done = vidfilter("doctor", "--db", path)
    assert done.returncode == 0
    passed = {line.split()[1] for line in done.stdout.splitlines() if line.startswith("ok")}
    assert passed >= {"Python", "SQLite", "av", "log", "self-test", "integrity"}
    assert {file: file.read_bytes() for file in path.parent.glob("library*")} == before


def test_the_integrity_check_finds_damage_and_foreign_files(tmp_path):
    path = tmp_path / "library.db"
    with pytest.raises(LibraryError, match="no library"):
        check_integrity(path)
    Library(path, create=True).close()
    with path.open("r+b") as stream:
        stream.seek(-4096, os.SEEK_END)
        stream.write(b"\xff" * 4096)
    with pytest.raises(LibraryError, match=r"damaged|malformed"):
        check_integrity(path)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE t (x)")
    with pytest.raises(LibraryError, match="not a vidfilter library"):
        check_integrity(tmp_path / "other.db")
