import os
import shutil
import sys
from pathlib import Path

import pytest

from cli_runner import vidfilter
from container_fixtures import hash_of, stock_archive
from library_fixtures import (
    CLEAN,
    STARTER,
    by_path,
    contents,
    judge_keyframe,
    signatures,
    stock,
    thumbnail,
)
from vidfilter.checkpoint import watched_by
from vidfilter.errors import Cancelled, LibraryError, VidfilterError
from vidfilter.fs.extensions import SKIP_REASONS
from vidfilter.fs.files import Stamp
from vidfilter.fs.log import log_path, write_log
from vidfilter.fs.walk import OtherFile
from vidfilter.library import Library
from vidfilter.operations import quarantine
from vidfilter.operations.forgetting import forget
from vidfilter.training.cache import cache_folder


def raw(library):
    return b"".join(path.read_bytes() for path in library.path.parent.glob("library.db*"))


def lingering(library, sha256, *names):
    traces = [sha256.encode(), thumbnail(sha256), *map(str.encode, names)]
    return [trace for trace in traces if trace in raw(library)]


def test_the_bytes_are_gone_while_the_library_is_open_elsewhere(library, videos):
    vectors = signatures(2, 1)
    sha256 = stock(library, videos / "secret" / "private.mp4", vectors=vectors)
    other = stock(library, videos / "secret2" / "stays.mp4")
    library.record_file(videos / "secret" / "unreadable.mp4", None, None, "no")
    library.set_verdicts({sha256: "safe", other: "safe"})
    keyframe = library.record_at(videos / "secret" / "private.mp4").keyframes[0]
    judge_keyframe(library, sha256, keyframe, "safe")
    names, piece = ("private.mp4", "unreadable.mp4"), vectors[0].tobytes()[:64]
    library.compact()
    assert len(lingering(library, sha256, *names)) == 4
    assert piece in raw(library)

    done = vidfilter("forget", "secret", cwd=videos)
    assert (done.returncode, done.stderr) == (0, "Forgot 2 paths.\n")
    assert lingering(library, sha256, *names) == []
    assert piece not in raw(library)
    assert by_path(library, "verdict") == {videos / "secret2" / "stays.mp4": "safe"}
    assert len(contents(videos)) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", ["it's", os.fsdecode(b"\xff")])
def test_no_temporary_file_lies_outside_the_librarys_folder(tmp_path, videos, name):
    def unlinked_files():
        links = (os.path.realpath(fd) for fd in Path("/proc/self/fd").iterdir())
        return {link for link in links if link.endswith(" (deleted)")}

    seen, others = set(), unlinked_files()
    with Library(tmp_path / name / "library.db", create=True) as library:
        for video in ("private.mp4", "stays.mp4"):
            stock(library, videos / video, [0.5] * 40)
        with library.reading() as db:
            db.execute("PRAGMA cache_size = 1")  # so that a small library needs the files too
            db.set_progress_handler(lambda: seen.update(unlinked_files()), 50)
        forget(library, [videos / "private.mp4"])
    folders = {Path(link).parent for link in seen - others}
    assert folders == ({tmp_path / name} if name.isascii() else set())


def test_the_log_goes_too(library, videos):
    stock(library, videos / "a.mp4")
    write_log("worker", "cannot read a.mp4")
    assert log_path().exists()
    forget(library, [videos])
    assert not log_path().exists()


def test_the_training_cache_goes_too(library, videos):
    stock(library, videos / "a.mp4")
    released = Path(os.environ["XDG_CACHE_HOME"], "vidfilter", "training", "joblib")
    for folder in (released, cache_folder()):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "output.pkl").write_bytes(b"descriptors")
    forget(library, [videos])
    assert contents(released) == contents(cache_folder()) == {}


@pytest.mark.parametrize("command", [quarantine.recover, quarantine.restore, forget])
def test_a_read_only_library_says_so(tmp_path, videos, monkeypatch, command):
    with Library(tmp_path / "old.db", create=True) as library:
        stock(library, videos / "a.mp4")
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write all
    with Library(tmp_path / "old.db") as library, pytest.raises(LibraryError, match="is read-only"):
        command(library, *([[videos]] if command is forget else []))
    assert not (tmp_path / "old.db-lock").exists()


