import os
import shutil
import sys
from pathlib import Path

import cv2
import pytest
from PIL import Image

import faulty_models
from cli_runner import started
from clips import scene
from vidfilter.errors import VidfilterError
from vidfilter.fs.files import absolute
from vidfilter.fs.walk import find_files, listing_of, paths_under


def statuses(results):
    return {name: result.status for name, result in results.items()}


def test_a_crash_or_a_hang_loses_one_file_which_is_tried_again(scan):
    for name in ("CRASH", "HANG", "RAISE"):
        scan.add(f"{name}.mp4", height=getattr(faulty_models, name))
    scan.add("well.mp4")
    results = scan(faulty_models.Fragile(), timeout_s=3, jobs=2)
    assert results.pop("well.mp4").label == "clean"
    assert {result.label for result in results.values()} == {None}
    assert "Segmentation fault" in results["CRASH.mp4"].message
    assert results["HANG.mp4"].message == "timed out: no progress for 3 s"
    assert "unforeseen" in results["RAISE.mp4"].message
    assert (set(statuses(scan()).values()), scan.decoded) == ({"ok"}, 3)


def test_odd_entries_are_reported_and_never_clean(scan):
    scan.add("sub/A.MP4", format="mp4")
    (scan.folder / "sub" / "loop").symlink_to(scan.folder)
    (scan.folder / "alias").symlink_to("sub")
    (scan.folder / "broken.mp4").symlink_to("nowhere")
    (scan.folder / "itself.mp4").symlink_to("itself.mp4")
    (scan.folder / "notes.txt").write_text("notes")
    os.mkfifo(scan.folder / "pipe.mp4")
    listing = find_files([scan.folder, scan.folder / "sub" / "A.MP4"])
    assert sorted(note.path.name for note in listing.notes) == ["alias", "loop"]
    failed = dict.fromkeys(["broken.mp4", "itself.mp4", "pipe.mp4"], "failed")
    assert statuses(scan(listing=listing)) == {"sub/A.MP4": "ok", **failed}
    assert scan.progress.not_examined == {"content": 1}


def test_an_unreadable_folder_fails_until_it_can_be_read(scan, monkeypatch):
    def refuse(path, scandir=os.scandir):
        if path.name == "locked":  # permissions would not stop root
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    scan.add("locked/a.mp4")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        listing = find_files([scan.folder])
        watched = map(Path, paths_under([scan.folder]))
        assert listing_of(watched, listing).problems == listing.problems
    assert scan(listing=listing)["locked"].message == "cannot list folder: Permission denied"
    scan()
    assert [result.status for result in scan.library.records(keyframes=True)] == ["ok"]


def test_files_that_vanish_or_change_fail(scan):
    gone, changing = scan.add("gone.mp4"), scan.add("changing.mp4", seed=1)
    listing = find_files([scan.folder])
    gone.unlink()
    results = scan(faulty_models.Meddling(changing), listing=listing)
    assert "No such file" in results["gone.mp4"].message
    changed = results["changing.mp4"]
    assert (changed.message, changed.sha256) == ("it changed while it was being read", None)


def test_images_and_renamed_videos_are_found_unless_left_out(scan):
    shutil.move(scan.add("a.mp4"), scan.folder / "report.doc")
    cv2.imwrite(str(scan.folder / "photo.png"), scene(1))
    (scan.folder / "notes.txt").write_text("notes")
    first, second = (Image.fromarray(scene(seed)) for seed in (2, 3))
    for format in ("gif", "png"):
        first.save(scan.folder / f"{format}.dat", format, save_all=True, append_images=[second])
    assert scan(images=False, archives=False, all_files=False) == {}
    found = dict.fromkeys(["report.doc", "gif.dat", "png.dat"], "ok")
    assert statuses(scan(images=False)) == found
    assert scan.progress.not_examined == {"picture": 1, "content": 1}
    assert scan()["photo.png"].frames == 1


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(VidfilterError, match="no such file or folder"):
        find_files([tmp_path, tmp_path / "missing"])


def test_dots_after_a_link_lead_where_the_system_says(tmp_path):
    (tmp_path / "a" / "b").mkdir(parents=True)
    (tmp_path / "link").symlink_to("a/b")
    assert absolute(tmp_path / "link" / ".." / "x.mp4") == tmp_path / "a" / "x.mp4"
    assert absolute(tmp_path / "link" / "x.mp4") == tmp_path / "link" / "x.mp4"


def test_a_file_that_cannot_be_asked_about_is_failed_whatever_its_name(scan):
    folder, deep = scan.folder, os.open(scan.folder, os.O_RDONLY)
    while len(str(folder)) < os.pathconf(folder.anchor, "PC_PATH_MAX") - 150:  # so `stat` fails
        os.mkdir("a" * 100, dir_fd=deep)
        folder, deep = folder / ("a" * 100), os.open("a" * 100, os.O_RDONLY, dir_fd=deep)
    os.close(os.open("b" * 200, os.O_CREAT, dir_fd=deep))
    (result,) = scan().values()
    assert (result.status, result.message.startswith("cannot be read")) == ("failed", True)


@pytest.mark.skipif(sys.platform != "linux", reason="leases are Linux's")
def test_a_file_under_a_write_lease_is_read_once_that_is_given_up(scan):
    holder = """import fcntl, signal, sys
signal.signal(signal.SIGIO, lambda *_: sys.exit())
fcntl.fcntl(file := open(sys.argv[1], "r+"), fcntl.F_SETLEASE, fcntl.F_WRLCK)
print(flush=True)
signal.pause()"""
    with started("-c", holder, scan.add("a.mp4"), command=[sys.executable]) as process:
        assert process.stdout.readline() == "\n"
        assert scan()["a.mp4"].status == "ok"


def test_no_program_called_ffmpeg_is_run(scan, tmp_path, monkeypatch):
    (program := tmp_path / "ffmpeg").write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    scan.add("a.mp4")
    assert (scan()["a.mp4"].status, (tmp_path / "ran").exists()) == ("ok", False)
