"""Files that hold items."""

import os
import random
import re
import signal
import tarfile

import psutil
import pytest

import faulty_models
from archive_samples import database, mail, picture, tarred, zipped
from cli_runner import eventually, records, started, vidfilter
from clips import numbered_shots, write_clip
from part_files import box
from vidfilter.errors import UnreadableError
from vidfilter.fs.extensions import SKIP_REASONS
from vidfilter.library import Library
from vidfilter.media.containers.item import MAX_DEPTH
from vidfilter.media.named_items import open_item
from vidfilter.media.source import OnDisk, Part
from vidfilter.results import ReadSettings
from vidfilter.rules import Rule
from vidfilter.scan import content
from vidfilter.scan.tasks import Look, Read, Unpack
from vidfilter.workers.tasks import Context


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    paths = (write_clip(folder / f"{n}.mp4", numbered_shots([8], n, 160, 90)) for n in range(3))
    return [path.read_bytes() for path in paths]


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", None)
    return folder


def padded(mp4):
    """So large that it is unpacked to disk."""
    return mp4 + box(b"free", bytes(5 << 20))


def test_items_are_read_as_files_are_and_keep_their_verdicts(scan, clips, temporary):
    (scan.folder / "alone.mp4").write_bytes(clips[0])
    alone = scan()["alone.mp4"]
    inner = zipped({"renamed.txt": clips[1], "notes.txt": "notes"})
    (archive := scan.folder / "a.zip").write_bytes(
        zipped({"../../a.mp4": clips[0], "b.zip": inner})
    )
    assert list(scan(archives=False)) == ["alone.mp4"]

    result = scan()["a.zip"]
    known, renamed = result.items
    assert (known.item, known.sha256) == ("../../a.mp4", alone.sha256)
    assert (renamed.item, renamed.frames) == ("b.zip/renamed.txt", 8)
    assert "named .txt" in renamed.note
    assert (result.status, result.label, result.frames, result.message) == ("ok", "clean", 0, None)
    assert [keyframe.item for keyframe in result.keyframes] == [known.item, renamed.item]
    assert not list(temporary.iterdir())
    with OnDisk(archive).open() as file:
        with open_item(file, renamed.item) as source:
            assert source.read_at(0, source.size) == clips[1]
        with pytest.raises(UnreadableError), open_item(file, "b.zip/c"):
            pass

    assert scan(rule=Rule(0))["a.zip"].label == "flagged"
    assert (scan()["a.zip"].label, scan.progress.items_done) == ("clean", 0)
    scan.library.set_verdicts({alone.sha256: "explicit"})
    assert scan.library.record_at(archive).decision == "block"
    scan.library.set_verdicts({result.sha256: "safe"})
    assert scan.library.record_at(archive).decision == "block"
    scan.library.set_verdicts({alone.sha256: None})
    assert scan.library.record_at(archive).decision == "allow"

    # Other settings need the bytes again, and a scan with --no-archives takes nothing away.
    archive.rename(scan.folder / "a.mp4")
    assert len(scan(settings=ReadSettings(max_shot=0.1), archives=False)["a.mp4"].keyframes) > 2


def test_a_known_video_is_not_decoded_again_inside_an_archive(scan, monkeypatch):
    clip = scan.add("a.mp4")
    scan()
    (scan.folder / "a.zip").write_bytes(zipped({"a.mp4": clip.read_bytes()}))
    read = []
    monkeypatch.setattr(content, "Read", lambda *task: read.append(task[0]) or Read(*task))
    assert scan()["a.zip"].status == "ok"
    assert read == [OnDisk(scan.folder / "a.zip")]


def test_what_cannot_be_read_is_named_and_never_clean(scan, clips):
    crash = scan.add("crash", height=faulty_models.CRASH, format="mp4").read_bytes()
    deep = clips[1]
    for _ in range(MAX_DEPTH + 1):
        deep = zipped({"deeper": deep})
    files = {
        "damaged.zip": zipped({"a.mp4": clips[0], "b.jpg": "text", "empty.jpg": ""}),
        "nothing_read.zip": zipped({"b.mp4": clips[0][:100]}),
        "crash.zip": zipped({"a.mp4": clips[0], "crash.mp4": crash}),
        "deep.zip": deep,
        "texts.zip": zipped({"a.txt": "text"}),
    }
    for name, stored in files.items():
        (scan.folder / name).write_bytes(stored)
    results = scan(faulty_models.Fragile())
    assert {name: (result.status, result.label) for name, result in results.items()} == {
        "crash": ("failed", None),
        "damaged.zip": ("partial", "review"),
        "nothing_read.zip": ("failed", None),
        "crash.zip": ("partial", "review"),
        "deep.zip": ("failed", None),
        "texts.zip": ("no_video", None),
    }
    assert results["damaged.zip"].message.startswith("b.jpg: no picture or video was found")
    assert "deeper than the limit" in results["deep.zip"].message
    assert scan()["crash.zip"].status == "ok"


