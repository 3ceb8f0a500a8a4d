import json
import os
import queue
import shutil
import signal
import sys
import threading
from contextlib import closing, contextmanager

import pytest

from classifiers import GREEN, RED, write_classifier
from cli_runner import eventually, started, vidfilter
from clips import numbered_shots, write_clip
from vidfilter.fs import arrivals, temporary
from vidfilter.fs.arrivals import Arrivals
from vidfilter.operations.models import add_model

ALLOW_ALL = ("--threshold", 1, "--review-threshold", 1)


@contextmanager
def watching(*arguments):
    """Gives the function that waits for the next record. The scan must end cleanly."""
    lines = queue.SimpleQueue()
    with started("scan", *arguments, "--watch", "--format", "jsonl", "--jobs", 1) as scan:
        reader = threading.Thread(target=lambda: list(map(lines.put, scan.stdout)))
        reader.start()
        try:
            yield lambda: json.loads(lines.get(timeout=300))
            scan.send_signal(signal.SIGTERM)
            assert scan.wait(timeout=120) == 0
        finally:
            scan.kill()
            reader.join()
        assert "Traceback" not in scan.stderr.read()
    assert lines.empty()


def test_each_upload_and_each_new_decision_is_answered_once(tmp_path):
    (uploads := tmp_path / "uploads").mkdir()
    clips = [write_clip(tmp_path / f"{n}.mp4", numbered_shots([8], n, 160, 90)) for n in range(4)]
    db = ("--db", uploads / "library.db")
    shutil.move(clips[0], uploads)
    with watching(uploads, *ALLOW_ALL, *db) as answer:
        assert answer()["path"] == str(uploads / "0.mp4")
        (tmp_path / "batch").mkdir()
        shutil.move(clips[1], tmp_path / "batch")
        (tmp_path / "batch").rename(uploads / "batch")
        record = answer()
        assert (record["path"], record["decision"]) == (str(uploads / "batch" / "1.mp4"), "allow")
        vidfilter("verdict", "explicit", uploads / "batch" / "1.mp4", *db)
        assert answer() | {"changed_at": 0} == record | {
            **{"verdict": "explicit", "decision": "block", "reason": "verdict", "changed_at": 0}
        }
        (tmp_path / "damaged.mp4").write_bytes(b"not a video")
        shutil.move(tmp_path / "damaged.mp4", uploads)
        assert answer()["reason"] == "unread"

    (uploads / "damaged.mp4").unlink()
    shutil.move(clips[2], uploads)
    with watching(uploads, *ALLOW_ALL, "--poll", *db) as answer:
        assert str(uploads / "2.mp4") in {answer()["path"] for _ in range(3)}
        shutil.move(clips[3], uploads)
        assert answer()["path"] == str(uploads / "3.mp4")


def test_a_watch_asks_its_second_opinion(tmp_path):
    (uploads := tmp_path / "uploads").mkdir()
    add_model(str(write_classifier(tmp_path / "colours")))
    shutil.move(write_clip(tmp_path / "green.mp4", [GREEN] * 5), uploads)
    with watching(uploads, "--also", "colours") as answer:
        assert answer()["decision"] == "allow"
        shutil.move(write_clip(tmp_path / "red.mp4", [RED] * 5), uploads)
        assert answer()["reason"] == "second_opinion"


def test_no_name_escapes_and_no_move_is_answered_twice(tmp_path):
    (uploads := tmp_path / "uploads").mkdir()
    db = ("--db", uploads / "library")
    clip = write_clip(tmp_path / "clip.mp4", numbered_shots([8], 0, 160, 90))
    first = shutil.copy(clip, uploads / "first.mp4")
    with watching(uploads, *ALLOW_ALL, *db) as answer:

        def upload(name):
            """Whatever was to be answered before it comes first."""
            shutil.copy(clip, tmp_path / name).rename(uploads / name)
            assert answer()["path"] == str(uploads / name)

        assert answer()["path"] == str(first)
        vidfilter("verdict", "explicit", first, *db)
        assert answer()["decision"] == "block"
        vidfilter("quarantine", "--to", tmp_path / "held", *db)
        vidfilter("restore", *db)
        assert answer()["path"] == str(first)
        upload("library.mp4")
        if os.name != "nt":
            (tmp_path / "link").symlink_to(uploads)
            vidfilter("scan", tmp_path / "link", *ALLOW_ALL, *db)
        first.chmod(0o600)
        upload(f"{temporary.PREFIX}1.mp4")


