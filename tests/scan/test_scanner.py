"""The Python API."""

import io
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import psutil
import pytest
from PIL import Image

import faulty_models
from archive_samples import zipped
from cli_runner import records, vidfilter
from clips import numbered_shots, write_clip
from picture_files import encoded, photo
from vidfilter import Scanner, VidfilterError, scan_video
from vidfilter.library import Library
from vidfilter.scan import runner
from vidfilter.scan.dispatch import Dispatcher

PHOTO = photo(1)
PNG = encoded("PNG", PHOTO)


@pytest.fixture(scope="module")
def scanner():
    with Scanner(jobs=2, threshold=0) as scanner:
        yield scanner


def test_every_kind_of_source_gives_the_same_score(scanner, tmp_path):
    (path := tmp_path / "a.png").write_bytes(PNG)
    with path.open("rb") as file, Image.open(path) as opened:
        file.read(9)
        files = [path, str(path), PNG, bytearray(PNG), file, io.BytesIO(PNG), opened]
        pixels = [PHOTO, np.asfortranarray(PHOTO), Image.fromarray(PHOTO).convert("RGBA")]
        results = list(scanner.scan_many(files + pixels))
        assert file.tell() == 9
    assert len({(one.status, one.decision, one.score, len(one.keyframes)) for one in results}) == 1
    assert len({(one.sha256, one.size) for one in results[: len(files)]}) == 1
    assert [str(one.path) for one in results[:3]] == [str(path), str(path), "-"]
    assert not os.path.exists(os.environ["VIDFILTER_DB"])


def test_an_image_is_scored_as_it_was_changed_and_turned(scanner):
    tags = Image.Exif()
    tags[0x112] = 6
    turned = Image.open(io.BytesIO(encoded("PNG", np.rot90(PHOTO), exif=tags.tobytes())))
    turned.load()
    edited = Image.open(io.BytesIO(encoded("PNG", photo(2))))
    edited.paste(Image.fromarray(PHOTO))
    assert {scanner.scan(one).score for one in (turned, edited)} == {scanner.scan(PHOTO).score}


def test_its_record_is_the_commands(scanner, tmp_path):
    (path := tmp_path / "a.zip").write_bytes(
        zipped({"b.zip": zipped({"a.png": PNG}), "c.jpg": "text"})
    )
    (row,) = records(vidfilter("scan", path, "--threshold", 0, "--format", "jsonl"))
    for source in path, path.read_bytes():
        result = scanner.scan(source)
        own = json.loads(json.dumps(result.to_dict()))
        assert own | {"path": row["path"], "changed_at": row["changed_at"]} == row
        assert [item.to_dict()["item"] for item in result.items] == ["b.zip/a.png", "c.jpg"]


