"""Disk images, exhibits and handing over, through the commands."""

import csv
import hashlib
import io
import json
import os
import shutil
import struct
from email.message import EmailMessage
from pathlib import Path

import pytest
from PIL import Image

from archive_samples import zipped
from data_set_files import blue, read, red, write
from disk_images import disk, e01, ext, fat, ntfs
from vidfilter import Scanner
from vidfilter.errors import Cancelled, VidfilterError
from vidfilter.library import Library
from vidfilter.operations.exhibits import name_exhibit
from vidfilter.scan import batch, record, tasks
from vidfilter.scan.library_rule import current_model
from vidfilter.scan.options import ScanOptions

HOSTILE = "=<b>Cam\x1b[31m"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def with_exif(jpeg):
    exif = Image.Exif()
    exif.update({271: "Maker", 272: HOSTILE, 0x8769: {36867: "2020:02:03 04:05:06"}})
    exif[0x8825] = {1: "S", 2: (33.0, 30.0, 0.0), 3: "E", 4: (151.0, 15.0, 0.0)}
    Image.open(io.BytesIO(jpeg)).save(data := io.BytesIO(), "JPEG", exif=exif)
    return data.getvalue()


def mail(picture):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <zoe@example.org>", "Grüße"
    message["Date"] = "Mon, 03 Feb 2020 04:05:06 +0100"
    message.add_attachment(picture, "image", "jpeg", filename="m.jpg")
    return message.as_bytes()


def manifest(folder, name="manifest.csv"):
    with (folder / name).open(encoding="utf-8") as rows:
        return list(csv.DictReader(rows))


def test_a_whole_case(case, tmp_path):
    photo, evidence = with_exif(red(1)), write(tmp_path / "evidence", {"notes.txt": b"words"})
    files = {"DCIM/a.jpg": photo, "b.jpg": blue(), "c.zip": zipped({"../../c.jpg": red(2)})}
    files |= {"m.eml": mail(red(3)), "gone.jpg": red(4), "twin.jpg": photo}
    volume = ntfs(tmp_path / "1", files, ["gone.jpg", "twin.jpg"])
    raw = disk(tmp_path / "a.dd", [volume], "gpt")
    image = e01(raw, evidence / "a.E01")
    before, gone = image.read_bytes(), raw.read_bytes().index(red(4))

    (found,) = case.scan(image, "--exhibit", "Laptop").values()
    assert (found["path"], found["exhibit"], found["status"]) == ("Laptop/a.E01", "Laptop", "ok")
    assert (found["md5"], found["items"]) == (hashlib.md5(before).hexdigest(), 4)
    assert "free space" in case.said
    assert not any(item["metadata"] or item["deleted"] for item in case.export("items").values())

    case.scan(image, "--everything")
    assert "free space" not in case.said
    items, deleted = case.export("items"), f"partition 1/deleted {len(red(4))} bytes at byte {gone}"
    assert [name for name in items if items[name]["deleted"]] == [deleted]
    assert items[deleted]["sha1"] == hashlib.sha1(red(4)).hexdigest()
    assert items["partition 1/DCIM/a.jpg"]["metadata"].items() >= {
        ("camera", "Maker =<b>Cam\\x1b[31m"),
        ("taken", "2020-02-03T04:05:06"),
        ("position", "-33.500000, 151.250000"),
    }
    sent = items["partition 1/m.eml/m.jpg"]["metadata"]
    assert (sent["sender"], sent["subject"]) == ("Zoë <zoe@example.org>", "Grüße")
    assert {"sent", "modified"} <= sent.keys()
    cells = csv.DictReader(case("export", "items").stdout.splitlines())
    assert sent in [json.loads(row["metadata"] or "{}") for row in cells]

    confirmed = deleted, "partition 1/DCIM/a.jpg", "partition 1/c.zip"
    case("verdict", "explicit", *(f"Laptop/a.E01/{name}" for name in confirmed))
    case("collect", "--verdict", "explicit", "--to", out := tmp_path / "out")
    assert {name: data for name, data in read(out).items() if "/" in name} == {
        f"Laptop/a.E01/{deleted}.jpg": red(4),
        "Laptop/a.E01/partition 1/DCIM/a.jpg": photo,
        "Laptop/a.E01/partition 1/c.zip/__/__/c.jpg": red(2),
    }
    assert {(row["path"], row["verdict"]) for row in manifest(out)} == {
        ("Laptop/a.E01", "explicit")
    }
    case("verdict", "none", sha256(red(4)))
    case("collect", "--verdict", "explicit", "--to", out)
    assert red(4) not in read(out).values()

    case("report", "-o", page := tmp_path / "r.html", "--examiner", "A. <i>Nother")
    text = page.read_text("utf-8")
    media = hashlib.md5(raw.read_bytes()).hexdigest()
    for words in ("A. &lt;i&gt;Nother", found["sha1"], f"{media} (as stored)", "5 distinct files"):
        assert words in text
    assert "<b>Cam" not in text and str(evidence) not in text

    case("quarantine", "--to", tmp_path / "held", exits=3)
    assert image.read_bytes() == before
    case("forget", "Laptop")
    stored = Path(os.environ["VIDFILTER_DB"]).read_bytes()
    assert not any(words in stored for words in (b"Maker", b"zoe@", b"Laptop", b"DCIM"))


