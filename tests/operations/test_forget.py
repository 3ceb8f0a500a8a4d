import os
import shutil
import sys
from pathlib import Path

import pytest

from cli_runner import vidfilter
from library_fixtures import by_path, contents, signatures, stock, thumbnail
from vidfilter.errors import Cancelled, LibraryError, VidfilterError
from vidfilter.fs.files import Stamp
from vidfilter.fs.log import log_path, write_log
from vidfilter.library import Library, journal, lookup
from vidfilter.library.recording import drop_paths, record_file
from vidfilter.library.verdicts import set_keyframe_verdict, set_verdicts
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
    record_file(library, videos / "secret" / "unreadable.mp4", None, None, "no")
    set_verdicts(library, {sha256: "explicit", other: "safe"})
    keyframe = lookup.result_for(library, videos / "secret" / "private.mp4").keyframes[0]
    set_keyframe_verdict(library, sha256, keyframe, "safe")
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
    drop_paths(library, [videos / "first.mp4"])
    record_file(library, videos / "second.mp4", Stamp.of(videos / "second.mp4"), old)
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
    assert report.kept == {videos / "private.mp4": videos / "twin.mp4"}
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
        if fraction > 0.8:
            raise Cancelled("cancelled")

    with pytest.raises(Cancelled):
        forget(library, paths, on_progress=stop_near_the_end)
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
    assert (lingering(library, sha256, "private.mp4"), journal.entries(library)) == ([], [])


@pytest.mark.parametrize("fate", ["unplugged", "renamed"])
def test_a_quarantine_out_of_reach_is_not_taken_for_deleted(library, videos, tmp_path, fate):
    stock(library, videos / "a.mp4", content=b"video")
    quarantine.run(library, quarantine.plan(library, tmp_path / "disk" / "held"))
    (entry,) = journal.entries(library)
    if fate == "unplugged":
        journal.update(library, entry, entry._replace(mount=tmp_path / "disk"))
        videos.rmdir()
    new = (tmp_path / "disk").rename(tmp_path / "new")
    if fate == "unplugged":
        new = (new / "held").rename(new / "elsewhere")
    assert forget(library, [videos]).in_quarantine == [entry.quarantined]
    quarantine.restore(library, [new])
    assert contents(videos) == {"a.mp4": b"video"}
