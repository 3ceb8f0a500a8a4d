import io
import json
import os

import pyarrow.parquet
import pytest

from cli_runner import vidfilter
from data_set_files import blue, parquet, red, samples, tar, without, write
from vidfilter.filtering.descriptions import Gone, copy_revised
from vidfilter.media.source import Source


def test_side_files_go_and_stay_with_their_pictures(run):
    goes = {
        "a/x.JPG": red(),
        "a/x.txt": b"1",
        "a/x.JPG.json": b"{}",
        "a/x.mask.png": blue(1, "PNG"),
    }
    goes |= {"cat.1.jpg": red(1), "cat.1.txt": b"2", "cut.jpg": blue()[:-900], "cut.txt": b"3"}
    goes |= {"hidden.dat": red(2), "bare": red(5), "bare.txt": b"6"}
    stays = {"b/x.jpg": blue(), "b/x.txt": b"4", "cat.10.jpg": blue(2), "cat.10.txt": b"5"}
    stays |= {"README.md": b"# Ours", "b/labels.npy": bytes(999)}
    write(run.source, stays)
    os.utime(run.source / "b/x.jpg", (5, 5))
    (run.source / "b/x.txt").chmod(0o600)
    assert run(goes | {".git/objects/ab": red(3), ".cache/a.jpg": blue()}) == stays
    assert {path.name for path in run.to.glob(".*")} == {".vidfilter"}
    assert (run.to / "b/x.jpg").stat().st_mtime == 5
    assert (run.to / "b/x.txt").stat().st_mode & 0o777 == 0o600
    assert run.went == {
        "a/x": "score",
        "cat.1": "score",
        "hidden.dat": "score",
        "bare": "score",
        "cut": "unread",
    }
    assert len(run.rows) == 7 and "of their name: 2 files (README.md, b/labels.npy)" in run.said

    (run.source / "cat.10.jpg").unlink()
    (run.source / "cat.10.jpg").symlink_to("nowhere")
    (run.source / "README.md").unlink()
    assert list(run({"b/x.jpg": red(4)}, exits=3)) == ["README.md", "b/labels.npy"]
    assert "in no source, and so left as they were: 1 file (README.md)" in run.said


def test_tables_lose_the_rows_of_what_went(run):
    def lines(*names):
        return "".join(json.dumps({"file_name": name}) + "\n" for name in names).encode()

    pictures = {
        "train/1.jpg": red(),
        "train/é.jpg": red(1),
        "train/2.jpg": blue(),
        "test/1.jpg": blue(1),
    }
    members = samples(3, reds=[1])
    out = run(
        {
            **pictures,
            **{f"00000/{name}": data for name, data in members.items()},
            "00000.parquet": parquet(
                {"key": [f"{number:09}" for number in range(3)], "status": ["success"] * 3}
            ),
            "train/metadata.jsonl": lines("1.jpg", "é.jpg", "2.jpg"),
            "test/metadata.jsonl": lines("1.jpg"),
            "metadata.parquet": parquet({"file_name": list(pictures)}),
            "notes/all.csv": "train/1.jpg,a\ntest/1.jpg,b\n/old/place/é.jpg,c\n".encode(),
        }
    )
    assert out["train/metadata.jsonl"] == lines("2.jpg")
    assert out["test/metadata.jsonl"] == lines("1.jpg")
    assert out["notes/all.csv"] == b"test/1.jpg,b\n"
    tables = (
        pyarrow.parquet.read_table(run.to / name) for name in ("metadata.parquet", "00000.parquet")
    )
    assert [table[0].to_pylist() for table in tables] == [
        ["train/2.jpg", "test/1.jpg"],
        ["000000000", "000000002"],
    ]
    assert [name[6:] for name in out if name.startswith("00000/")] == list(without(members, 1))
    assert len(run.rows) == 7
    assert run({"train/2.jpg": red(2)})["train/metadata.jsonl"] == b""