def test_an_exhibit_moves_and_makes_way_for_another(case, tmp_path):
    note = struct.pack("<QQQ", 1, 1, 0) + "C:\\old.jpg".encode("utf-16-le").ljust(520, b"\0")
    files = {"$Recycle.Bin/$RA.jpg": with_exif(red(1)), "$Recycle.Bin/$IA.jpg": note}
    files |= {"b.zip": zipped({"in/b.jpg": red(2), "c.jpg": blue()}), "d.txt": b"words"}
    first = case.scan(mount := write(tmp_path / "mnt", files), "--exhibit", "One", "--everything")
    assert set(first) == {"One/$Recycle.Bin/$RA.jpg", "One/b.zip"}
    with Library() as library:
        facts = library.record_at(mount / "$Recycle.Bin/$RA.jpg").metadata
    assert (facts["old_name"], facts["taken"]) == ("C:\\old.jpg", "2020-02-03T04:05:06")
    case("verdict", "explicit", "One/b.zip/in/b.jpg")

    copy = shutil.copytree(mount, tmp_path / "copy")
    shutil.rmtree(mount)
    write(mount, {"b.zip": zipped({"other.jpg": blue(2)})})
    case("scan", mount, "--exhibit", "a/b", exits=2)
    case.scan(mount, "--exhibit", "Two", exits=0)
    assert set(case.export("videos")) == {*first, "Two/b.zip"}
    assert set(case.scan(copy, "--exhibit", "one")) == set(first)
    assert "2 known already and not decoded again" in case.said
    assert set(case.export("videos", "--under", "One")) == set(first)
    assert set(case.export("history")) == {"One/b.zip"}
    assert "One/d.txt" in case.export("skipped")
    with Library() as library:
        with pytest.raises(VidfilterError, match="it holds 0 of its 2 files"):
            name_exhibit(
                library, "One", write(tmp_path / "third", {n: d[::-1] for n, d in files.items()})
            )
        with pytest.raises(VidfilterError, match="none may lie in another"):
            name_exhibit(library, "Three", copy / "$Recycle.Bin")

    case("collect", "--verdict", "explicit", "--to", out := tmp_path / "out")
    case("collect", "--verdict", "explicit", "--items", "--to", out)
    assert read(out / "One") == {"b.zip": files["b.zip"], "b.zip (items)/in/b.jpg": red(2)}


def test_an_exhibit_comes_from_windows(tmp_path):
    with Library(create=True) as library, library.writing() as db:
        db.execute("INSERT INTO exhibits VALUES ('One', ?, '\\', 0)", (b"E:\\",))
        db.execute("INSERT INTO files (path, size, failure) VALUES (?, 1, 'x')", (b"E:\\a\\b.jpg",))
        name_exhibit(library, "One", root := write(tmp_path / "usb", {"a/b.jpg": b"1"}))
        assert [(one.path, one.shown_path) for one in library.records()] == [
            (root / "a" / "b.jpg", "One/a/b.jpg")
        ]


