"""Flushing on macOS, whose call to the drive is played by a stand-in."""

import errno
import os
import sys
from types import SimpleNamespace

import pytest

from vidfilter.fs import folders, moving
from vidfilter.fs.files import hash_file
from vidfilter.fs.outputs import replacing


@pytest.fixture
def mac(monkeypatch):
    """The inodes that were flushed from the `drive`, or only to its `cache`."""
    state = SimpleNamespace(drive=[], cache=[], error=None)

    def control(handle, command):
        assert command == 51
        if state.error:
            raise OSError(state.error, os.strerror(state.error))
        state.drive.append(os.fstat(handle).st_ino)

    monkeypatch.setattr(folders, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=control, F_FULLFSYNC=51))
    monkeypatch.setattr(os, "fsync", lambda handle: state.cache.append(os.fstat(handle).st_ino))
    monkeypatch.delattr(os, "posix_fadvise", raising=False)
    return state


@pytest.fixture
def move(tmp_path, monkeypatch):
    """Moves `a` to `held/a`, as if that were on another disk."""

    def cross_device(self, check):
        raise OSError(errno.EXDEV, "Cross-device link")

    monkeypatch.setattr(moving.FileMove, "_rename", cross_device)
    (tmp_path / "held").mkdir()
    (source := tmp_path / "a").write_text("video")
    one = moving.FileMove(source, tmp_path / "held/a", moving.new_temp_name("move"))
    return lambda: one.run(hash_file(source), lambda: None)


@pytest.mark.parametrize("error", [None, errno.ENOTSUP, errno.EINVAL, errno.ENOTTY])
def test_a_move_flushes_as_far_as_the_file_system_allows(mac, move, tmp_path, error):
    mac.error = error
    move()
    inodes = [(tmp_path / name).stat().st_ino for name in ("held/a", "held", ".")]
    assert (mac.drive, mac.cache) == (([], inodes) if error else (inodes, []))


def test_the_original_stays_if_the_drive_fails(mac, move, tmp_path):
    mac.error = errno.EIO
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        move()
    assert (tmp_path / "a").read_text() == "video"


def test_a_replaced_file_reaches_the_drive(mac, tmp_path):
    with replacing(tmp_path / "a") as stream:
        stream.write(b"new")
    assert mac.drive == [(tmp_path / "a").stat().st_ino]
