"""Taking back the last verdict command."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from vidfilter.library.database import Library
from vidfilter.library.history import IN_FORCE, Change, record_command
from vidfilter.library.verdicts import take_back


class Undone(NamedTuple):
    """The command that was taken back. `overtaken` are its changes that no longer stood."""

    time: str
    by: str
    note: str | None
    changes: list[Change]
    overtaken: list[Change]


def undo(library: Library, *, by: str | None = None, note: str | None = None) -> Undone | None:
    """Take back the latest command that is no undo and was not undone, and record that.

    None if there is no such command. Verdicts from library version 1 came from none.
    """
    with library.writing() as db:
        row = db.execute(
            f"""SELECT id, time, person, note FROM verdict_commands AS commands
            WHERE time NOT NULL AND {IN_FORCE} ORDER BY id DESC LIMIT 1"""
        ).fetchone()
        if row is None:
            return None
        command, time, person, its_note = row
        undone = Undone(time, person, its_note, [], [])
        for change in _changes_of(library, command):
            (undone.changes if take_back(library, change) else undone.overtaken).append(change)
        reverse = [
            change._replace(verdict=change.previous, previous=change.verdict, replaced=())
            for change in undone.changes
        ]
        what = f"Undo of the command of {time}"
        record_command(library, reverse, by, f"{what}: {note}" if note else what, undoes=command)
    return undone


def _changes_of(library: Library, command: int) -> list[Change]:
    with library.reading() as db:
        rows = db.execute(
            """SELECT sha256, verdict, previous, path, time_s, coalesce(replaced, '[]')
            FROM history WHERE command = ? ORDER BY id""",
            (command,),
        )
        return [
            Change(
                sha256, verdict, previous, path and Path(os.fsdecode(path)), at, json.loads(rest)
            )
            for sha256, verdict, previous, path, at, rest in rows
        ]