def test_nested_bombs_are_refused_within_the_limits(scan, clips):
    many = zipped({"a.mp4": clips[0]})
    for _ in range(6):
        many = zipped(dict.fromkeys(map(str, range(16)), many))
    (scan.folder / "many.zip").write_bytes(many)
    header = tarfile.TarInfo("zeros")
    header.size = 1 << 32
    (scan.folder / "large.zip").write_bytes(zipped({"a.tar": header.tobuf() + bytes(1 << 20)}))
    results = scan()
    assert "over the limit" in results["many.zip"].message
    assert len(results["many.zip"].items) < 10_000 + len(many)
    assert (results["many.zip"].decision, results["large.zip"].status) == ("review", "failed")


def test_a_limit_loses_nothing_that_was_read(scan, clips):
    header = tarfile.TarInfo("zeros")
    header.size = 1 << 32
    bomb = zipped({"a.tar": header.tobuf() + bytes(1 << 20)})
    inner = zipped({"a.mp4": clips[0], "bomb": bomb})
    many = zipped(dict.fromkeys(map(str, range(4000)), ""))
    counted = zipped({"a.mp4": clips[0], **{str(n): many + bytes(n) for n in range(9)}})
    (scan.folder / "size.zip").write_bytes(zipped({"inner": inner}))
    (scan.folder / "members.zip").write_bytes(zipped({"inner": zipped({"inner": counted})}))
    for result in scan(rule=Rule(0)).values():
        assert (result.status, result.label) == ("partial", "flagged")
        assert "over the limit" in result.message


def test_ordinary_files_with_a_misleading_name_are_no_failures(scan, clips):
    texts = {"go.mod": b"module a\n", "a.ts": b"export {}\n" * 9999, "en.msg": b"hello"}
    texts |= {"._a.mp4": b"\0\5\x16\7\0\2\0\0" + bytes(999), "~$a.docx": b"\2me".ljust(162, b"\0")}
    texts["$IA1B2C3.jpg"] = b"\2".ljust(24, b"\0") + "C:\\a.jpg".encode("utf-16-le") * 30
    files = texts | {"source.zip": zipped(texts), "video.ts": clips[0], "sealed.ts": b"\1" * 999}
    files["._hidden.mp4"] = clips[1]
    files["sealed.zip"] = zipped({"sealed.ts": files["sealed.ts"]})
    for name, stored in files.items():
        (scan.folder / name).write_bytes(stored)
    results = scan()
    assert {name: result.status for name, result in results.items()} == {
        "source.zip": "no_video",
        "video.ts": "ok",
        "._hidden.mp4": "ok",
        "sealed.ts": "failed",
        "sealed.zip": "failed",
    }
    skipped = list(scan.library.all_skipped())
    assert [one.reason for one in skipped] == [SKIP_REASONS["content"]] * 2 * len(texts)
    assert [one.item for one in skipped[len(texts) :]] == sorted(texts)
    assert "._a.mp4" not in scan(all_files=False)


def test_a_missing_temporary_folder_is_not_replaced_by_another(scan, clips, temporary):
    (scan.folder / "a.zip").write_bytes(zipped({"a.mp4": clips[0]}))
    temporary.rmdir()
    result = scan()["a.zip"]
    assert (result.status, "TMPDIR" in result.message) == ("failed", True)
    temporary.mkdir()
    assert scan()["a.zip"].status == "ok"


def test_an_inner_archive_that_met_a_full_disk_is_tried_again(scan, clips, monkeypatch):
    def full_inside(locator, sha256, folder, *rest):
        return Unpack(
            locator, sha256, folder if isinstance(locator, OnDisk) else folder / "absent", *rest
        )

    inner = zipped({"a.mp4": clips[0], "large": bytes(5 << 20)})
    (scan.folder / "a.zip").write_bytes(zipped({"b.zip": inner}))
    monkeypatch.setattr(content, "Unpack", full_inside)
    assert "temporary folder" in scan()["a.zip"].message
    monkeypatch.setattr(content, "Unpack", Unpack)
    assert scan()["a.zip"].status == "ok"


