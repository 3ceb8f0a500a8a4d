import csv
import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest

from cli_runner import vidfilter
from library_fixtures import CLEAN, REVIEW, contents, stock
from vidfilter.checkpoint import watched_by
from vidfilter.errors import Cancelled, VidfilterError
from vidfilter.fs import moving
from vidfilter.fs.files import Stamp, hash_file
from vidfilter.operations import quarantine
from vidfilter.operations.collecting import collect, tree_path

MANIFESTS = ["manifest.csv", "manifest.sha256"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def rows(manifest):
    return list(csv.DictReader(manifest.read_text(encoding="utf-8").splitlines()))


def state(folder):
    return {path: (Stamp.of(path), path.stat().st_nlink) for path in folder.rglob("*.mp4")}


@pytest.mark.parametrize("link", [False, True])
def test_files_keep_their_tree_and_the_sources_are_untouched(library, videos, held, link):
    blocked = [videos / "one" / "a.mp4", videos / "two" / "a.mp4"]
    hashes = [stock(library, path) for path in blocked]
    stock(library, videos / "review.mp4", REVIEW)
    library.set_verdicts({stock(library, videos / "safe.mp4"): "safe"})
    before = state(videos)

    done = collect(library, held, ["block"], link=link)
    names = [str(tree_path(path)) for path in blocked]
    assert sorted(contents(held)) == sorted(names + MANIFESTS)
    assert [hash_file(held / name) for name in names] == hashes
    assert [(held / name).is_symlink() for name in names] == [link, link]
    listed = [(row["file"], row["sha256"], row["path"]) for row in rows(done.manifest)]
    assert listed == list(zip(names, hashes, map(str, blocked), strict=True))
    assert state(videos) == before
    assert (held / names[0]).stat().st_mtime_ns == blocked[0].stat().st_mtime_ns
    assert held.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("path", "relative"),
    [
        (r"C:\a\b.mp4", r"C\a\b.mp4"),
        (r"\\?\D:\b.mp4", r"D\b.mp4"),
        (r"\\host\share\b.mp4", r"UNC\host\share\b.mp4"),
    ],
)
def test_each_drive_has_a_folder(path, relative):
    assert str(tree_path(PureWindowsPath(path))) == relative


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
def test_sha256sum_checks_the_manifest(library, videos, out):
    names = ["plain.mp4", os.fsdecode(b"\xff\n\\.mp4"), '=é,".mp4', "é" * 125 + ".mp4"]
    for name in names:
        stock(library, videos / name)
    assert len(rows(collect(library, out, ["block"]).manifest)) == len(names)
    check = ["sha256sum", "--strict", "-c", "manifest.sha256"]
    assert subprocess.check_output(check, cwd=out).count(b": OK") == len(names)


def test_running_again_adds_only_what_is_new(library, videos, out, file_system):
    stock(library, videos / "a.mp4")
    collect(library, out, ["block"])
    first = contents(out)
    assert [file.is_new for file in collect(library, out, ["block"]).files] == [False]
    assert contents(out) == first

    stock(library, videos / "a.mp4", content=b"other bytes")
    for _ in range(2):
        done = collect(library, out, ["block"])
        assert done.manifest == out / "manifest (2).csv"
        assert done.files[0].target == out / tree_path(videos / "a (2).mp4")
    assert contents(out).items() > first.items()
    assert len(contents(out)) == 6


def test_files_that_changed_or_went_are_named(library, videos, out):
    for name in ("changed", "gone", "kept"):
        stock(library, videos / f"{name}.mp4", REVIEW)
    library.record_file(videos / "locked.mp4", None, None, "cannot be read")
    (videos / "changed.mp4").write_bytes(b"new")
    (videos / "gone.mp4").unlink()

    dry = vidfilter("collect", "--to", out, "--decision", "review", "--dry-run")
    assert not out.exists()
    done = vidfilter("collect", "--to", out, "--decision", "Review")
    kept = out / tree_path(videos / "kept.mp4")
    for run in (dry, done):
        assert (run.returncode, run.stdout) == (3, f"{videos / 'kept.mp4'} -> {kept}\n")
        assert "changed.mp4: it has changed since the scan" in run.stderr
        assert "gone.mp4: it is no longer there" in run.stderr
        assert "locked.mp4: the scan could not open it" in run.stderr
    assert list(kept.parent.iterdir()) == [kept]
    assert [bool(row["problem"]) for row in rows(out / "manifest.csv")] == [True, True, False, True]


@pytest.mark.parametrize("link", [False, True])
def test_the_hash_is_of_what_was_written(library, videos, out, link):
    stock(library, videos / "a.mp4")
    sha256 = hash_file(videos / "a.mp4")
    (videos / "a.mp4").write_bytes(b"changed, and the stamp does not show it")
    library.record_file(videos / "a.mp4", Stamp.of(videos / "a.mp4"), sha256)
    done = collect(library, out, ["block"], link=link)
    assert (done.files, len(done.problems), sorted(contents(out))) == ([], 1, MANIFESTS)


def test_a_full_disk_or_a_stop_leaves_no_half_file(library, videos, out, monkeypatch):
    stock(library, videos / "a.mp4", content=b"video" * 500_000)

    def stop_while_copying(fraction=None):
        if any(out.glob("*.part")):
            raise Cancelled

    with pytest.raises(Cancelled), watched_by(stop_while_copying):
        collect(library, out, ["block"])
    assert contents(out) == {}

    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(moving, "hash_file", full)
    assert collect(library, out, ["block"]).problems[0].message == "No space left on device"
    assert sorted(contents(out)) == MANIFESTS