def test_a_watch_whose_reader_has_gone_says_so(tmp_path):
    with started("scan", tmp_path, "--watch", "--jobs", 1) as scan:
        scan.stdout.close()
        write_clip(tmp_path / "a.mp4", numbered_shots([8], 0, 160, 90))
        assert scan.wait(timeout=300) == 2
        assert scan.stderr.read().endswith("has gone, so the watch has ended.\n")


def arrivals_in(folder, *, poll):
    return Arrivals([folder], poll=poll, ignores=lambda _: False)


@pytest.fixture
def a_second_later(tmp_path, monkeypatch):
    """The uploads that are ready by then."""
    now = [0.0]
    monkeypatch.setattr(arrivals, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    (tmp_path / "old.mp4").touch()
    folder = arrivals_in(tmp_path, poll=True)

    def take():
        now[0] += 1
        return [path.name for path, is_upload in folder.take(10).items() if is_upload]

    return take


def test_a_file_is_taken_once_it_has_stopped_growing(tmp_path, a_second_later):
    for size in range(1, 5):
        (tmp_path / "new.mp4").write_bytes(bytes(size))
        (tmp_path / "given up.mp4").write_bytes(bytes(size))
        assert a_second_later() == []
    (tmp_path / "given up.mp4").unlink()
    assert [a_second_later() for _ in range(4)] == [[], ["new.mp4"], [], []]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_an_open_file_is_waited_for_but_not_for_ever(tmp_path, a_second_later):
    with (tmp_path / "paused.ts").open("wb") as paused, (tmp_path / "left open.ts").open("wb"):
        if arrivals.is_on_network(tmp_path) or not has_leases(paused.name):
            pytest.skip("this file system does not tell")
        assert not any(a_second_later() for _ in range(20))
        paused.close()
        taken = [name for _ in range(20) for name in a_second_later()]
    assert taken == ["paused.ts", "left open.ts"]


def has_leases(open_file):
    import fcntl

    with open(open_file) as stream, pytest.raises(OSError) as refusal:  # noqa: PTH123
        fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    return refusal.type is BlockingIOError


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_to_nothing_is_an_upload_and_a_chmod_is_none(tmp_path, a_second_later):
    (tmp_path / "link.mp4").symlink_to("nowhere")
    (tmp_path / "old.mp4").chmod(0o600)
    assert [name for _ in range(5) for name in a_second_later()] == ["link.mp4"]


@pytest.mark.skipif(os.name == "nt", reason="a watched folder cannot be renamed")
@pytest.mark.parametrize("remove", [os.rmdir, lambda path: path.rename(f"{path}.old")])
def test_a_folder_that_is_made_anew_is_still_watched(tmp_path, monkeypatch, remove):
    monkeypatch.setattr(arrivals, "_CHECK_S", 1e9)
    monkeypatch.setattr(arrivals, "QUIET_S", 0)
    (uploads := tmp_path / "uploads").mkdir()
    with closing(arrivals_in(uploads, poll=False)) as folder:

        def is_noticed():  # again each time, since a notification may be lost
            remove(uploads)
            uploads.mkdir()
            return not folder.take(10) and folder._pause_s < 1

        eventually(is_noticed)
        (uploads / "a.mp4").touch()
        eventually(lambda: uploads / "a.mp4" in folder.take(10))


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["--poll"], "goes with --watch"), (["--watch", "nowhere"], "no such")]
)
def test_a_watch_that_cannot_start_says_why(tmp_path, arguments, cause):
    done = vidfilter("scan", tmp_path, *arguments)
    assert (done.returncode, cause in done.stderr) == (2, True)