@pytest.mark.parametrize("all_files", [False, True])
def test_a_library_does_not_list_its_own_files(scan, all_files):
    (scan.folder / "a.db.txt").touch()
    with Library(scan.folder / "a.db", create=True) as scan.library:
        scan(all_files=all_files)
        assert [one.path for one in scan.library.all_skipped()] == [str(scan.folder / "a.db.txt")]


def test_an_archive_is_not_opened_when_archives_are_left_out(scan, clips):
    (scan.folder / "a.mp4").write_bytes(zipped({"a.mp4": clips[0]}))
    result = scan(archives=False)["a.mp4"]
    assert (result.status, "left out archives" in result.message) == ("failed", True)
    assert scan()["a.mp4"].status == "ok"


@pytest.mark.parametrize("with_cleaner", [False, True])
def test_nothing_unpacked_outlives_a_killed_scan(long_videos, tmp_path, temporary, with_cleaner):
    archive = tmp_path / "a.zip"
    archive.write_bytes(
        zipped({path.name: padded(path.read_bytes()) for path in long_videos.iterdir()})
    )
    with started("scan", archive, "--jobs", 1, start_new_session=True) as scan:
        (folder,) = {path.parent for path in eventually(lambda: list(temporary.glob("*/*")))}
        assert folder.stat().st_mode & 0o077 == 0
        scan.send_signal(signal.SIGSTOP)
        for child in psutil.Process(scan.pid).children() if with_cleaner else ():
            child.kill()
        os.killpg(scan.pid, signal.SIGKILL)
    if with_cleaner:
        assert folder.exists()
        (tmp_path / "empty").mkdir()
        vidfilter("scan", tmp_path / "empty")
    eventually(lambda: not list(temporary.iterdir()))


def test_everything_that_is_passed_over_is_listed(tmp_path, clips):
    (drive := tmp_path / "drive").mkdir()
    files = {
        "a.zip": zipped({"a.mp4": clips[0]}),
        "b.dll": clips[1],
        "c.txt": b"c",
        "d.iso": b"conectix",
    }
    for name, stored in files.items():
        (drive / name).write_bytes(stored)
    (drive / "link").symlink_to("nowhere")
    os.mkfifo(drive / "pipe")

    def skipped():
        rows = records(vidfilter("export", "skipped", "--format", "jsonl"))
        return {os.path.basename(r["path"]): (r["size"], r["reason"]) for r in rows}  # noqa: PTH119

    summary = vidfilter("scan", drive, "--no-archives", "--no-all-files").stderr
    assert sum(map(int, re.findall(r"Not examined: (\d+) file", summary))) == 6
    assert skipped()["a.zip"] == (len(files["a.zip"]), SKIP_REASONS["archive"])
    (drive / "c.txt").rename(drive / "e.txt")
    before = drive.stat().st_mtime_ns
    archive, renamed, image = sorted(
        records(vidfilter("scan", drive, "--format", "jsonl")),
        key=lambda record: record["path"],
    )
    assert (archive["items"], archive["note"], renamed["message"]) == (1, None, None)
    assert "named .dll" in renamed["note"]
    assert image["reason"] == "unread"
    reasons = {"e.txt": "content", "link": "link", "pipe": "special"}
    assert {name: reason for name, (_, reason) in skipped().items()} == {
        name: SKIP_REASONS[key] for name, key in reasons.items()
    }
    assert drive.stat().st_mtime_ns == before


def test_a_member_behind_junk_is_read(scan, clips):
    junk = b"\1" * 100_000
    for name in "blob", "lost.mp4":
        (scan.folder / f"{name}.zip").write_bytes(zipped({name: junk + clips[0]}))
    blob, lost = scan()["blob.zip"], scan()["lost.mp4.zip"]
    assert (blob.status, lost.status) == ("ok", "partial")
    assert [(item.item, item.frames) for item in blob.items] == [("blob/data at byte 100000", 8)]


def test_stored_members_are_read_in_place_and_small_ones_touch_no_disk(scan, clips, monkeypatch):
    (path := scan.folder / "a.tar").write_bytes(
        tarred({"a.mp4": padded(clips[0]), "b.zip": zipped({"b": clips[1]})})
    )
    read = []
    monkeypatch.setattr(content, "Read", lambda *task: read.append(task[0]) or Read(*task))
    assert [item.frames for item in scan()["a.tar"].items] == [8, 8]
    assert [type(one).__name__ for one in read] == ["OnDisk", "Part", "Part", "InMemory"]
    assert read[1] == Part(OnDisk(path), 512, len(padded(clips[0])), "a.mp4")


