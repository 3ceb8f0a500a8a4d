import errno
import os
import shutil

import pytest

from cli_runner import vidfilter
from library_fixtures import CLEAN, REVIEW, by_path, contents, stock
from vidfilter.checkpoint import watched_by
from vidfilter.errors import Cancelled, LibraryError, VidfilterError
from vidfilter.fs import moving
from vidfilter.fs.files import Stamp, hash_file
from vidfilter.library import Library
from vidfilter.operations import quarantine


def move_all(library, folder):
    return quarantine.run(library, quarantine.plan(library, folder))


def causes(report):
    return [problem.message for problem in report.problems]


def test_flagged_and_explicit_videos_move_and_come_back(library, videos, held):
    stock(library, videos / "flagged.mp4")
    stock(library, videos / "review.mp4", REVIEW)
    stock(library, videos / "clean.mp4", CLEAN)
    (videos / "broken.mp4").write_bytes(b"broken")
    library.record_file(videos / "broken.mp4", None, hash_file(videos / "broken.mp4"), "damaged")
    verdicts = {
        stock(library, videos / "explicit.mp4", CLEAN): "explicit",
        stock(library, videos / "safe.mp4"): "safe",
        hash_file(videos / "broken.mp4"): "explicit",
    }
    library.set_verdicts(verdicts)
    before, labels = contents(videos), by_path(library, "label")

    assert not move_all(library, held).problems
    assert contents(held) == {n: before[n] for n in ("broken.mp4", "explicit.mp4", "flagged.mp4")}
    assert sorted(contents(videos)) == ["clean.mp4", "review.mp4", "safe.mp4"]
    assert held.stat().st_mode & 0o777 == 0o700
    assert set(by_path(library, "label")) == {*held.iterdir(), *videos.iterdir()}
    assert library.unchanged_hash(held / "flagged.mp4", Stamp.of(held / "flagged.mp4"))
    assert quarantine.plan(library, held) == quarantine.plan(library, videos / "second") == []

    assert len(quarantine.restore(library).moved) == 3
    assert (contents(videos), contents(held)) == (before, {})
    assert by_path(library, "label") == labels
    assert quarantine.restore(library).moved == []


def test_times_and_mode_are_kept(library, videos, held):
    stock(library, videos / "a.mp4")
    os.utime(videos / "a.mp4", ns=(10**18, 10**18 + 123))
    (videos / "a.mp4").chmod(0o440)
    move_all(library, held)
    away = (held / "a.mp4").stat()
    quarantine.restore(library)
    for info in (away, (videos / "a.mp4").stat()):
        assert (info.st_mtime_ns, info.st_mode & 0o777) == (10**18 + 123, 0o440)


@pytest.mark.parametrize(
    "name", ["a.mp4", os.fsdecode(b"\xff\n.mp4"), "é" * 125 + ".mp4", "a." + "b" * 253]
)
def test_equal_names_overwrite_nothing(library, videos, held, name):
    for folder in ("one", "two"):
        stock(library, videos / folder / name, content=b"twins")
    stock(library, videos / "three" / name)
    before = contents(videos)
    held.mkdir()
    (held / name).write_bytes(b"here first")
    assert not move_all(library, held).problems
    assert sorted(contents(held).values()) == sorted([b"here first", *before.values()])
    shutil.rmtree(videos)
    assert not quarantine.restore(library).problems
    assert (contents(videos), contents(held)) == (before, {name: b"here first"})


def test_what_changes_after_the_plan_is_noticed(library, videos, held):
    hashes = {name: stock(library, videos / name) for name in ("safe", "edited", "gone", "beaten")}
    planned = quarantine.plan(library, held)
    library.set_verdicts({hashes["safe"]: "safe"})
    (videos / "edited").write_bytes(b"holiday")
    (videos / "gone").unlink()
    held.mkdir()
    (held / "beaten").write_bytes(b"newcomer")
    report = quarantine.run(library, planned)
    assert causes(report) == [
        "it has changed since the scan",
        "it is no longer there",
        "its decision has changed",
    ]
    assert sorted(contents(videos)) == ["edited", "safe"]
    assert (held / "beaten").read_bytes() == b"newcomer"
    assert hash_file(held / "beaten (2)") == hashes["beaten"]


@pytest.mark.parametrize("event", ["verdict", "edit", "bad copy", "full disk"])
def test_trouble_during_a_copy_leaves_the_source(library, videos, other_disk, monkeypatch, event):
    sha256 = stock(library, videos / "a.mp4", content=b"video")

    def hash_with_trouble(path, checkpoint=None):
        if path.suffix == ".part":
            if event == "full disk":
                raise OSError(errno.ENOSPC, "No space left on device")
            if event == "verdict":
                library.set_verdicts({sha256: "safe"})
            else:
                (videos / "a.mp4" if event == "edit" else path).write_bytes(b"other")
        return hash_file(path)

    monkeypatch.setattr(moving, "hash_file", hash_with_trouble)
    report = move_all(library, other_disk)
    assert (len(report.problems), report.moved, library.journal()) == (1, [], [])
    assert contents(videos) == {"a.mp4": b"other" if event == "edit" else b"video"}
    assert contents(other_disk) == {}
    assert list(by_path(library, "label")) == [videos / "a.mp4"]


@pytest.mark.usefixtures("file_system")
def test_a_file_that_takes_the_sources_place_stays(library, videos, held, monkeypatch):
    stock(library, videos / "a.mp4", content=b"video")
    (videos / "newer").write_bytes(b"newer")
    rename = moving._rename_exclusive

    def replace_then_rename(source, target):
        if (videos / "newer").exists():
            (videos / "newer").replace(videos / "a.mp4")
        return rename(source, target)

    monkeypatch.setattr(moving, "_rename_exclusive", replace_then_rename)
    assert len(move_all(library, held).problems) == 1
    assert (contents(videos), contents(held)) == ({"a.mp4": b"newer"}, {})
    assert library.journal() == []


