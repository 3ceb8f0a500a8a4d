import os
import resource
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest

from cli_runner import eventually, has_ended, records, started, vidfilter


@pytest.fixture(scope="module")
def unbroken(long_videos, tmp_path_factory):
    db = tmp_path_factory.mktemp("unbroken") / "library.db"
    vidfilter("scan", long_videos, "--db", db)
    return vidfilter("export", "frames", "--db", db).stdout


def assert_resumes(folder, unbroken):
    with closing(sqlite3.connect(os.environ["VIDFILTER_DB"])) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert "known already" in vidfilter("scan", folder).stderr
    assert vidfilter("export", "frames").stdout == unbroken


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_scan_leaves_no_worker_and_resumes(long_videos, unbroken, stop, code):
    with started("scan", long_videos, "--format", "jsonl", "--jobs", 2) as scan:
        scan.stdout.readline()
        workers = psutil.Process(scan.pid).children()
        workers[0].suspend()  # it cannot leave by itself
        scan.send_signal(stop)
        assert scan.wait(timeout=60) == code
        assert "Traceback" not in scan.stderr.read()
    eventually(lambda: all(map(has_ended, workers)))
    assert_resumes(long_videos, unbroken)


def test_a_full_disk_is_a_clear_error_and_loses_nothing(long_videos, unbroken):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000))

    done = vidfilter("scan", long_videos, preexec_fn=little_room)
    assert done.returncode == 2
    assert "the disk is full" in done.stderr
    assert_resumes(long_videos, unbroken)


def test_two_scans_and_exports_share_a_new_library(long_videos, unbroken):
    arguments = ("scan", long_videos, "--format", "jsonl", "--jobs", 1)
    with started(*arguments) as first, started(*arguments) as second:
        first.stdout.readline()
        assert records(vidfilter("export", "videos", "--format", "jsonl"))
        assert {first.wait(timeout=600), second.wait(timeout=600)} <= {0, 1}
    assert vidfilter("export", "frames").stdout == unbroken
