"""Also run on the Windows build, by `.ci/run wine`."""

import os
import sqlite3
import sys
import time
from pathlib import Path

import pytest

from cli_runner import eventually
from vidfilter.errors import LibraryError
from vidfilter.fs.files import Stamp, absolute
from vidfilter.fs.path_selection import PathSelection
from vidfilter.fs.walk import find_files
from vidfilter.library import Library

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


def test_an_edit_shows_though_the_modification_time_was_put_back(tmp_path):
    path = tmp_path / "a.mp4"
    path.write_bytes(b"old")
    before = Stamp.of(path)
    assert Stamp.of(path) == before
    eventually(lambda: time.time_ns() > before.modified_ns + 50_000_000)
    path.write_bytes(b"new")
    os.utime(path, ns=(before.modified_ns, before.modified_ns))
    after = Stamp.of(path)
    assert after.modified_ns == before.modified_ns
    assert after != before


def test_a_file_is_listed_once_however_it_is_spelt(tmp_path):
    video = tmp_path / "Films" / "Фильм" / "Clip.mp4"
    video.parent.mkdir(parents=True)
    video.touch()
    spellings = [Path(spell(str(video))) for spell in (str.upper, str.lower)]
    if not all(map(os.path.exists, spellings)):
        pytest.skip("needs a file system that ignores letter case")
    listing = find_files([*spellings, *(path.parent for path in spellings)])
    assert [str(found.path) for found in listing.files] == [str(video)]


def test_names_that_differ_in_case_stay_apart_where_the_disk_keeps_them_apart(tmp_path):
    (tmp_path / "a").touch()
    if (tmp_path / "A").exists():
        pytest.skip("needs a file system that minds letter case")
    assert absolute(tmp_path / "A").name == "A"
    (tmp_path / "A").touch()
    assert [absolute(tmp_path / name).name for name in "aA"] == ["a", "A"]


@windows_only
def test_a_deleted_file_is_selected_in_any_case(tmp_path):
    assert PathSelection([tmp_path / "GONE"]).includes(tmp_path / "Gone" / "a.mp4")


def test_a_library_opens_at_a_path_that_looks_like_a_uri(tmp_path):
    path = tmp_path / "a #b %41 é&mode=ro" / "library.db"
    Library(path, create=True).close()
    assert path.stat().st_size > 0


def test_an_old_sqlite_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(LibraryError, match=r"needs SQLite 3\.35"):
        Library(tmp_path / "library.db", create=True)
    assert not (tmp_path / "library.db").exists()
