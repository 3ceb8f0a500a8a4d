"""Who changed each verdict, when and why. Only `forget` ever removes an entry."""

import getpass
import json
import os
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

from vidfilter.library.database import Library, checked
from vidfilter.rules import Verdict
from vidfilter.text import timestamp

_ENTRIES = """SELECT time, person, path, sha256, time_s, verdict, previous, note
FROM history JOIN verdict_commands AS commands ON commands.id = command"""
IN_FORCE = """commands.undoes IS NULL
AND NOT EXISTS (SELECT 1 FROM verdict_commands WHERE undoes = commands.id)"""


class Entry(NamedTuple):
    """One change of a verdict: on a keyframe if it has a `time_s`.

    `path` is where the content was at the time; for an item, the file that held it. Verdicts from
    library version 1 have no `time` or `by`, and a `note` that says so.
    """

    time: str | None
    by: str | None
    path: str | None
    sha256: str
    time_s: float | None
    verdict: Verdict | None
    previous: Verdict | None
    note: str | None


class Change(NamedTuple):
    """What a command adds to the history. Without a `path`, any that holds the content is taken."""

    sha256: str
    verdict: Verdict | None
    previous: Verdict | None
    path: Path | None = None
    time_s: float | None = None
    replaced: Sequence[tuple[float, Verdict]] = ()  # the keyframe verdicts that it removed


def history_of(library: Library, sha256: str) -> list[Entry]:
    """The oldest first."""
    return list(_entries(library, "WHERE sha256 = ? ORDER BY history.id", sha256))


def all_history(library: Library) -> Generator[Entry, None, None]:
    """The oldest first, one at a time."""
    return _entries(library, "ORDER BY history.id")


def entry_in_force(library: Library, sha256: str, time_s: float | None = None) -> Entry | None:
    """The entry behind the present verdict: the latest that is no undo and was not undone."""
    latest = f"WHERE sha256 = ? AND time_s IS ? AND {IN_FORCE} ORDER BY history.id DESC LIMIT 1"
    found = list(_entries(library, latest, sha256, time_s))
    return found[0] if found else None


def _entries(library: Library, clauses: str, *values: object) -> Generator[Entry, None, None]:
    with library.reading() as db:
        for time, by, path, sha256, time_s, *rest in db.execute(f"{_ENTRIES} {clauses}", values):
            for text in (time, by, sha256, *rest):
                checked(text, str | None)
            path = None if path is None else os.fsdecode(path)
            yield Entry(time, by, path, sha256, checked(time_s, float | None), *rest)


def record_command(
    library: Library,
    changes: Sequence[Change],
    by: str | None,
    note: str | None,
    *,
    undoes: int | None = None,
) -> None:
    """Append a command's changes. One that repeats a verdict needs a new note or name to count."""
    by, note = _storable(by), _storable(note)
    with library.writing() as db:
        if undoes is None:
            changes = [change for change in changes if _is_news(library, change, by, note)]
            if not changes:
                return
        (command,) = db.execute(
            "INSERT INTO verdict_commands VALUES (NULL, ?, ?, ?, ?) RETURNING id",
            (timestamp(), by or _storable(_login_name()), note, undoes),
        ).fetchone()
        db.executemany(
            """INSERT INTO history VALUES (NULL, :command, coalesce(
                :path,
                (SELECT path FROM places WHERE sha256 = :sha256 ORDER BY item NOT NULL, path),
                (SELECT first_path FROM readings WHERE sha256 = :sha256)
            ), :sha256, :time_s, :verdict, :previous, :replaced)""",
            (
                change._asdict()
                | {
                    "command": command,
                    "path": change.path and os.fsencode(change.path),
                    "replaced": json.dumps(change.replaced) if change.replaced else None,
                }
                for change in changes
            ),
        )


def _is_news(library: Library, change: Change, by: str | None, note: str | None) -> bool:
    if change.verdict != change.previous:
        return True
    if change.verdict is None:
        return False
    if change.time_s is not None and list(change.replaced) != [(change.time_s, change.verdict)]:
        return True  # the span's verdicts were merged or moved, which an undo must know
    last = entry_in_force(library, change.sha256, change.time_s)
    return by not in (None, last and last.by) or note not in (None, last and last.note)


def _storable(text: str | None) -> str | None:
    """SQLite refuses the surrogates that stand for bytes that are not UTF-8."""
    return (text or "").strip().encode(errors="backslashreplace").decode() or None


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (ImportError, KeyError, OSError):  # as for a container's user, who may have no name
        return "unknown"
