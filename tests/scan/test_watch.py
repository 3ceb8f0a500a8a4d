import json
import queue
import shutil
import signal
import threading
from contextlib import contextmanager

import pytest

from cli_runner import started, vidfilter
from clips import numbered_shots, write_clip
from vidfilter.fs import arrivals
from vidfilter.fs.arrivals import Arrivals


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
    with watching(uploads, "--threshold", 1, *db) as answer:
        assert answer()["path"] == str(uploads / "0.mp4")
        (tmp_path / "batch").mkdir()
        shutil.move(clips[1], tmp_path / "batch")
        (tmp_path / "batch" / "notes.txt").write_text("notes")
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
    with watching(uploads, "--threshold", 1, "--poll", *db) as answer:
        assert str(uploads / "2.mp4") in {answer()["path"] for _ in range(3)}
        shutil.move(clips[3], uploads)
        assert answer()["path"] == str(uploads / "3.mp4")
    assert "notes.txt" in vidfilter("export", "skipped", *db).stdout


def test_a_file_is_taken_once_it_has_stopped_growing(tmp_path, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(arrivals, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    (tmp_path / "old.mp4").touch()
    folder = Arrivals([tmp_path], poll=True, ignores=lambda _: False, checkpoint=lambda: None)

    def a_second_later():
        now[0] += 1
        return [path.name for path in folder.take(10)]

    for size in range(1, 5):
        (tmp_path / "new.mp4").write_bytes(bytes(size))
        (tmp_path / "given up.mp4").write_bytes(bytes(size))
        assert a_second_later() == []
    (tmp_path / "given up.mp4").unlink()
    assert [a_second_later() for _ in range(4)] == [[], ["new.mp4"], [], []]


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["--poll"], "goes with --watch"), (["--watch", "nowhere"], "no such")]
)
def test_a_watch_that_cannot_start_says_why(tmp_path, arguments, cause):
    done = vidfilter("scan", tmp_path, *arguments)
    assert (done.returncode, cause in done.stderr) == (2, True)
