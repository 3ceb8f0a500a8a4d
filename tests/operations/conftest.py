import errno
import json
import os
import tempfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from vidfilter.cli import app
from vidfilter.fs import moving
from vidfilter.library import Library


@pytest.fixture
def library():
    """The library that commands use by default."""
    with Library(create=True) as opened:
        yield opened


@pytest.fixture
def videos(tmp_path):
    return tmp_path / "videos"


@pytest.fixture
def run(videos, monkeypatch):
    """Runs a command line in this process and in `videos`, and returns all that it printed."""
    videos.mkdir(exist_ok=True)
    monkeypatch.chdir(videos)

    def run(command, *more, status=0):
        words = [*command.split(), *map(str, more)]
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output.replace(f"{videos}{os.sep}", "")

    return run


@pytest.fixture
def export(run):
    return lambda words: list(map(json.loads, run(f"export {words} --format jsonl").splitlines()))


@pytest.fixture
def decisions(export):
    """The decision and reason of every file and item, by the name that commands take."""

    def decisions():
        rows = (*export("videos"), *export("items"))
        return {
            "/".join(filter(None, (row["path"], row.get("item")))): "{decision} {reason}".format(
                **row
            )
            for row in rows
        }

    return decisions


@pytest.fixture
def other_disk(tmp_path):
    """A folder that does not exist yet, on another file system."""
    memory = Path("/dev/shm")
    if not memory.is_dir() or memory.stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs /dev/shm as a second file system")
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        yield Path(folder, "held")


@pytest.fixture(params=["same disk", "other disk"])
def held(request, tmp_path):
    return tmp_path / "held" if "same" in request.param else request.getfixturevalue("other_disk")


@pytest.fixture(params=["exclusive rename", "hard links", "neither"])
def file_system(request, monkeypatch):
    """What the system offers for taking a name without overwriting."""

    def refuse(*arguments, **options):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    if request.param != "exclusive rename":
        monkeypatch.setattr(moving, "_renameat2", None)
    if request.param == "neither":
        monkeypatch.setattr(os, "link", refuse)
    return request.param
