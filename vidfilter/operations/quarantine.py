"""Moving flagged videos into a folder, and back. Each move is in the journal before it starts."""

import os
import secrets
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs import moving
from vidfilter.fs.files import Problem, Stamp, absolute, hash_file
from vidfilter.fs.path_selection import PathSelection
from vidfilter.library import Library, journal
from vidfilter.library.journal import Entry
from vidfilter.library.lookup import Summary, summaries
from vidfilter.library.paths import unchanged_hash
from vidfilter.rules import effective_label

_MAX_NAME_BYTES = 255
_MAX_SUFFIX_BYTES = 16


class Move(NamedTuple):
    source: Path
    target: Path
    sha256: str


@dataclass
class MoveReport:
    """`problems` are the files that stayed where they were, each with its cause."""

    moved: list[Move] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class _Refused(VidfilterError):
    """A reason to leave one file where it is."""


def plan(
    library: Library,
    to: Path,
    *,
    checkpoint: Callable[[], None] = lambda: None,
    on_skip: Callable[[Problem], None] = lambda problem: None,
) -> list[Move]:
    """The moves that would quarantine what is flagged or judged explicit. Nothing is changed.

    `on_skip` hears of each such file that has gone or changed since the scan.
    """
    folder = absolute(to)
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not os.path.isdir(nearest):
        raise VidfilterError(f"cannot quarantine to {folder}: {nearest} is not a folder")
    taken = {entry.quarantined for entry in journal.entries(library)}
    handled = set(map(moving.real_name, taken))
    inside = Path(os.path.realpath(folder))
    sources = [(Path(s.path), s.sha256) for s in summaries(library) if s.sha256 and _is_wanted(s)]
    sources.sort(key=lambda source: not os.path.islink(source[0]))  # before they dangle
    names, moves = _Names(taken), []
    for source, sha256 in sources:
        checkpoint()
        real = moving.real_name(source)
        if real in handled or real.is_relative_to(inside):
            continue
        try:
            _verified(library, source, sha256, "the scan", checkpoint)
        except (_Refused, UnreadableError) as error:
            on_skip(Problem(source, str(error)))
        else:
            handled.add(real)
            moves.append(Move(source, names.claim(folder / source.name), sha256))
    return moves


def _is_wanted(summary: Summary) -> bool:
    return effective_label(summary.label, summary.verdict) == "flagged"


class _Names:
    """Hands out paths that neither the disk nor the journal holds."""

    def __init__(self, taken: set[Path]) -> None:
        self._taken = taken
        self._numbers: dict[Path, count[int]] = {}

    def claim(self, wanted: Path) -> Path:
        numbers = self._numbers.setdefault(wanted, count(2))
        suffix = wanted.suffix if len(os.fsencode(wanted.suffix)) <= _MAX_SUFFIX_BYTES else ""
        path = wanted
        while path in self._taken or os.path.lexists(path):
            stem, ending = wanted.name.removesuffix(suffix), f" ({next(numbers)}){suffix}"
            while len(os.fsencode(stem + ending)) > _MAX_NAME_BYTES:
                stem = stem[:-1]
            path = wanted.with_name(stem + ending)
        self._taken.add(path)
        return path


def _verified(
    library: Library, path: Path, sha256: str, since: str, checkpoint: Callable[[], None]
) -> Stamp:
    """The stamp of a file that still holds this content."""
    if not os.path.lexists(path):
        raise _Refused("it is no longer there")
    stamp = Stamp.of(path)
    if (unchanged_hash(library, path, stamp) or hash_file(path, checkpoint)) != sha256:
        raise _Refused(f"it has changed since {since}")
    return stamp


def run(
    library: Library,
    moves: Sequence[Move],
    *,
    checkpoint: Callable[[], None] = lambda: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
    on_move: Callable[[Move], None] = lambda move: None,
) -> MoveReport:
    """Carry out a plan. Each file's content, label and verdict are checked again as it moves."""

    def quarantine(move: Move) -> Move:
        def confirm() -> None:
            now = list(summaries(library, [move.source]))
            if not any(s.sha256 == move.sha256 and _is_wanted(s) for s in now):
                raise _Refused("its label or verdict has changed")

        confirm()
        stamp = _verified(library, move.source, move.sha256, "the scan", checkpoint)
        move = move._replace(target=names.claim(move.target))
        entry = Entry(*move, mount=mounts[move.target.parent], partial=None)
        _travel(library, entry, move, stamp, confirm, checkpoint)
        return move

    with journal.move_lock(library):
        settle_interrupted(library)
        names = _Names({entry.quarantined for entry in journal.entries(library)})
        mounts = {folder: _prepared(folder) for folder in {move.target.parent for move in moves}}
        return _each(moves, quarantine, checkpoint, on_progress, on_move)


def _prepared(folder: Path) -> Path:
    try:
        moving.make_folder(folder, 0o700)
    except OSError as error:
        raise VidfilterError(f"cannot make the folder {folder}: {error.strerror}") from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise VidfilterError(f"cannot write to the folder {folder}")
    return moving.mount_point(folder)


