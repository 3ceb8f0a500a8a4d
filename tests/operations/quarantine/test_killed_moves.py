"""A real SIGKILL before each step that changes a disk or the journal."""

import signal
import subprocess
import sys
from itertools import count

import pytest

from library_fixtures import by_path, contents, stock
from vidfilter.operations import quarantine

_VICTIM = """
import os, signal, sys
from vidfilter.checkpoint import watched_by
from vidfilter.fs import moving
from vidfilter.operations import quarantine
from vidfilter.library import Library

action, folder, steps = sys.argv[1], sys.argv[2], int(sys.argv[3])

def step(fraction=None):
    global steps
    steps -= 1
    if steps < 0:
        os.kill(os.getpid(), signal.SIGKILL)

def counting(function):
    return lambda *arguments, **options: step() or function(*arguments, **options)

for name in ("link", "unlink", "rename", "fsync", "utime"):
    setattr(os, name, counting(getattr(os, name)))
moving._rename_exclusive = counting(moving._rename_exclusive)
Library.writing = counting(Library.writing)
with Library() as library:
    if action == "quarantine":
        moves = quarantine.plan(library, folder)
        with watched_by(step):
            quarantine.run(library, moves)
    else:
        with watched_by(step):
            quarantine.restore(library)
"""


@pytest.mark.parametrize("action", ["quarantine", "restore"])
def test_no_kill_loses_a_video(library, videos, held, action):
    stock(library, videos / "a.mp4", content=b"video" * 300_000)
    before, labels = contents(videos), by_path(library, "label")
    states = set()
    for steps in count():
        for quarantine_again in (False, True):
            if action == "restore":
                quarantine.run(library, quarantine.plan(library, held))
            command = [sys.executable, "-c", _VICTIM, action, str(held), str(steps)]
            status = subprocess.run(command, check=False).returncode
            assert status in (0, -signal.SIGKILL)
            whole = tuple(before["a.mp4"] in contents(f).values() for f in (videos, held))
            assert any(whole)
            states.add(whole)

            if quarantine_again:
                quarantine.recover(library)
                quarantine.run(library, quarantine.plan(library, held))
                assert (contents(videos), contents(held)) == ({}, before)
            assert not quarantine.restore(library).problems
            assert (contents(videos), contents(held)) == (before, {})
            assert (by_path(library, "label"), library.journal()) == (labels, [])
        if status == 0:
            break
    assert states >= {(True, False), (False, True)}
