"""Making moves under the journal, in either direction, and recovering from interrupted ones."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError
from vidfilter.fs.elsewhere import why_elsewhere
from vidfilter.fs.files import Problem, Stamp, cause_of, hash_file
from vidfilter.fs.folders import is_absent
from vidfilter.fs.moving import CHANGED, TEMP_PREFIX, FileMove, new_temp_name
from vidfilter.fs.volumes import is_mounted
from vidfilter.library import Library
from vidfilter.library.journal import JournalEntry

GONE = "it is no longer there"
NOT_HASHED = "the scan could not open it, so it has no hash to check; scan it again"


class Move(NamedTuple):
    source: Path
    target: Path
    sha256: str


@dataclass
class MoveReport:
    """`problems` are the files that stayed where they were, each with its cause."""

    moved: list[Move] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class Refused(UnreadableError):
    """A reason to leave one file where it is."""


def move_each(
    moves: Sequence[Move], make_move: Callable[[Move], Move], on_move: Callable[[Move], None]
) -> MoveReport:
    report = MoveReport()
    for done, move in enumerate(moves):
        checkpoint(done / len(moves))
        try:
            report.moved.append(make_move(move))
        except (UnreadableError, OSError) as error:
            report.problems.append(Problem(move.source, cause_of(error)))
        else:
            on_move(report.moved[-1])
    return report


def verified_stamp(library: Library, path: Path, sha256: str, since: str) -> Stamp:
    """The stamp of a file that still has this hash."""
    if is_absent(path):
        raise Refused(why_elsewhere(path) or GONE)
    stamp = Stamp.of(path)
    if (library.unchanged_hash(path, stamp) or hash_file(path, checkpoint)) != sha256:
        raise Refused(f"it has changed since {since}")
    return stamp


def has_content(path: Path, sha256: str) -> bool:
    return not is_absent(path) and path.is_file() and hash_file(path) == sha256


def transfer(
    library: Library,
    entry: JournalEntry,
    stamp: Stamp | None,
    *,
    back: bool,
    confirm: Callable[[], None] = lambda: None,
) -> None:
    """Move a file whose content was verified at `stamp` into the quarantine, or `back`."""

    def confirm_unchanged() -> None:
        confirm()
        if stamp and Stamp.of(move.source) != stamp:
            raise Refused(CHANGED)

    entry = entry._replace(temp_name=new_temp_name("restore" if back else "quarantine"))
    move = _file_move(entry)
    library.start_move(entry)
    try:
        move.run(entry.sha256, confirm_unchanged)
    except BaseException as error:
        with suppress(OSError, UnreadableError):  # the next command tries again
            # Ctrl-C can fall between a rename and the note of it.
            _recover(library, entry, failed=isinstance(error, Exception) and not move.arrived)
        raise
    new_stamp = None
    with suppress(UnreadableError):
        now = Stamp.of(move.target)
        if stamp and (now.size, now.modified_ns) == (stamp.size, stamp.modified_ns):
            new_stamp = now
    library.end_move(entry, move.target, new_stamp)


def _file_move(entry: JournalEntry) -> FileMove:
    """The move that an entry is in the middle of. Its temporary name tells the direction."""
    assert entry.temp_name
    if entry.temp_name.startswith(f"{TEMP_PREFIX}quarantine"):
        return FileMove(entry.original, entry.quarantined, entry.temp_name)
    return FileMove(entry.quarantined, entry.original, entry.temp_name)


@contextmanager
def locked_and_recovered(library: Library) -> Iterator[None]:
    """Take the library's move lock, and first clean up after any move that was killed."""
    with library.move_lock():
        for entry in library.journal():
            if entry.temp_name:
                with suppress(OSError, UnreadableError):  # the next command tries again
                    _recover(library, entry)
        yield


def recover(library: Library) -> None:
    """Clean up after a killed quarantine or restore, so that a plan sees where the files are."""
    with locked_and_recovered(library):
        pass


def _recover(library: Library, entry: JournalEntry, *, failed: bool = False) -> None:
    """Clean up after a move and record where the file is. `failed` says that it did not arrive."""
    if not all(map(is_mounted, filter(None, (entry.mount, entry.source_mount)))):
        return
    move = _file_move(entry)
    move.clean_up()
    if move.target == entry.original and move.source != entry.quarantined:
        renamed = entry._replace(quarantined=move.source)
        library.update_move(entry, renamed)
        entry = renamed

    def is_at(path: Path) -> bool:
        return os.path.islink(path) or has_content(path, entry.sha256)  # a moved link may dangle

    # While the file is still at the source, an equal one at the target may be someone else's.
    if not failed and is_at(move.target) and not is_at(move.source):
        library.end_move(entry, move.target)
    elif failed or not is_absent(move.source):
        library.end_move(entry, move.source)
    else:  # the entry stays, in case the file is found again
        library.update_move(entry, entry._replace(temp_name=None))