def plan_restore(library: Library, paths: Iterable[Path] = ()) -> list[Move]:
    """The moves back, for all files or for those whose either path is at or under `paths`."""
    return [_way_back(entry) for entry in _chosen(library, paths)]


def _way_back(entry: Entry) -> Move:
    return Move(entry.quarantined, entry.original, entry.sha256)


def _chosen(library: Library, paths: Iterable[Path]) -> list[Entry]:
    entries, places = journal.entries(library), PathSelection(paths)
    if not places.given:
        return entries
    chosen = [e for e in entries if places.includes(e.original) | places.includes(e.quarantined)]
    if places.unmatched:
        raise VidfilterError(f"nothing in quarantine is at or came from {places.unmatched[0]}")
    return chosen


def restore(
    library: Library,
    paths: Iterable[Path] = (),
    *,
    checkpoint: Callable[[], None] = lambda: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
    on_move: Callable[[Move], None] = lambda move: None,
) -> MoveReport:
    """Put quarantined files back, the newest first; see `plan_restore`."""

    def bring_back(move: Move) -> Move:
        entry = chosen[move]
        if not os.path.lexists(move.source):
            if _settle(library, entry) == entry.original:  # someone has moved it back
                return move
            raise _Refused("it is no longer there; if it was deleted, `forget` clears its record")
        if os.path.lexists(move.target):
            raise _Refused(f"something is already at {move.target}")
        stamp = None
        if not move.source.is_symlink():  # a link may dangle while it is away
            stamp = _verified(library, move.source, move.sha256, "it was quarantined", checkpoint)
        moving.make_folder(move.target.parent)
        _travel(library, entry, move, stamp, lambda: None, checkpoint)
        return move

    with journal.move_lock(library):
        asked = {entry.quarantined for entry in _chosen(library, paths)}
        settle_interrupted(library)
        chosen = {_way_back(e): e for e in journal.entries(library) if e.quarantined in asked}
        return _each(list(chosen), bring_back, checkpoint, on_progress, on_move)


def _each(
    moves: Sequence[Move],
    carry_out: Callable[[Move], Move],
    checkpoint: Callable[[], None],
    on_progress: Callable[[float], None],
    on_move: Callable[[Move], None],
) -> MoveReport:
    report = MoveReport()
    for done, move in enumerate(moves, 1):
        checkpoint()
        try:
            report.moved.append(carry_out(move))
        except (_Refused, UnreadableError, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            report.problems.append(Problem(move.source, cause))
        else:
            on_move(report.moved[-1])
        on_progress(done / len(moves))
    return report


def _travel(
    library: Library,
    entry: Entry,
    move: Move,
    stamp: Stamp | None,
    confirm: Callable[[], None],
    checkpoint: Callable[[], None],
) -> None:
    """Move a file whose content was verified at `stamp`, in either direction."""

    def confirm_all() -> None:
        confirm()
        if stamp and Stamp.of(move.source) != stamp:
            raise _Refused("it changed while it was being moved")

    name = f".vidfilter-{secrets.token_hex(8)}.part"
    entry, partial = entry._replace(partial=name), move.target.with_name(name)
    journal.record_departure(library, entry)
    try:
        moving.move_file(
            move.source,
            move.target,
            partial,
            move.sha256,
            confirm=confirm_all,
            checkpoint=checkpoint,
        )
    except BaseException:
        with suppress(OSError):  # the next run settles it then
            _settle(library, entry)
        raise
    arrived = None
    with suppress(UnreadableError):
        now = Stamp.of(move.target)
        if stamp and (now.size, now.modified_ns) == (stamp.size, stamp.modified_ns):
            arrived = now
    journal.record_arrival(library, entry, move.target, arrived)


def recover(library: Library) -> None:
    """Tidy up after a quarantine or restore that was killed, so that a plan sees things right."""
    with journal.move_lock(library):
        settle_interrupted(library)


def settle_interrupted(library: Library) -> None:
    """As `recover`, for a caller that is already the sole mover."""
    for entry in journal.entries(library):
        if entry.partial:
            with suppress(OSError):  # it stays in the journal for the next time
                _settle(library, entry)


def _settle(library: Library, entry: Entry) -> Path | None:
    """Record where a file really is, and return that. Of two copies, the original is kept."""
    original, quarantined = entry.original, entry.quarantined
    if entry.partial:
        for partial in (original.with_name(entry.partial), quarantined.with_name(entry.partial)):
            if os.path.lexists(partial):
                partial.unlink()
        if moving.are_copies(original, quarantined):
            quarantined.unlink()
    if os.path.lexists(quarantined):
        name_was_taken = _holds(original, entry.sha256) and not _holds(quarantined, entry.sha256)
        place = original if name_was_taken and not quarantined.is_symlink() else quarantined
    elif moving.is_gone(quarantined, entry.mount) and (
        os.path.lexists(original) if entry.partial else _holds(original, entry.sha256)
    ):
        place = original
    else:
        return None
    journal.record_arrival(library, entry, place, None)
    return place


def _holds(path: Path, sha256: str) -> bool:
    try:
        return hash_file(path) == sha256
    except UnreadableError:
        return False
