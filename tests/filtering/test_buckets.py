"""`scan` and `filter` against a real S3 server."""

import io
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cli_runner import records, vidfilter
from data_set_files import RULE, blue, parquet, read, red, samples, tar, without, write
from servers import KEY, SECRET
from vidfilter.errors import VidfilterError
from vidfilter.fs.elsewhere import is_url, path_text, place_of, under

LARGE = {"large.jpg": blue(), "large.bin": random.Random(0).randbytes(18 << 20)}  # several parts


def scanned(*arguments):
    done = vidfilter("scan", *arguments, *RULE, "--format", "jsonl")
    return {one["path"]: one for one in records(done)}


def test_a_scan_records_urls_and_fetches_nothing_twice(colours, bucket, tmp_path):
    objects = {"a/red #1?.jpg": red(), "a/é 100%.jpg": blue(), "renamed": red(1)}
    objects |= {"0.tar": tar(samples(3, [2]) | LARGE), "notes.txt": b"text", "empty.jpg": b""}
    bucket.put(
        objects | {f"many/{number:04}.txt": b"" for number in range(1100)} | {"z.jpg": blue(2)}
    )
    found = scanned(bucket.url)
    assert {
        path.removeprefix(f"{bucket.url}/"): one["decision"] for path, one in found.items()
    } == {
        **dict.fromkeys(("a/red #1?.jpg", "renamed", "0.tar"), "block"),
        **{"a/é 100%.jpg": "allow", "z.jpg": "allow", "empty.jpg": "review"},
    }
    assert len(records(vidfilter("export", "skipped", "--format", "jsonl"))) > 1100
    assert bucket.fetched(".tar") < 3 * len(objects["0.tar"])

    bucket.requests.clear()
    assert scanned(f"{bucket.url}/") == found and not bucket.fetched()
    bucket.put({"z.jpg": red(2), "notes.txt": red(3)})
    found = scanned(bucket.url)
    assert [found[f"{bucket.url}/{name}"]["decision"] for name in ("z.jpg", "notes.txt")] == [
        "block"
    ] * 2

    item = f"{bucket.url}/0.tar/000000001.jpg"
    assert vidfilter("verdict", "explicit", item, f"{bucket.url}/a/é 100%.jpg").returncode == 0
    options = "--format", "jsonl", "--verdict", "explicit", "--under", f"{bucket.url}/a"
    assert [one["path"] for one in records(vidfilter("export", "videos", *options))] == [
        f"{bucket.url}/a/é 100%.jpg"
    ]
    bucket.requests.clear()
    for command in ("quarantine",), ("collect", "--decision", "block"):
        done = vidfilter(*command, "--to", "held", cwd=tmp_path)
        assert done.returncode == 3 and "lies at a URL" in done.stderr
    assert vidfilter("report", "-o", tmp_path / "r.html").returncode == 0
    assert f"{bucket.url}/z.jpg" in (tmp_path / "r.html").read_text()
    assert vidfilter("forget", f"{bucket.url}/z.jpg").returncode == 0
    assert "z.jpg" not in vidfilter("export", "videos").stdout and not bucket.requests

    code = "import sys, vidfilter; print(vidfilter.scan_video(sys.argv[1]).to_dict())"
    printed = subprocess.check_output(
        [sys.executable, "-c", code, f"{bucket.url}/z.jpg"], text=True
    )
    assert f"'path': '{bucket.url}/z.jpg'" in printed and "'status': 'ok'" in printed


def test_filtering_streams_each_object_once_and_retries_when_told_to_slow_down(run, bucket):
    members, tries = samples(3, reds=[1]) | LARGE, Counter()
    files = {
        "0.tar": tar(members),
        "t/0.parquet": parquet({"jpg": [red(), blue()]}),
        "e/0.tar": tar({}),
    }
    files |= {"f/a.jpg": red(), "f/a.txt": b"1", "f/b.jpg": blue(), "f/b.txt": b""}
    bucket.put({f"source/{name}": data for name, data in files.items()})

    def once_each(request):
        tries[kind := (request.command, request.path[-4:])] += 1
        return 503 if tries[kind] == 1 and kind[1] in (".tar", "er=2") else None

    bucket.meddle = once_each
    command = "filter", f"{bucket.url}/source", "--to", f"{bucket.url}/out", *RULE
    command += "--scores", f"{bucket.url}/scores/s.parquet"
    assert vidfilter(*command).returncode == 0
    assert bucket.get("out") == (expected := run(files)) and tries["GET", ".tar"] > 2
    assert expected["0.tar"] == tar(without(members, 1))
    assert bucket.fetched("source/0.tar") == len(files["0.tar"])
    scores = pyarrow.parquet.read_table(io.BytesIO(bucket.get("scores")["s.parquet"]))
    assert scores.to_pylist() == run.rows

    bucket.requests.clear()
    assert "had finished 8 samples" in vidfilter(*command).stderr
    assert not [one for one in bucket.requests if one.sent and "/source/" in one.path]
    bucket.put({"source/f/b.jpg": red(2)})
    assert vidfilter(*command).returncode == 0
    assert sorted(bucket.get("out")) == ["0.tar", "e/0.tar", "t/0.parquet"]
    done = vidfilter(*command[:-1], f"{bucket.url}/out/0.tar")
    assert done.returncode == 2 and "not an export" in done.stderr