def test_content_is_found_by_every_name_that_it_had(library, videos):
    old = stock(library, videos / "first.mp4")
    (videos / "first.mp4").rename(videos / "second.mp4")
    library.drop_paths([videos / "first.mp4"])
    library.record_file(videos / "second.mp4", Stamp.of(videos / "second.mp4"), old)
    new = stock(library, videos / "second.mp4")
    shutil.rmtree(videos)
    forget(library, [videos / "second.mp4"])
    assert lingering(library, old, "first.mp4") + lingering(library, new, "second.mp4") == []


def test_a_file_renamed_since_the_scan(library, videos):
    sha256 = stock(library, videos / "old.mp4")
    (videos / "old.mp4").rename(videos / "new.mp4")
    assert forget(library, [videos / "new.mp4"]).paths == 1
    assert lingering(library, sha256, "old.mp4", "new.mp4") == []


def test_content_that_another_path_holds_stays(library, videos):
    for name in ("twin.mp4", "private.mp4"):
        sha256 = stock(library, videos / name, content=b"same")
    report = forget(library, [videos / "private.mp4"])
    assert report.kept == {str(videos / "private.mp4"): str(videos / "twin.mp4")}
    assert b"private.mp4" not in raw(library)
    assert by_path(library, "label") == {videos / "twin.mp4": "flagged"}
    forget(library, [videos / "twin.mp4"])
    assert lingering(library, sha256, "twin.mp4") == []


def test_an_unknown_path_changes_nothing(library, videos):
    stock(library, videos / "a.mp4")
    with pytest.raises(VidfilterError, match=r"no results for .*typo"):
        forget(library, [videos / "a.mp4", videos / "typo"])
    assert list(by_path(library, "label")) == [videos / "a.mp4"]


def test_a_forget_that_is_stopped_can_be_repeated(library, videos):
    paths = [videos / f"{number}.mp4" for number in range(120)]
    hashes = [stock(library, path) for path in paths]

    def stop_near_the_end(fraction):
        if fraction and fraction > 0.8:
            raise Cancelled("cancelled")

    with pytest.raises(Cancelled), watched_by(stop_near_the_end):
        forget(library, paths)
    assert len(by_path(library, "label")) == 120
    assert forget(library, paths).paths == 120
    assert lingering(library, hashes[0]) + lingering(library, hashes[-1]) == []


def test_a_failed_rewrite_says_that_bytes_may_linger(library, videos, monkeypatch):
    def refuse():
        raise LibraryError("the disk is full")

    stock(library, videos / "a.mp4")
    monkeypatch.setattr(library, "compact", refuse)
    with pytest.raises(LibraryError, match=r"erased, but their bytes may linger.*disk is full"):
        forget(library, [videos])


@pytest.mark.parametrize("named", ["videos/a.mp4", "held"])
def test_a_quarantined_video_can_still_be_restored(library, videos, tmp_path, named):
    sha256 = stock(library, videos / "a.mp4", content=b"video")
    quarantine.run(library, quarantine.plan(library, tmp_path / "held"))
    report = forget(library, [tmp_path / named])
    assert (report.paths, report.in_quarantine) == (1, [tmp_path / "held" / "a.mp4"])
    assert thumbnail(sha256) not in raw(library)
    quarantine.restore(library)
    assert (contents(videos), by_path(library, "label")) == ({"a.mp4": b"video"}, {})


def test_a_deleted_quarantine_is_forgotten_whole(library, videos, held):
    sha256 = stock(library, videos / "private.mp4")
    quarantine.run(library, quarantine.plan(library, held))
    shutil.rmtree(held)
    forget(library, [held])
    assert (lingering(library, sha256, "private.mp4"), library.journal()) == ([], [])


@pytest.mark.parametrize("fate", ["unplugged", "renamed"])
def test_a_quarantine_out_of_reach_is_not_taken_for_deleted(library, videos, tmp_path, fate):
    stock(library, videos / "a.mp4", content=b"video")
    quarantine.run(library, quarantine.plan(library, tmp_path / "disk" / "held"))
    (entry,) = library.journal()
    if fate == "unplugged":
        library.update_move(entry, entry._replace(mount=tmp_path / "disk"))
        videos.rmdir()
    new = (tmp_path / "disk").rename(tmp_path / "new")
    if fate == "unplugged":
        new = (new / "held").rename(new / "elsewhere")
    assert forget(library, [videos]).in_quarantine == [entry.quarantined]
    quarantine.restore(library, [new])
    assert contents(videos) == {"a.mp4": b"video"}