def test_captions_elsewhere_go_too(run):
    def files(*names):
        numbers = {name: len(name) for name in names}
        coco = {"images": [{"id": n, "file_name": f"{one}.jpg"} for one, n in numbers.items()]}
        coco["annotations"] = [{"image_id": n, "caption": one} for one, n in numbers.items()]
        made = {
            "coco.json": json.dumps(coco),
            "by-key.json": json.dumps({name: {"caption": "c"} for name in names}),
            "captions.txt": "".join(f"{name}.jpg#0\tA caption\n" for name in names),
            "ids.csv": "".join(f"{name},1\n" for name in ("id", *names)),
            "classes.csv": "0,cat\n1,dog\n",
            "same.json": '{ "as":"typed" }',
        }
        for name in names:
            made |= {f"labels/{name}.txt": "0 0.5", f"images/{name}_0512x0512_sdxl.npz": "latents"}
        return {name: text.encode() for name, text in made.items()}

    stays = {"images/im1_b.jpg": blue(), "images/im1.2.jpg": blue(1), "t/cat/0.jpg": blue(2)}
    goes = {"images/im1.jpg": red(), "t/dog/0.jpg": red(1)}
    lists = {"t.csv": b"dog/0.jpg\ncat/0.jpg\n/data/t/dog/0.jpg\n"}
    lists["train.parquet"] = parquet({"path": ["images/im1.jpg", "images/im1_b.jpg"]})
    run(stays | files("im1", "im1_b") | lists | dict.fromkeys(goes, blue(3)))
    out = run(goes)
    assert pyarrow.parquet.read_table(io.BytesIO(out.pop("train.parquet"))).num_rows == 1
    assert out == stays | files("im1_b") | {"t.csv": b"cat/0.jpg\n"}

    packed = {"imf.tar": {"a.jpg": red(), "metadata.jsonl": b'{"file_name": "a.jpg"}'}}
    packed["yolo.tar"] = {"images/a.jpg": red(), "labels/a.txt": b"0"}
    assert not run({name: tar(one) for name, one in packed.items()}, exits=3).keys() & packed
    assert run.said.count("unpack it, and filter that folder") == 2


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("start", ["", "\ufeff", "Our pictures\n\n"])
def test_a_table_is_read_as_people_save_it(separator, end, start):
    rows = [
        "file_name&text",
        'a\\1.jpg&"Two, lines;\nof ""text"""',
        "",
        "a/2.jpg&\udce9, too",
        '" ./a/3.jpg"&c',
    ]

    def saved(*numbers):
        text = start + "".join(rows[at].replace("&", separator) + end for at in numbers)
        return text.encode(errors="surrogateescape")

    gone = Gone.of(["a/1.jpg", "a/3.jpg"], ["a/2.jpg"])
    copy_revised("list.CSV", Source.of(saved(0, 1, 2, 3, 4)), out := io.BytesIO(), gone)
    assert out.getvalue() == saved(0, 2, 3)


def test_it_refuses_before_it_writes_anything(tmp_path):
    files = {
        "a/0.tar": tar(samples(1)),
        "b/0.tar": tar({}),
        "mine/0.tar": b"mine",
        "mine.csv": b"a,b",
    }
    write(tmp_path, files | {"empty/.hidden": b"", "saved/data.arrow": b""})
    (tmp_path / "link").symlink_to("a")
    before = sorted(tmp_path.rglob("*"))
    for arguments, words in {
        "a --to a": "lies in the source",
        "a --to link/clean": "lies in the source",
        "a/0.tar --to a": "holds the source",
        "a --to out --scores a/scores.csv": "lies in the source",
        "a --to mine": "holds other files",
        "a --to mine.csv": "is not a folder",
        "a --to out --scores mine.csv": "is not an export",
        "a --to out --scores nowhere/s.csv": "cannot write",
        "a b --to out": "would have one name",
        "saved --to out": "save it as Parquet",
        "c --to out": "no such file or folder",
        "empty --to out": "no file to filter",
        "a --to out --column jpg": "goes with Parquet",
        "a --to out --db slip.db": "no library at slip.db",
    }.items():
        done = vidfilter("filter", *arguments.split(), cwd=tmp_path)
        assert done.returncode == 2 and words in done.stderr, (arguments, done.stderr)
    assert sorted(tmp_path.rglob("*")) == before
    assert all((tmp_path / name).read_bytes() == data for name, data in files.items())