def test_cancelling_a_copy_leaves_nothing_behind(library, videos, other_disk):
    stock(library, videos / "a.mp4", content=b"video")

    def checkpoint(fraction=None):
        if contents(other_disk):
            raise Cancelled

    with pytest.raises(Cancelled), watched_by(checkpoint):
        move_all(library, other_disk)
    assert (contents(videos), contents(other_disk)) == ({"a.mp4": b"video"}, {})


def test_a_source_that_cannot_be_renamed_leaves_no_copy(library, videos, other_disk, monkeypatch):
    def refuse(source, target):
        raise PermissionError(errno.EACCES, "Permission denied")

    stock(library, videos / "a.mp4", content=b"video")
    monkeypatch.setattr(os, "rename", refuse)
    assert causes(move_all(library, other_disk)) == ["Permission denied"]
    assert (contents(videos), contents(other_disk)) == ({"a.mp4": b"video"}, {})


def test_links_of_every_kind(library, videos, held, file_system):
    sha256 = stock(library, videos / "real" / "a.mp4", content=b"video")
    link = shutil.copy if file_system == "neither" else os.link
    link(videos / "real" / "a.mp4", videos / "hard.mp4")
    (videos / "soft.mp4").symlink_to("real/a.mp4")
    (videos / "view").symlink_to("real")
    for name in ("hard.mp4", "soft.mp4", "view/a.mp4"):
        library.record_file(videos / name, Stamp.of(videos / name), sha256)
    assert not move_all(library, held).problems
    assert sorted(path.name for path in held.iterdir()) == ["a.mp4", "hard.mp4", "soft.mp4"]
    assert contents(videos) == {}
    assert not quarantine.restore(library).problems
    assert str((videos / "soft.mp4").readlink()) == "real/a.mp4"
    assert contents(videos) == dict.fromkeys(("hard.mp4", "soft.mp4", "real/a.mp4"), b"video")


def test_a_quarantine_inside_the_scanned_folder(library, videos):
    stock(library, videos / "a.mp4")
    stock(library, videos / "held" / "put here by hand.mp4")
    assert [move.source.name for move in move_all(library, videos / "held").moved] == ["a.mp4"]
    assert quarantine.plan(library, videos / "held") == []


def test_restore_overwrites_nothing_and_can_be_tried_again(library, videos, held):
    stock(library, videos / "a.mp4", content=b"first")
    move_all(library, held)
    (videos / "a.mp4").write_bytes(b"second")
    assert causes(quarantine.restore(library)) == [f"something is already at {videos / 'a.mp4'}"]
    assert (contents(videos), contents(held)) == ({"a.mp4": b"second"}, {"a.mp4": b"first"})
    (videos / "a.mp4").unlink()
    quarantine.restore(library)
    assert contents(videos) == {"a.mp4": b"first"}


def test_restore_takes_either_path_or_a_folder(library, videos, tmp_path):
    for name in ("a.mp4", "b.mp4", "sub/c.mp4", "sub2/d.mp4"):
        stock(library, videos / name)
    move_all(library, tmp_path / "held")
    with pytest.raises(VidfilterError, match="nothing in quarantine"):
        quarantine.restore(library, [videos / "a.mp4", videos / "unknown.mp4"])
    assert contents(videos) == {}
    (tmp_path / "alias").symlink_to(videos)
    quarantine.restore(library, [videos / "a.mp4", tmp_path / "held/b.mp4", tmp_path / "alias/sub"])
    assert list(contents(tmp_path / "held")) == ["d.mp4"]


def test_restore_after_meddling_in_the_quarantine(library, videos, tmp_path):
    held = tmp_path / "held"
    for name in ("deleted", "edited", "taken back"):
        stock(library, videos / name)
    move_all(library, held)
    (held / "deleted").unlink()
    (held / "edited").write_bytes(b"other")
    (held / "taken back").rename(videos / "taken back")
    report = quarantine.restore(library)
    assert [problem.path.name for problem in report.problems] == ["edited", "deleted"]
    assert videos / "taken back" in by_path(library, "label")
    assert contents(held) == {"edited": b"other"}


def test_only_one_mover_at_a_time(library):
    with library.move_lock(), Library() as second:
        with pytest.raises(LibraryError, match="another quarantine"):
            quarantine.restore(second)
        assert "another quarantine" in vidfilter("restore").stderr


def test_the_commands(library, videos, tmp_path):
    held = tmp_path / "held"
    for name in ("a\x1b.mp4", "changed.mp4"):
        stock(library, videos / name)
    (videos / "changed.mp4").write_bytes(b"holiday")
    before = contents(videos)
    assert vidfilter("quarantine", "--to", videos / "changed.mp4" / "in").returncode == 2

    dry = vidfilter("quarantine", "--to", held, "--dry-run")
    assert dry.stdout == f"{videos}/a\\x1b.mp4 -> {held}/a\\x1b.mp4\n"
    assert not held.exists()
    done = vidfilter("quarantine", "--to", held)
    assert (done.stdout, done.returncode) == (dry.stdout, 3)
    assert "changed.mp4: it has changed since the scan" in done.stderr

    dry = vidfilter("restore", "--dry-run")
    assert list(contents(held)) == ["a\x1b.mp4"]
    done = vidfilter("restore")
    assert (done.stdout, done.returncode, contents(videos)) == (dry.stdout, 0, before)