def test_a_killed_copy_is_cleared_away(library, videos, out):
    stock(library, videos / "a.mp4", content=b"video" * 500_000)
    victim = """import os, pathlib, sys
from vidfilter.checkpoint import watched_by
from vidfilter.library import Library
from vidfilter.operations.collecting import collect
out = pathlib.Path(sys.argv[1])
with watched_by(lambda *_: any(out.glob("*.part")) and os._exit(9)):
    collect(Library(), out, ["block"])"""
    assert subprocess.run([sys.executable, "-c", victim, out], check=False).returncode == 9
    assert [Path(name).suffix for name in contents(out)] == [".part"]
    collect(library, out, ["block"])
    assert sorted(contents(out)) == sorted([*MANIFESTS, str(tree_path(videos / "a.mp4"))])


@pytest.mark.parametrize("target", ["/", "videos", "videos/new", "alias/new", "videos/in/a.mp4"])
def test_nothing_is_written_among_the_sources(library, videos, tmp_path, target):
    stock(library, videos / "in" / "a.mp4")
    library.begin_scan([videos], {}, "starter", "")
    (tmp_path / "alias").symlink_to(videos)
    with pytest.raises(VidfilterError, match=r"what was scanned|not a folder"):
        collect(library, tmp_path / target, ["block"], dry_run=target == "/")
    assert sorted(videos.rglob("*")) == [videos / "in", videos / "in" / "a.mp4"]


def test_another_disk_under_a_scanned_folder_may_be_used(library, videos, other_disk):
    stock(library, videos / "a.mp4")
    library.begin_scan([Path("/")], {}, "starter", "")
    assert len(collect(library, other_disk, ["block"]).files) == 1


def test_without_recorded_scans_each_files_folder_is_protected(library, videos):
    stock(library, videos / "a.mp4", CLEAN)
    with pytest.raises(VidfilterError, match="what was scanned"):
        collect(library, videos / "new", ["allow"])


def test_a_link_in_the_folder_is_not_followed_out_of_it(library, videos, out, tmp_path):
    stock(library, videos / "a.mp4")
    for folder in (out, tmp_path / "elsewhere"):
        folder.mkdir()
    (out / tree_path(videos).parts[0]).symlink_to(tmp_path / "elsewhere")
    assert "leads out" in collect(library, out, ["block"]).problems[0].message
    assert not any((tmp_path / "elsewhere").iterdir())


def test_a_quarantined_file_keeps_its_first_place_and_a_link_gives_its_content(
    library, videos, out, tmp_path
):
    stock(library, videos / "deep" / "a.mp4")
    quarantine.run(library, quarantine.plan(library, tmp_path / "held"))
    (tmp_path / "real.bin").write_bytes(b"behind a link")
    (videos / "b.mp4").symlink_to(tmp_path / "real.bin")
    stock(library, videos / "b.mp4")
    first, second = collect(library, out, ["block"]).files
    assert first[:2] == (tmp_path / "held" / "a.mp4", out / tree_path(videos / "deep" / "a.mp4"))
    assert not second.target.is_symlink()
    assert second.target.read_bytes() == b"behind a link"


@pytest.mark.parametrize("link", [[], ["--link"]])
def test_a_second_run_removes_what_is_now_blocked(library, videos, out, run, link):
    for name in ("banned.mp4", "fine.mp4"):
        stock(library, videos / name, CLEAN)
    run("collect --decision allow --to", out, *link)
    run("verdict explicit banned.mp4")
    collected = out / tree_path(videos)
    assert "Would remove" in run("collect --decision allow --dry-run --to", out, *link)
    assert len(contents(collected)) == 2
    said = run("collect --decision allow --to", out, *link)
    assert "banned.mp4, since its decision has changed" in said
    assert (list(contents(collected)), len(contents(videos))) == (["fine.mp4"], 2)
    assert "Removed" not in run("collect --decision allow --to", out, *link)


def test_a_link_goes_when_its_source_is_replaced_by_something_blocked(library, videos, out, run):
    stock(library, videos / "a.mp4", CLEAN)
    run("collect --decision allow --link --to", out)
    stock(library, videos / "a.mp4", content=b"other")
    run("collect --decision allow --link --to", out)
    assert sorted(contents(out)) == MANIFESTS


def test_a_second_run_keeps_and_names_the_last_copy_of_a_blocked_file(library, videos, out, run):
    stock(library, videos / "a.mp4", CLEAN)
    run("collect --decision allow --to", out)
    run("verdict explicit a.mp4")
    (videos / "a.mp4").unlink()
    said = run("collect --decision allow --to", out, status=3)
    assert "a.mp4: its decision is now block, but no other copy" in said
    assert (out / tree_path(videos / "a.mp4")).exists()


def test_runs_for_different_decisions_may_share_a_folder(library, videos, out, run):
    stock(library, videos / "a.mp4")
    stock(library, videos / "b.mp4", REVIEW)
    for decision in ("block", "review"):
        run(f"collect --decision {decision} --to", out)
    assert len(contents(out / tree_path(videos))) == 2
