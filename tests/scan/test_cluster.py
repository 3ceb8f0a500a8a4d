"""A real Dask scheduler and workers, on loopback."""

import socket
import sys
from pathlib import Path

import psutil
import pytest

import faulty_models
from classifiers import write_classifier, write_colour_clips
from cli_runner import eventually, has_ended, records, started, vidfilter
from vidfilter.errors import WorkerError
from vidfilter.operations.models import add_model

distributed = pytest.importorskip("distributed")


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(
    cluster, long_videos, tmp_path
):
    address, workers, _ = cluster
    with started("scan", long_videos, "--format", "jsonl", "--scheduler", address) as scan:
        scan.stdout.readline()
        (decoder,) = psutil.Process(workers[0].pid).children()
        workers[0].kill()
        assert scan.wait(timeout=600) in (0, 1)
        assert "Traceback" not in scan.stderr.read()
    eventually(lambda: has_ended(decoder))
    eventually(lambda: all(map(has_ended, psutil.Process(workers[1].pid).children())))
    local = ("--db", tmp_path / "local.db")
    assert len(records(vidfilter("scan", long_videos, "--format", "jsonl", *local))) == 8
    assert vidfilter("export", "frames").stdout == vidfilter("export", "frames", *local).stdout


def test_a_crashing_decoder_spares_the_dask_workers(cluster, scan):
    address, workers, _ = cluster
    scan.add("crash.mp4", height=faulty_models.CRASH)
    scan.add("hang.mp4", height=faulty_models.HANG)
    scan.add("well.mp4")
    results = scan(faulty_models.Fragile(), scheduler=address, timeout_s=3)
    assert [results[name].status for name in sorted(results)] == ["failed", "failed", "ok"]
    with pytest.raises(WorkerError, match=r"on the cluster .* bad weights"):
        scan(faulty_models.Unloadable(), scheduler=address, rescan=True)
    assert [worker.poll() for worker in workers] == [None, None]


def test_unshared_files_and_a_lost_scheduler_are_errors(cluster, long_videos):
    address, _, scheduler = cluster
    if sys.platform == "linux":  # this path means another folder to each process
        done = vidfilter("scan", "/proc/self/cwd/0.mp4", "--scheduler", address, cwd=long_videos)
        assert done.returncode == 2
        assert "cannot see /proc/self/cwd/0.mp4" in done.stderr
    with started("scan", long_videos, "--format", "jsonl", "--scheduler", address) as scan:
        scan.stdout.readline()
        scheduler.kill()
        assert scan.wait(timeout=120) == 2
        errors = scan.stderr.read()
    assert "cannot scan through the scheduler" in errors
    assert "Traceback" not in errors, errors


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("tcp://{}", "cannot reach it"),
        ("tls://{}", "needs certificates"),
        ("pigeon://{}", "write its address"),
        ("{}x", "write its address"),
        ("", "write its address"),
    ],
)
def test_an_unusable_scheduler_is_an_error(examples, form, message):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = form.format(f"127.0.0.1:{reserved.getsockname()[1]}")
        done = vidfilter("scan", examples / "clips", "--scheduler", address)
    assert done.returncode == 2
    assert message in done.stderr


def test_workers_score_with_an_added_classifier(cluster, tmp_path):
    videos = write_colour_clips(tmp_path / "videos")
    add_model(str(write_classifier(tmp_path / "colours")))
    options = "--model", "colours", "--format", "jsonl", "--scheduler", cluster[0]
    found = records(vidfilter("scan", videos, *options))
    labels = {Path(record["path"]).stem: record["label"] for record in found}
    assert labels == {"red": "flagged", "green": "clean", "blue": "clean"}
    found = records(vidfilter("scan", videos, "--also", *options[1:], "--db", tmp_path / "b.db"))
    assert [Path(one["path"]).stem for one in found if one["reason"] == "second_opinion"] == ["red"]
