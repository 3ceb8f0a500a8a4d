"""Two libraries move files at once, in every order in which each is interrupted once.

Threads stand for the processes, and one runs at a time. A killed one fails at every later step.
"""

import os
import shutil
import threading
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from library_fixtures import stock
from vidfilter.fs import moving, volumes
from vidfilter.fs.files import Stamp
from vidfilter.library import Library
from vidfilter.operations import quarantine


class Killed(BaseException):
    pass


class Process(threading.Thread):
    def __init__(self, path, job):
        super().__init__(daemon=True)
        self.path, self.job = path, job
        self.allowed, self.killed, self.finished, self.error = 0, False, False, None
        self.resumed, self.paused = threading.Semaphore(0), threading.Semaphore(0)
        self.start()

    def run(self):
        self.resumed.acquire()
        try:
            with Library(self.path) as library:
                self.job(library)
        except Killed:
            pass
        except BaseException as error:
            self.error = error
        self.finished = True
        self.paused.release()

    def step(self):
        if self.allowed == 0 and not self.killed:
            self.paused.release()
            self.resumed.acquire()
        self.allowed -= 1
        if self.killed:
            raise Killed

    def advance(self, steps=-1):
        """Run for so many steps, or to the end. Return whether it has ended."""
        if not self.finished:
            self.allowed = steps
            self.resumed.release()
            assert self.paused.acquire(timeout=60)
        if self.error:
            raise self.error
        return self.finished


@pytest.fixture(autouse=True)
def steps(file_system, monkeypatch):
    """A step comes before each change to a folder, and before the journal's last write."""

    def stepping(function):
        def call(*arguments, **options):
            if isinstance(process := threading.current_thread(), Process):
                process.step()
            return function(*arguments, **options)

        return call

    names = [(os, "rename"), (os, "replace"), (os, "unlink"), (Path, "touch"), (os, "symlink")]
    names += [(Library, "end_move")]
    names += [(os, "link")] if file_system == "hard links" else []
    names += [(moving, "_renameat2")] if moving._renameat2 else []
    for owner, name in names:
        monkeypatch.setattr(owner, name, stepping(getattr(owner, name)))
    monkeypatch.setattr(Library, "writing_durably", Library.writing)
    monkeypatch.setattr(os, "fsync", lambda handle: None)
    monkeypatch.setattr(volumes, "_listed_mounts", set)


# Each library's file, with its content; and whether the second restores rather than quarantines.
CASES = {
    "one source": (("a/v", b"1"), ("a/v", b"1"), False),
    "one name": (("a/v", b"1"), ("b/v", b"2"), False),
    "one name and content": (("a/v", b"1"), ("b/v", b"1"), False),
    "one link": (("a/v", None), ("a/v", None), False),
    "restore of the same file": (("a/v", b"1"), ("a/v", b"1"), True),
    "restore of an equal file": (("a/v", b"1"), ("b/v", b"1"), True),
}


def snapshot(folder):
    paths = (path for path in folder.rglob("*") if not path.is_dir())
    return {p: os.fsencode(p.readlink()) if p.is_symlink() else p.read_bytes() for p in paths}


# Across file systems the fallbacks add no new step, but many more orders.
SYSTEMS = [
    *(("exclusive rename", disk, case) for disk in ("same disk", "other disk") for case in CASES),
    *(
        (fallback, "same disk", case)
        for fallback in ("hard links", "neither")
        for case in ("one name", "restore of the same file")
    ),
]


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize(("file_system", "held", "case"), SYSTEMS, indirect=["file_system", "held"])
def test_no_order_loses_a_file(tmp_path, videos, held, file_system, case, kill):
    *files, restores = CASES[case]
    real = tmp_path / "real"
    with (
        Library(tmp_path / "1.db", create=True) as first,
        Library(tmp_path / "2.db", create=True) as second,
    ):
        libraries = first, second
        hashes = [
            stock(library, real, content=content or b"linked")
            for library, (_, content) in zip(libraries, files, strict=True)
        ]

        def move_in(library):
            quarantine.run(library, quarantine.plan(library, held))

        def everything():
            return snapshot(videos) | snapshot(held)

        def play(first_steps, second_steps):
            for folder in (videos, held):
                shutil.rmtree(folder, ignore_errors=True)
            for library, (name, content), sha256 in zip(libraries, files, hashes, strict=True):
                with library.writing() as db:
                    db.execute("DELETE FROM moves")
                    db.execute("DELETE FROM files")
                if not (path := videos / name).exists():
                    path.parent.mkdir(parents=True)
                    path.write_bytes(content) if content else path.symlink_to(real)
                library.record_file(path, Stamp.of(path), sha256)
            before = everything()
            if restores:
                move_in(second)

            one = Process(first.path, move_in)
            two = Process(second.path, quarantine.restore if restores else move_in)
            order = [(two, second_steps), (one, first_steps), (two, -1), (one, -1)]
            if not restores:
                order = [(one, first_steps), (two, second_steps), (one, -1), (two, -1)]
            ended = {}
            for process, allowed in order:
                if kill and process is order[0][0] and allowed < 0:
                    process.killed = True
                    process.advance()
                    process = Process(process.path, quarantine.recover)
                ended.setdefault(process, process.advance(allowed))
                assert Counter(everything().values()) >= Counter(before.values())

            # A kill while a name was reserved leaves an empty file, which nobody can prove theirs.
            for path, content in everything().items():
                assert not path.name.startswith(".")
                if kill and file_system == "neither" and not content:
                    path.unlink()
            if Counter(everything().values()) != Counter(before.values()):
                # The killed one's file was moved on, so it could not prove its own copy spare.
                assert kill and case == "restore of the same file"
                return ended[one], ended[two]
            for library in (first, second, first):
                quarantine.restore(library)
            assert everything() == before
            assert first.journal() == second.journal() == []
            return ended[one], ended[two]

        for first_steps in count():
            first_always_ended = True
            for second_steps in count():
                first_ended, second_ended = play(first_steps, second_steps)
                first_always_ended &= first_ended
                if second_ended:
                    break
            if first_always_ended:
                break
        assert first_steps >= 2