def test_a_large_stream_leaves_no_file(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    with Scanner(jobs=1) as scanner:
        assert len(scanner.scan(io.BytesIO(bytes(5 << 20) + PNG)).items) == 1
    assert not list(folder.iterdir())


def test_what_cannot_be_read_is_a_result_and_what_is_no_source_an_error(scanner, tmp_path):
    (closed := io.BytesIO(PNG)).close()
    results = scanner.scan_many([tmp_path / "absent", tmp_path, b"", b"words", closed])
    assert {(one.status, one.decision, one.reason) for one in results} == {
        ("failed", "review", "unread")
    }
    for wrong in None, 7, io.StringIO("a"), PHOTO / 255, PHOTO[0, 0], PHOTO.transpose(2, 0, 1):
        with pytest.raises(VidfilterError, match="must be"):
            scanner.scan(wrong)
    for one in "a.png", PHOTO, io.BytesIO(PNG):
        with pytest.raises(VidfilterError, match="several"):
            list(scanner.scan_many(one))
    with Image.open(io.BytesIO(PNG)) as image:
        pass
    assert "closed" in scanner.scan(image).message


def test_results_before_a_failing_source_are_given(scanner):
    results = scanner.scan_many([PNG + b"a", PNG + b"b", None])
    assert [next(results).status, next(results).status] == ["ok", "ok"]
    with pytest.raises(VidfilterError):
        next(results)


def test_many_come_lazily_in_order_and_the_library_in_memory_stays_small(scanner, monkeypatch):
    monkeypatch.setattr(runner, "_RESULTS_IN_MEMORY", 12)
    stored, close = [], Library.close

    def count_and_close(library):
        stored.append(len(library._column("SELECT id FROM readings")))
        close(library)

    scanner.close()
    monkeypatch.setattr(Library, "close", count_and_close)
    numbers = count()
    sources = (encoded("BMP", photo(1, 64, 64))[:54] + bytes([n]) * (12288 + n) for n in numbers)
    sizes = [result.size for result in islice(scanner.scan_many(sources), 60)]
    assert (sizes, next(numbers) < 70) == (list(range(12342, 12402)), True)
    assert len(stored) >= 4 and max(stored) <= 12


def test_threads_share_one(scanner):
    sources = [PNG + bytes(n) for n in range(12)]
    with ThreadPoolExecutor(4) as threads:
        assert [one.size for one in threads.map(scanner.scan, sources)] == list(map(len, sources))


def test_it_goes_on_after_an_interrupt(scanner, monkeypatch):
    def interrupt(self, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Dispatcher, "step", interrupt)
        scanner.scan(PNG)
    assert scanner.scan(PNG).status == "ok"


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_ends_the_work_in_hand(tmp_path):
    hanging = write_clip(tmp_path / "a.mp4", numbered_shots([3], 0, 320, faulty_models.HANG))
    before = set(psutil.Process().children())
    with Scanner(faulty_models.Fragile(), jobs=1) as scanner:
        scanner.scan(PNG)
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            scanner.scan(hanging)
        assert set(psutil.Process().children()) <= before
        assert scanner.scan(PNG).status == "ok"


def test_results_still_come_after_a_close(scanner):
    results = scanner.scan_many(PNG + b"closed" * n for n in range(1, 7))
    next(results)
    scanner.close()
    assert [one.status for one in results] == ["ok"] * 5


def test_a_crash_fails_its_file_alone_and_no_worker_outlives_the_scanner(tmp_path):
    crash = write_clip(tmp_path / "a.mp4", numbered_shots([3], 0, 320, faulty_models.CRASH))
    before = set(psutil.Process().children())
    with Scanner(faulty_models.Fragile(), jobs=1) as scanner:
        crashed, fine = scanner.scan_many([crash.read_bytes(), PNG])
    assert ("crashed" in crashed.message, fine.status) == (True, "ok")
    assert set(psutil.Process().children()) <= before


def test_with_a_library_it_knows_verdicts_and_copies_and_never_changes_the_rule(tmp_path):
    db, path = tmp_path / "new.db", tmp_path / "a.png"
    path.write_bytes(PNG)
    with Scanner(db=db, jobs=1, threshold=0.9) as scanner:
        assert scanner.scan(path).decision == "allow"
        vidfilter("verdict", "explicit", path, "--db", db)
        results = scanner.scan_many([PNG, zipped({"a": PNG}), encoded("JPEG", PHOTO)])
        assert [(one.decision, one.reason) for one in results] == [
            *[("block", "verdict")] * 2,
            ("block", "copy"),
        ]
        vidfilter("rescore", "--threshold", 0, "--db", db)
        assert scanner.scan(photo(2)).decision == "block"
    for options in {"threshold": 0.9}, {"vote": "any"}, {"parts": ["FACE_MALE"]}:
        with pytest.raises(VidfilterError, match="never changes"):
            Scanner(db=db, **options)
    assert len(records(vidfilter("export", "videos", "--db", db, "--format", "jsonl"))) == 1


def test_scan_video_takes_the_same_sources_and_keeps_its_worker():
    assert scan_video(PHOTO).status == "ok"
    workers = set(psutil.Process().children())
    assert scan_video(PNG).score == scan_video(PHOTO).score
    assert set(psutil.Process().children()) <= workers


SCRIPT = """
import multiprocessing, sys, vidfilter
scanner = vidfilter.Scanner(jobs=1)
print(scanner.scan(sys.argv[1]).status, flush=True)
def work(path):
    return scanner.scan(path).status
if "fork" in multiprocessing.get_all_start_methods():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(work, sys.argv[1:]) == ["ok"]
        assert pool.apply(scanner.scan, sys.argv[1:]).status == "ok"
assert work(open(sys.argv[1], "rb")) == "ok"
"""


def test_a_script_needs_no_main_guard_and_may_fork(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"a.png": PNG}))
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-W", "ignore", "script.py", "a.zip"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stdout, done.stderr) == (0, "ok\n", "")
