import io
import os
import subprocess
import sys
from base64 import b64encode
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow
import pyarrow.parquet as pq

from cli_runner import records, vidfilter
from data_set_files import RULE, blue, parquet, red, samples, tar, write


def table_of(data):
    return pq.read_table(io.BytesIO(data))


def loaded(folder, expression, *arguments):
    """What Hugging Face's loader makes of a folder."""
    code = f"""import sys, datasets
rows = datasets.load_dataset(*sys.argv[2:] or [sys.argv[1]], split="train",
    **{{"data_dir": sys.argv[1]}} if sys.argv[2:] else {{}})
print([{expression} for row in rows])"""
    private = {"HF_HOME": str(folder.with_name("hf")), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", code, folder, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | private)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_table_keeps_its_schema_metadata_groups_and_compression(run):
    pictures = [blue(0), red(1), None, b"<html>Gone</html>", blue(4), blue(5)[:-900], blue(6)]
    count, random = len(pictures), np.random.default_rng(0)
    table = pyarrow.table(
        {
            "key": [f"k{row}" for row in range(count)],
            "jpg": pyarrow.array(pictures, pyarrow.large_binary()),
            "embedding": [b"\xff\xd8"[: row == 4] + random.bytes(2000) for row in range(count)],
            "caption": pyarrow.array(list("abcdefg"), pyarrow.string_view()),
            "kind": pyarrow.array(list("xyxyxyx")).dictionary_encode(),
            "when": pyarrow.array([datetime(2020, 1, 1, tzinfo=UTC)] * count),
            "price": [Decimal("1.50")] * count,
            "boxes": [[{"x": row, "tags": ["a"]}] for row in range(count)],
        },
        metadata={"licence": "ours"},
    )
    options = {"row_group_size": 4, "compression": {"jpg": "none", "key": "zstd", "kind": "lz4"}}
    old = {"use_compliant_nested_type": False, "use_deprecated_int96_timestamps": True}
    files = {"new.parquet": parquet(table, **options), "no-rows.parquet": parquet(table[:0])}
    files["old.parquet"] = parquet(table, store_schema=False, **old)
    for name, data in run(files).items():
        was, now = (pq.ParquetFile(io.BytesIO(one)) for one in (files[name], data))
        assert now.schema.equals(was.schema) and now.metadata.metadata == was.metadata.metadata
        assert now.schema_arrow.equals(was.schema_arrow, check_metadata=True)
        rows = was.read().to_pylist()
        assert now.read().to_pylist() == [rows[at] for at in (0, 4, 6) if rows]
    about = pq.read_metadata(run.to / "new.parquet")
    assert [about.row_group(at).num_rows for at in range(about.num_row_groups)] == [1, 2]
    codecs = [about.row_group(0).column(at).compression for at in (0, 1, 4)]
    assert codecs == ["ZSTD", "UNCOMPRESSED", "LZ4"]
    assert run.went == {"k1": "score", "k2": "unread", "k3": "unread", "k5": "unread"}


def test_every_column_of_pictures_counts_unless_one_is_named(run):
    def image(data):
        return {"bytes": data, "path": "a.jpg"}

    text = [b64encode(one).decode() for one in (blue(9), red(9))]
    columns = {
        "image": [*map(image, (red(0), blue(1), blue(2), blue(3), None)), None, image(blue(6))],
        "edited": [None, red(1), *[blue(8)] * 4, b"junk"],
        "more": [[], [], [image(blue(7)), image(red(2))], [], [], [], []],
        "preview": [text[row == 3] for row in range(7)],
    }
    files = {"0.parquet": parquet(columns)}
    run(files)
    assert run.went == dict.fromkeys("0123", "score") | dict.fromkeys("46", "unread")
    assert [row["item"] for row in run.rows[:4]] == ["image", "edited", "more/1", "preview"]
    run(files, "--column", "image")
    assert run.went == {"0": "score", "4": "unread", "5": "unread"}
    before = (run.to / "0.parquet").read_bytes()
    assert run(files, "--column", "imgae", exits=2) == {"0.parquet": before}
    assert "0.parquet has no column imgae, only image, edited, more, preview" in run.said


def test_a_table_without_pictures_or_with_damage_is_named(run):
    whole = parquet({"jpg": [blue(at) for at in range(6)]}, row_group_size=2, use_dictionary=False)
    page = pq.read_metadata(io.BytesIO(whole)).row_group(1).column(0).data_page_offset
    files = {"links.parquet": parquet({"url": ["https://example.org/a.jpg"]})}
    files |= {
        "cut.parquet": whole[:-20],
        "hole.parquet": whole[:page] + b"\xff" * 9 + whole[page + 9 :],
    }
    out = run(files, exits=3)
    assert list(out) == ["hole.parquet"]
    assert table_of(out["hole.parquet"])["jpg"].to_pylist() == [blue(at) for at in (0, 1, 4, 5)]
    assert run.went == dict.fromkeys((None, "2", "3"), "unread")
    assert "links.parquet: no column holds pictures" in run.said


def test_hugging_face_loads_its_own_layouts_once_they_are_filtered(run):
    import datasets

    features = datasets.Features(
        image=datasets.Image(), label=datasets.ClassLabel(names=["a", "b"])
    )
    rows = {"image": [{"bytes": one} for one in (blue(), red(), blue(1))], "label": [0, 0, 1]}
    datasets.Dataset.from_dict(rows, features).to_parquet(shard := io.BytesIO())
    sizes = b"  splits:\n  - name: train\n    num_bytes: 9\n    num_examples: 3\n"
    card = b"""---
dataset_info:
%b  download_size: 9
configs:
- config_name: default
  data_files:
  - split: train
    path: data/train-*
---
# Ours
"""
    out = run({"data/train-00000-of-00001.parquet": shard.getvalue(), "README.md": card % sizes})
    assert out["README.md"] == card % b""
    named = "(row['image'].size, rows.features['label'].names[row['label']])"
    assert loaded(run.to, named) == "[((320, 180), 'a'), ((320, 180), 'b')]"

    run.source, run.to = run.source / "2", run.to.with_name("2")
    table = b"file_name,text\na.jpg,one\nb.jpg,two\n"
    run({"train/a.jpg": red(), "train/b.jpg": blue(), "train/metadata.csv": table})
    assert loaded(run.to, "row['text']", "imagefolder") == "['two']"

    run.source, run.to = run.source / "3", run.to.with_name("3")
    run({"0.tar": tar(samples(2, reds=[0]))})
    assert loaded(run.to, "row['txt']", "webdataset") == "['caption 1']"


def without_pyarrow(tmp_path):
    write(tmp_path / "shadows", {"pyarrow.py": b"raise ImportError"})
    return {"env": os.environ | {"PYTHONPATH": str(tmp_path / "shadows")}}


def test_a_scan_reads_the_items_of_a_table_once_it_has_the_extra(colours, tmp_path):
    files = {"a.parquet": parquet({"jpg": [blue(), red(), None], "caption": list("abc")})}
    files |= {
        "cache": parquet({"jpg": [blue(1), blue(2), b"junk"]}),
        "n.parquet": parquet({"n": [1]}),
    }
    folder, plain = write(tmp_path / "source", files), without_pyarrow(tmp_path)
    scan = "scan", folder, *RULE, "--format", "jsonl"
    for record in (found := records(vidfilter(*scan, **plain))):
        assert record["decision"] != "allow" and '".[datasets]"' in record["message"]
    assert len(found) == 3
    for command in (
        ("filter", folder, "--to", tmp_path / "out"),
        ("export", "items", "-o", tmp_path / "x.parquet"),
    ):
        done = vidfilter(*command, **plain)
        assert done.returncode == 2 and '".[datasets]"' in done.stderr
    assert not (tmp_path / "out").exists()

    found = sorted(records(vidfilter(*scan)), key=lambda record: record["path"])
    assert [one["reason"] for one in found] == ["score", "unread", "no_video"]
    items = records(
        vidfilter("export", "items", "--format", "jsonl", "--under", folder / "a.parquet")
    )
    assert {one["item"]: one["decision"] for one in items} == {
        "row 0/jpg": "allow",
        "row 1/jpg": "block",
    }

    vidfilter("verdict", "explicit", folder / "a.parquet/row 1/jpg")
    write(folder, {"copy.png": red(0, "PNG"), os.fsdecode(b"\xff.jpg"): blue(7)})
    vidfilter("scan", folder)
    for kind in ("videos", "frames", "items", "segments", "copies", "history", "skipped"):
        assert vidfilter("export", kind, "-o", target := tmp_path / "x.parquet").returncode == 0
        plain_records = records(vidfilter("export", kind, "--format", "jsonl"))
        for one in plain_records:
            one["path"] = one["path"].replace("\udcff", "\\xff")
        assert pq.read_table(target).to_pylist() == plain_records
        assert plain_records or kind == "skipped"
    assert vidfilter("export", "items", "-o", folder / "a.parquet").returncode == 2
