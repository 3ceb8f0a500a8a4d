import gzip
import hashlib
import io
import os
import tarfile
from base64 import b64encode
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest

import faulty_models
from classifiers import RED
from clips import write_clip
from data_set_files import blue, parquet, red, samples, tar, untar, without, write
from picture_files import encoded, photo
from vidfilter.filtering.run import Filter
from vidfilter.scan.scanner import SampleScanner


def test_what_stays_is_unchanged_and_each_sample_has_a_row(run):
    first, second = samples(6, reds=(0, 3)), samples(3, first=6)
    keys = [f"{number:09}" for number in range(6)]
    listed = {"key": [*keys, "failed"], "status": [*["success"] * 6, "failed_to_download"]}
    listed["caption"] = [keys[0]] * 7  # no other column names a sample
    files = {"a/0.tar": tar(first), "a/0.parquet": parquet(listed), "a/0_stats.json": b"{}"}
    out = run({**files, "b/0.tar": tar(second), "b/1.tar": tar(samples(1, [9], 9))})
    beside = pyarrow.parquet.read_table(io.BytesIO(out.pop("a/0.parquet")))
    assert beside["key"].to_pylist() == [keys[at] for at in (1, 2, 4, 5)]
    assert out == {
        "a/0.tar": tar(without(first, 0, 3)),
        "a/0_stats.json": b"{}",
        "b/0.tar": tar(second),
        "b/1.tar": tar({}),
    }
    assert [row["key"] for row in run.rows] == [f"{number:09}" for number in range(10)]
    row = run.rows[3]
    assert row.pop("score") == row.pop("peak") > 0.8
    assert row == {
        "shard": "a/0.tar",
        "key": keys[3],
        "sha256": hashlib.sha256(red(3)).hexdigest(),
        "decision": "block",
        "reason": "score",
        "item": f"{keys[3]}.jpg",
        "message": None,
    }
    assert "Kept 7 of 10 samples" in run.said and "3 block, 0 review, 0 unread" in run.said
    assert not Path(os.environ["VIDFILTER_DB"]).exists()
    assert all(not path.stat().st_size for path in run.to.glob(".vidfilter/*-*-*-*"))

    import webdataset

    loaded = webdataset.WebDataset([str(run.to / "a/0.tar")], shardshuffle=False).decode("pil")
    assert [(one["txt"], one["jpg"].size) for one in loaded] == [
        (f"caption {number}", (320, 180)) for number in (1, 2, 4, 5)
    ]


def test_a_sample_goes_for_any_of_its_files_whatever_their_names(run, tmp_path):
    clip = write_clip(tmp_path / "red.mp4", [RED] * 5).read_bytes()
    noise = np.random.default_rng(0).bytes(5000)
    goes = {
        "pair.left.jpg": blue(1),
        "pair.right.PNG": red(1, "PNG"),
        "renamed.bin": red(2),
        "inline.jpg": blue(2),
        "inline.json": b'{"preview": "data:image/jpeg;base64,%b"}' % b64encode(red(3)),
        "._apple.jpg": b"\0\x05\x16\x07" + bytes(200),
        "apple.jpg": red(4),
        "clip.mp4": clip,
        "cut.jpg": blue(5)[:-900],
        "cut.txt": b"its caption",
        "page.jpg": b"<html>Not found</html>",
        "gone.image": b"<html>Not found</html>",
        "empty.jpg": b"",
        "pixels.npy": noise,
    }
    stays = {"README": b"About", "e.jpg": blue(6), "e.npy": noise, "e.cls": b"3", "f.txt": b"BIKES"}
    assert untar(run({"0.tar": tar(goes | stays)})["0.tar"]) == list(stays.items())
    assert run.went == dict.fromkeys(("pair", "renamed", "inline", "apple", "clip"), "score") | (
        dict.fromkeys(("cut", "page", "gone", "empty", "pixels"), "unread")
    )
    assert "5 unread" in run.said and "Kept without a score: 1 sample" in run.said


def test_unsorted_joined_and_compressed_shards(run):
    members = samples(4, reds=[2])
    scattered = dict(sorted(members.items(), key=lambda pair: pair[0][-3:], reverse=True))
    joined = [*samples(2, reds=[0]).items(), *samples(2, reds=[1]).items()]
    with tarfile.open(fileobj=(linked := io.BytesIO()), mode="w") as archive:
        archive.add(write(run.source.with_name("d"), {"a.jpg": red(), "c.jpg": blue()}), "./d")
        link = tarfile.TarInfo("./d/b.jpg")
        link.type, link.linkname = tarfile.LNKTYPE, "./d/a.jpg"
        archive.addfile(link)
    files = {"scattered.tar": tar(scattered), "joined.tar": tar(joined)}
    files |= {f"0.tar.{kind}": tar(members, f"w:{kind}") for kind in ("gz", "bz2", "xz")}
    out = run(files | {"linked.tar": linked.getvalue()})
    assert out["scattered.tar"] == tar(without(scattered, 2))
    assert out["joined.tar"] == tar(joined[3:9])
    assert gzip.decompress(out["0.tar.gz"]) == tar(without(members, 2))
    for name in ("0.tar.bz2", "0.tar.xz"):
        assert (out[name][:3], dict(untar(out[name]))) == (files[name][:3], without(members, 2))
    assert tarfile.TarFile(fileobj=io.BytesIO(out["linked.tar"])).getnames() == ["./d", "./d/c.jpg"]
    assert len(run.rows) == 5 * 4 + 3


def test_damage_is_named_and_loses_only_what_it_may_have_touched(run):
    members = samples(4)
    whole = tar(members)
    cut = whole[: whole.index(b"caption 2") + 3]
    out = run(
        {"cut.tar": cut, "two.tar": whole * 2, "no.tar": b"text" * 999, "0.tar": b""}, exits=3
    )
    assert out == {"cut.tar": tar(without(members, 2, 3)), "two.tar": whole}
    assert run.went == {"000000002": "unread", None: "unread"}
    for name in (
        "cut.tar: damaged: it ends early",
        "two.tar: something follows",
        "no.tar",
        "0.tar",
    ):
        assert f"Not read in full: {name}" in run.said
    assert "cut.tar" in run({}, exits=3) and "earlier run" not in run.said


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_crash_loses_one_sample(tmp_path, jobs):
    heights = {"a": 240, "b": faulty_models.CRASH, "c": faulty_models.RAISE, "d": 256}
    members = {f"{key}.png": encoded("PNG", photo(0, 320, one)) for key, one in heights.items()}
    source = write(tmp_path / "source", {"0.tar": tar(members)})
    scanner = SampleScanner(None, model=faulty_models.Fragile(), jobs=jobs)
    outcome = Filter([source], tmp_path / "out", scanner).run()
    assert (outcome.counts.allow, outcome.counts.unread, outcome.problems) == (2, 2, [])
    assert list(dict(untar((tmp_path / "out/0.tar").read_bytes()))) == ["a.png", "d.png"]