@pytest.mark.parametrize("fault", ["refusal", "change"])
def test_an_object_that_fails_midway_gives_no_result_until_it_is_read_again(colours, bucket, fault):
    data = tar(samples(2) | LARGE)
    bucket.put({"source/0.tar": data})
    ends = Counter()

    def midway(request, skips):
        if request.headers.get("Range", "").startswith(f"bytes={12 << 20}-"):
            ends[skips] += 1
            if ends[skips] > skips and fault == "change":
                bucket.put({"source/0.tar": data + bytes(512 * ends.total())})
            return 403 if ends[skips] > skips and fault == "refusal" else None

    command = "filter", f"{bucket.url}/source", "--to", f"{bucket.url}/out", *RULE
    bucket.meddle = lambda request: midway(request, 0)
    done = vidfilter(*command)
    assert done.returncode == 3 and "it has no output" in done.stderr
    assert bucket.get("out") == {} and not bucket.files.list_multipart_uploads("tests")
    bucket.meddle = lambda request: midway(request, 1)  # once it has been hashed
    assert [one["reason"] for one in scanned(f"{bucket.url}/source").values()] == ["unread"]

    bucket.meddle = lambda request: None
    assert vidfilter(*command).returncode == 0 and bucket.get("out") == {"0.tar": data}
    assert [one["decision"] for one in scanned(f"{bucket.url}/source").values()] == ["allow"]


def test_errors_are_clear_and_hold_no_credentials(bucket, tmp_path):
    bucket.put({"a.jpg": blue()})
    assert vidfilter("scan", bucket.url).returncode == 0
    source, said = write(tmp_path / "source", {"a.jpg": blue()}), ""
    write(tmp_path / "shadows", {"s3fs.py": b"raise ImportError"})
    for arguments, environment, words in (
        (["scan", f"{bucket.url}/absent"], {}, "no such file or folder: s3://"),
        (["scan", bucket.url], {"AWS_SECRET_ACCESS_KEY": f"{SECRET}x"}, "cannot be read"),
        (["scan", bucket.url], {"PYTHONPATH": str(tmp_path / "shadows")}, '".[datasets]"'),
        (["scan", f"s3://{KEY}:{SECRET}@tests/a.jpg"], {}, "may hold a password"),
        (["scan", "pigeon://loft"], {}, "pigeon"),
        (["scan", bucket.url, "--watch"], {}, "takes no URL"),
        (["quarantine", "--to", bucket.url], {}, "takes no URL"),
        (["filter", bucket.url, "--to", f"{bucket.url}/out"], {}, "lies in the source"),
        (["filter", source, "--to", bucket.url], {}, "holds other files"),
    ):
        done = vidfilter(*arguments, env=os.environ | environment, cwd=tmp_path)
        assert done.returncode == 2 and words in done.stderr, (arguments, done.stderr)
        said += done.stderr
    stored = read(Path(os.environ["VIDFILTER_DB"]).parent)
    assert stored
    for secret in (KEY, SECRET):
        assert secret not in said and not any(secret.encode() in one for one in stored.values())


@given(st.lists(st.text("a.%\\ ?", max_size=3), min_size=1, max_size=4))
def test_any_key_has_a_path_of_its_own_that_leads_nowhere_else(names):
    path = under(place_of("s3://bucket"), key := "/".join(names))
    assert is_url(path) and path_text(path) == f"s3://bucket/{key}"
    assert ".." not in path.parts and len(path.parts) == 2 + len(names)
    assert place_of(str(path)) == path


@pytest.mark.parametrize(
    "url",
    ["ftp://me:secret@host/a", "s3://id:sec/ret@b", "https://secret@h/a", "https://h/a?s=secret"],
)
def test_a_url_with_credentials_is_refused_without_repeating_them(url):
    with pytest.raises(VidfilterError, match="password") as refusal:
        place_of(url)
    assert "ret" not in str(refusal.value)


def test_what_only_looks_like_a_url_is_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s3:").mkdir()
    assert (
        place_of("s3:/a.jpg") == place_of(f"file://{tmp_path}/s3:/a.jpg") == tmp_path / "s3:/a.jpg"
    )
    assert not any(map(is_url, map(place_of, ("C:/a", "C:\\a", "12:30/a", "a/s3://b"))))
