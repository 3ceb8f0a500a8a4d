"""Restoring when disks and folders have changed."""

import os
import shutil
import subprocess
import sys

import pytest

from library_fixtures import CLEAN, by_path, contents, stock
from vidfilter.errors import VidfilterError
from vidfilter.fs import folders, volumes
from vidfilter.fs.walk import find_files
from vidfilter.operations import quarantine
from vidfilter.operations.forgetting import forget


def move_all(library, folder):
    assert not quarantine.run(library, quarantine.plan(library, folder)).problems


def as_release_1(library):
    with library.writing() as db:
        db.execute("UPDATE moves SET source_mount = NULL")


@pytest.mark.parametrize("release_1", [False, True])
@pytest.mark.parametrize("name", ["a.mp4", "films/a.mp4"])
def test_an_unmounted_disk_is_not_written_under(library, tmp_path, monkeypatch, name, release_1):
    disk = tmp_path.resolve() / "disk"
    mounts = {disk}
    monkeypatch.setattr(volumes, "_listed_mounts", lambda: mounts)
    if name == "a.mp4":  # else an empty mount point is like a folder that quarantine emptied
        monkeypatch.setattr(volumes, "_fstab_mounts", lambda: {str(disk)})
    stock(library, disk / name, content=b"video")
    stock(library, disk / "clean.mp4", CLEAN, content=b"clean")
    move_all(library, tmp_path / "held")
    if release_1:
        as_release_1(library)
    mounts.clear()
    disk.rename(tmp_path / "unplugged")
    disk.mkdir()
    (problem,) = quarantine.restore(library).problems
    assert "mount it" in problem.message
    assert (list(disk.iterdir()), len(library.journal())) == ([], 1)

    disk.rmdir()
    (tmp_path / "unplugged").rename(disk)
    mounts.add(disk)
    assert not quarantine.restore(library).problems
    assert contents(disk) == {name: b"video", "clean.mp4": b"clean"}


def test_release_1_entries_return_to_emptied_and_deleted_folders(library, videos, tmp_path):
    for name in ("emptied/a.mp4", "deleted/b.mp4"):
        stock(library, videos / name)
    before = contents(videos)
    move_all(library, tmp_path / "held")
    as_release_1(library)
    (videos / "deleted").rmdir()
    assert not quarantine.restore(library).problems
    assert contents(videos) == before


def test_the_mount_point_of_another_file_system(other_disk):
    other_disk.mkdir()
    mount = volumes.mount_point(other_disk)
    assert os.path.ismount(mount) and mount != mount.parent
    assert (volumes.is_mounted(mount), volumes.is_mounted(other_disk)) == (True, False)


@pytest.mark.parametrize("named", ["new/name", "new"])
def test_a_renamed_quarantine_is_found_by_hash(library, videos, tmp_path, held, named):
    for name in ("one/a.mp4", "two/a.mp4", "three/b.mp4"):
        stock(library, videos / name, content=b"twins")
    stock(library, videos / "c.mp4")
    before, labels = contents(videos), by_path(library, "label")
    move_all(library, held)
    new = shutil.move(held, tmp_path / "new" / "name")
    (new / "c.mp4").rename(new / "other name")
    (new / "c.mp4").write_bytes(b"not ours")
    problems = quarantine.restore(library).problems
    assert ["`vidfilter restore FOLDER`" in problem.message for problem in problems] == [True] * 4

    entries = library.journal()
    planned = quarantine.plan_restore(library, [tmp_path / named])
    assert (len(planned), library.journal()) == (4, entries)
    assert quarantine.restore(library, [tmp_path / named]).moved == planned
    assert (contents(videos), contents(new)) == (before, {"c.mp4": b"not ours"})
    assert (by_path(library, "label"), library.journal()) == (labels, [])
    with pytest.raises(VidfilterError, match="nothing in quarantine"):
        quarantine.restore(library, [new])


def test_a_folder_that_videos_came_from_is_not_searched(library, videos, tmp_path):
    stock(library, videos / "one" / "deleted.mp4", content=b"twins")
    stock(library, videos / "two" / "a.mp4")
    move_all(library, tmp_path / "held")
    (tmp_path / "held" / "deleted.mp4").rename(videos / "two" / "deleted.mp4")
    assert len(quarantine.restore(library, [videos / "two"]).moved) == 1
    assert contents(videos / "one") == {}


@pytest.mark.skipif(sys.platform != "linux", reason="needs paths of 4,000 bytes")
@pytest.mark.slow
def test_a_tree_1500_folders_deep(library, videos, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda handle: None)
    deep, held = videos.joinpath(*"d" * 1500), tmp_path.joinpath(*"h" * 1500)
    try:
        folders.make_folder(deep)
        stock(library, deep / "a.mp4", content=b"video")
        assert [found.path for found in find_files([videos]).files] == [deep / "a.mp4"]
        move_all(library, held)
        subprocess.run(["rm", "-r", videos], check=True)  # shutil.rmtree recurses
        assert not quarantine.restore(library, [videos]).problems
        assert (deep / "a.mp4").read_bytes() == b"video"
        assert forget(library, [videos]).paths
        assert by_path(library, "label") == {}
        with pytest.raises(VidfilterError, match="too long"):
            quarantine.run(library, [quarantine.Move(deep, held.joinpath(*"h" * 900), "")])
    finally:
        subprocess.run(["rm", "-rf", videos, tmp_path / "h"], check=True)
