"""Stopped runs, and a cluster."""

import json
import sys
from contextlib import suppress

import psutil
import pytest

from cli_runner import eventually, has_ended, records, started, vidfilter
from data_set_files import RULE, blue, read, red, samples, tar, without, write


def shards(count, size):
    """Their files, and what is to become of them."""
    members = [samples(size, [size * at + 1], size * at) for at in range(count)]
    files = {f"{at}.tar": tar(one) for at, one in enumerate(members)}
    return files, {f"{at}.tar": tar(without(one, size * at + 1)) for at, one in enumerate(members)}


def times(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.tar")}


def test_a_killed_run_leaves_whole_shards_and_goes_on_from_them(run):
    files, expected = shards(6, 60)
    write(run.source, files)
    with started("filter", run.source, "--to", run.to, "--scores", run.scores, *RULE) as first:
        eventually(lambda: len(times(run.to)) >= 2 and any(run.to.glob(".vidfilter/*.part")))
        workers = psutil.Process(first.pid).children(recursive=True)
    eventually(lambda: all(map(has_ended, workers)))
    before = times(run.to)
    assert len(before) < 6 and read(run.to).items() <= expected.items()
    assert run({}) == expected
    assert times(run.to)["0.tar"] == before["0.tar"] and not any(run.to.rglob("*.part"))
    assert [int(row["key"]) for row in run.rows] == list(range(360))

    before = times(run.to)
    (run.to / "1.tar").unlink()
    (run.to / "2.tar").write_bytes(b"spoilt")
    (run.source / "3.tar").write_bytes(tar({"a.jpg": red()}))
    assert run({}) == expected | {"3.tar": tar({})}
    assert [name for name, time in sorted(times(run.to).items()) if time != before[name]] == [
        f"{at}.tar" for at in (1, 2, 3)
    ]
    assert run({}, "--threshold", 1, "--review-threshold", 1) == read(run.source)


def client_reads(command):
    """How many bytes it has read from anywhere, and what it printed."""
    most = 0
    with started(*command) as client:
        while client.poll() is None:
            with suppress(psutil.Error):
                if not has_ended(process := psutil.Process(client.pid)):
                    most = max(most, process.io_counters().read_chars)
                    assert "vidfilter.workers" not in str([c.cmdline() for c in process.children()])
        return most, client.stderr.read()


@pytest.mark.skipif(sys.platform != "linux", reason="counts what a process reads")
def test_a_cluster_reads_archives_and_shards_without_the_client(colours, cluster, tmp_path):
    inner = {"inner.tgz": tar({"r.jpg": red(7), "cut.jpg": blue()[:-900]}, "w:gz")}
    members = samples(300, reds=[5]) | inner | {"padding.txt": b"text " * 30_000_000}
    source = write(tmp_path / "source", {"0.tar": tar(members), "1.tgz": tar(samples(3), "w:gz")})
    for command in ("scan", source), ("filter", source, "--to", tmp_path / "out"):
        most, said = client_reads([*command, *RULE, "--scheduler", cluster[0]])
        assert 0 < most < 100_000_000, said
    assert len(read(tmp_path / "out")["0.tar"]) > 150_000_000
    vidfilter("scan", source, *RULE, "--db", local := tmp_path / "local.db")
    for kind in ("items", "frames", "skipped"):
        found = records(vidfilter("export", kind, "--format", "jsonl"))
        assert len(found) > 300
        assert found == records(vidfilter("export", kind, "--format", "jsonl", "--db", local))
    assert "known already" in vidfilter("scan", source).stderr  # with thumbnails and signatures


def test_a_lost_worker_loses_nothing_between_buckets(colours, bucket, cluster, tmp_path):
    address, workers, _ = cluster
    files, expected = shards(6, 60)
    bucket.put({f"source/{name}": data for name, data in files.items()})
    places = f"{bucket.url}/source", "--to", f"{bucket.url}/out", "--scores", tmp_path / "s.jsonl"
    with started("filter", *places, *RULE, "--scheduler", address) as client:
        eventually(lambda: bucket.get("out"))
        workers[0].kill()
        assert client.wait(600) == 0, client.stderr.read()
    assert bucket.get("out") == expected
    rows = map(json.loads, (tmp_path / "s.jsonl").read_text().splitlines())
    assert [int(row["key"]) for row in rows] == list(range(360))
    if sys.platform == "linux":  # this path means another folder to each process
        arguments = places[0], "--to", "/proc/self/cwd/out", "--scheduler", address
        done = vidfilter("filter", *arguments, cwd=tmp_path)
        assert done.returncode == 2 and "cannot see /proc/self/cwd/out" in done.stderr