def test_three_answers_for_what_is_left_of_files_and_of_items(scan, tmp_path):
    fragments = write_clip(
        tmp_path / "a.mp4", numbered_shots([30], 0, 160, 90), g=10, muxing={"movflags": "dash"}
    )
    data = fragments.read_bytes()
    files = {"text": b"words " * 999, "sealed": random.Random(0).randbytes(99_999)}
    files["piece"] = b"header" + data[data.rindex(b"moof") - 4 :]
    for name, stored in (files | {"all.zip": zipped({"inner.zip": zipped(files)})}).items():
        (scan.folder / name).write_bytes(stored)
    results = scan()
    assert {name: result.reason for name, result in results.items()} == dict.fromkeys(
        ("piece", "all.zip"), "unread"
    )
    assert all("piece of a video" in result.message for result in results.values())
    rows = records(vidfilter("export", "skipped", "--format", "jsonl"))
    assert {row["item"] or os.path.basename(row["path"]): row["reason"] for row in rows} == {  # noqa: PTH119
        f"{inside}{name}": words
        for inside in ("", "inner.zip/")
        for name, words in [
            ("text", "no picture or video was found in it"),
            ("sealed", "it looks encrypted, or is compressed in a way that we do not know"),
        ]
    }


def test_compressed_data_beside_a_find_is_still_named(scan):
    found = b"header" + picture()
    (scan.folder / "store").write_bytes(found + bytes(2000) + random.Random(0).randbytes(9999))
    (scan.folder / "log").write_bytes(found + b"words " * 999)
    assert [len(result.items) for result in scan().values()] == [1, 1]
    (row,) = records(vidfilter("export", "skipped", "--format", "jsonl"))
    assert (row["path"], row["item"]) == (str(scan.folder / "store"), f"data at byte {len(found)}")
    assert row["reason"].startswith("it looks encrypted")


def test_a_file_that_holds_nothing_is_looked_at_again_only_if_it_changes(scan, monkeypatch):
    (path := scan.folder / "cache").write_bytes(bytes(len(picture()) + 9))
    assert scan() == {}
    with monkeypatch.context() as patch:
        patch.setattr("vidfilter.media.items.look", None)
        ((name, known),) = scan.library.looked_at([str(path)]).items()
        task = Look([(name, known.stamp)], (), {})
        patch.setattr("vidfilter.scan.tasks.carver_ready", lambda context: None)
        assert task(Context(b"", lambda fraction: None)) == [None]
    assert (scan(), scan.progress.not_examined) == ({}, {"content": 1})
    path.write_bytes(bytes(9) + picture())
    assert len(scan()["cache"].items) == 1


def test_quarantine_leaves_what_belongs_to_another_program(scan, tmp_path):
    photo = picture("JPEG")
    staying = {
        "chat.db": database([photo]),
        "chat.jpg": database([photo, b""]),
        "cache": bytes(99) + photo,
    }
    staying["Inbox"] = mail({"a.jpg": photo}).as_bytes(unixfrom=True)
    moving = {"photo.db": photo, "joined": photo + picture(), "wrapped.jpg": b"\n" + photo}
    moving |= {
        "a.zip": zipped({"chat.db": staying["chat.db"]}),
        "a.eml": mail({"a.jpg": photo}).as_bytes(),
    }
    for name, stored in (staying | moving).items():
        (scan.folder / name).write_bytes(stored)
    assert {(one.status, one.decision) for one in scan(rule=Rule(0)).values()} == {("ok", "block")}
    done = vidfilter("quarantine", "--to", tmp_path / "held")
    assert {path.name for path in scan.folder.iterdir()} == set(staying)
    assert done.returncode == 3
    assert all(f"{name}: it is a" in done.stderr for name in staying)


def test_a_tiny_picture_is_allowed_without_a_keyframe(scan):
    (scan.folder / "icon.png").write_bytes(icon := picture(size=(47, 47)))
    (scan.folder / "icons.zip").write_bytes(zipped({"icon.png": icon}))
    (scan.folder / "program").write_bytes(bytes(99) + icon)
    results = scan(rule=Rule(0))
    assert set(results) == {"icon.png", "icons.zip"}
    assert {(one.status, one.decision, len(one.keyframes)) for one in results.values()} == {
        ("ok", "allow", 0)
    }