def test_a_stopped_scan_goes_on_inside_the_image(case, tmp_path, monkeypatch):
    files = {f"{number:04}.txt": b"words" for number in range(1500)}
    files |= {f"{number:04}.jpg": red(number) for number in range(0, 1500, 100)}
    image = ext(tmp_path / "a.img", files, options=("-t", "ext4", "-N", 2000))
    case.scan(write(tmp_path / "other", {"a.jpg": blue()}), exits=0)
    started = []
    for task in (tasks.Hash, tasks.Unpack):
        monkeypatch.setattr(task, "__reduce_ex__", _noting(started), raising=False)
    monkeypatch.setattr(record, "_MOST_ITEMS", 5)

    with Library() as library:

        def stop_midway(progress):
            if len(library.items_of(sha256(image.read_bytes()))) > 5:
                raise Cancelled

        options = ScanOptions(current_model(library), jobs=1)
        listing = options.list_files([image])
        with pytest.raises(Cancelled):
            list(batch.scan_files(library, listing, options, on_progress=stop_midway))
        assert "has not finished" in library.record_at(image).message
        started.clear()
        done = library._value("SELECT count(*) FROM batches")
        (result,) = batch.scan_files(library, listing, options)
        assert started == ["Unpack"] * (library._value("SELECT count(*) FROM batches") - done)
        whole = library.record_at(image)
    assert (result.status, result.item_count, result.held_items) == ("ok", 15, 15)
    assert len(result.items) < 5 and result.to_dict() == whole.to_dict()


def _noting(started):
    def reduce(task, protocol):
        started.append(type(task).__name__)
        return object.__reduce_ex__(task, protocol)

    return reduce


def test_a_bomb_on_a_disk_stops_only_itself_and_images_may_nest(case, tmp_path):
    inner = fat(tmp_path / "inner.img", {"in.jpg": red(1)}, megabytes=5).read_bytes()
    many = zipped({f"{number}": b"words" for number in range(50)})
    bomb = zipped({f"{number}.zip": many for number in range(400)})
    files = {"a.zip": bomb, "b.zip": zipped({"inner.img": inner}), "c.jpg": red(2)}
    case.scan(ext(tmp_path / "a.img", files))
    items = case.export("items")
    assert "over the limit" in items["a.zip"]["message"]
    assert (items["b.zip/inner.img/in.jpg"]["decision"], items["c.jpg"]["status"]) == (
        "block",
        "ok",
    )
    case("collect", "--decision", "block", "--to", out := tmp_path / "out")
    assert {row["sha256"] for row in manifest(out)} == {sha256(red(1)), sha256(red(2))}


def test_a_changed_item_is_not_handed_over(case, tmp_path):
    case.scan(image := fat(tmp_path / "a.img", {"a.jpg": red(1), "b.jpg": red(2)}))
    image.write_bytes(image.read_bytes().replace(red(1), red(1)[:-9] + bytes(9)))
    case("collect", "--decision", "block", "--to", out := tmp_path / "out", exits=3)
    assert "did not match its hash" in case.said
    assert [data for name, data in read(out).items() if "/" in name] == [red(2)]
    assert not list(out.glob(".*"))


def test_a_disk_of_no_known_format_is_unread(case, tmp_path):
    write(folder := tmp_path / "in", {"a.dd": os.urandom(1 << 16), "b.dmg": b"encrcdsa" * 99})
    found = case.scan(folder, exits=3)
    assert [record["reason"] for record in found.values()] == ["unread"] * 2


def test_bytes_and_a_cluster_give_the_same_items(case, cluster, tmp_path):
    files = {"a.jpg": red(1), "b.zip": zipped({"b.jpg": blue()}), "gone.jpg": red(2)}
    image = fat(tmp_path / "a.img", files, ["gone.jpg"], megabytes=2)
    case.scan(image, "--everything", "--scheduler", cluster[0])
    items = case.export("items").values()
    assert [(item["md5"], item["deleted"]) for item in items] == [
        (hashlib.md5(data).hexdigest(), data == red(2)) for data in (red(1), blue(), red(2))
    ]
    with Scanner("colours", jobs=1) as scanner:
        result = scanner.scan(image.read_bytes())
    assert [item.item for item in result.items] == ["a.jpg", "b.zip/b.jpg"]


def test_a_page_brings_its_document_but_an_older_record_brings_no_whole_archive(case, tmp_path):
    Image.open(io.BytesIO(red(1))).convert("P").save(page := io.BytesIO(), "PDF")
    files = {"a.pdf": page.getvalue(), "b.jpg": red(2), "c.jpg": blue()}
    case.scan(archive := write(tmp_path / "in", {"a.zip": zipped(files)}) / "a.zip")
    case("verdict", "explicit", archive / "a.pdf" / "page 1", archive / "b.jpg")
    case("collect", "--verdict", "explicit", "--items", "--to", out := tmp_path / "out")
    assert [row["item"] for row in manifest(out)] == ["a.pdf", "b.jpg"]
    with Library() as library, library.writing() as db:
        db.execute("DELETE FROM digests")
    case("collect", "--verdict", "explicit", "--items", "--to", out := tmp_path / "old", exits=3)
    assert [row["sha256"] for row in manifest(out) if row["file"]] == [sha256(red(2))]