def test_the_history_goes_with_its_names_and_notes(library, videos):
    secret, other = (stock(library, videos / name) for name in ("private.mp4", "stays.mp4"))
    library.set_verdicts({secret: "safe", other: "safe"}, note="both")
    library.set_verdicts({secret: "explicit"}, by="Examiner", note="confidential")
    library.undo(note="second thoughts")
    words = ("private.mp4", "Examiner", "confidential", "second thoughts")
    assert len(lingering(library, secret, *words)) == 6
    forget(library, [videos / "private.mp4"])
    assert lingering(library, secret, *words) == []
    assert [(entry.sha256, entry.note) for entry in library.all_history()] == [(other, "both")]
    library.undo()
    assert by_path(library, "verdict") == {videos / "stays.mp4": None}


def test_the_history_of_content_that_stays_takes_the_other_path(library, videos):
    for name in ("private.mp4", "twin.mp4"):
        sha256 = stock(library, videos / name, content=b"same")
    library.set_verdicts({sha256: "safe"})
    forget(library, [videos / "private.mp4"])
    assert b"private.mp4" not in raw(library)
    assert [entry.path for entry in library.all_history()] == [str(videos / "twin.mp4")]


def test_items_go_unless_something_else_holds_them(library, videos):
    members = {f"member-{name}": (name.encode(), CLEAN) for name in ("only", "loose", "shared")}
    archive = stock_archive(library, videos / "private.zip", members)
    stock_archive(library, videos / "other.zip", {"same": (b"shared", CLEAN)})
    stock(library, videos / "loose.jpg", CLEAN, content=b"loose")
    library.set_verdicts({hash_of(b"only"): "safe", hash_of(b"shared"): "explicit"})
    done = vidfilter("forget", videos / "private.zip")
    for holder in ("other.zip", "loose.jpg"):
        assert f"1 item in {videos / 'private.zip'} stay: {videos / holder} holds" in done.stderr
    assert lingering(library, archive, "private.zip", "member-") == []
    assert lingering(library, hash_of(b"only")) == []
    assert "by hashes alone" not in done.stderr
    assert list(by_path(library, "decision").values()) == ["allow", "block"]


def test_a_file_that_is_an_item_elsewhere_stays_until_that_goes(library, videos):
    stock(library, videos / "private.jpg", content=b"x")
    stock_archive(library, videos / "a.zip", {"x": (b"x", CLEAN)})
    assert forget(library, [videos / "private.jpg"]).kept == {
        str(videos / "private.jpg"): str(videos / "a.zip")
    }
    assert b"private.jpg" not in raw(library)
    stock(library, videos / "again.jpg", content=b"x")
    report = forget(library, [videos])
    assert (report.kept, report.kept_items, lingering(library, hash_of(b"x"))) == ({}, {}, [])


def test_an_overwritten_archive_keeps_its_items_until_it_is_forgotten(library, videos):
    stock(library, videos / "x.jpg", content=b"x")
    stock_archive(library, videos / "a.zip", {"x": (b"x", CLEAN)})
    stock(library, videos / "a.zip", content=b"other")
    assert forget(library, [videos / "x.jpg"]).kept == {
        str(videos / "x.jpg"): str(videos / "a.zip")
    }
    forget(library, [videos / "a.zip"])
    assert lingering(library, hash_of(b"x")) == []


def test_an_archive_that_holds_itself(library, videos):
    stock_archive(library, videos / "a.zip", {"again": (b"zip", ())}, content=b"zip")
    forget(library, [videos])
    assert lingering(library, hash_of(b"zip"), "a.zip") == []


def test_a_renamed_folder_of_pictures(library, videos):
    sha256 = stock(library, videos / "old/a.jpg")
    (videos / "old").rename(videos / "new")
    forget(library, [videos / "new"])
    assert lingering(library, sha256, "a.jpg") == []


def test_skipped_files_and_scans(library, videos):
    paths = [videos / name for name in ("secret/disk.img", "secret2/a.txt", "secret2/lone.txt")]
    library.record_skipped([OtherFile(path, 1, next(iter(SKIP_REASONS))) for path in paths])
    for roots in (["secret/deep"], ["secret", "secret2"]):
        library.begin_scan([videos / root for root in roots], {}, "starter", STARTER.fingerprint)
    assert forget(library, [videos / "secret", paths[2]]).paths == 2
    assert [file.path for file in library.all_skipped()] == [str(paths[1])]
    assert [scan.roots for scan in library.all_scans()] == [[videos / "secret2"]]
    assert [word for word in (b"disk.img", b"lone.txt", b"deep") if word in raw(library)] == []
