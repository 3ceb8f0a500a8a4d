"""Choosing the files to quarantine, and moving them."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.extensions import STORES, UNKNOWN_FORMAT, UNKNOWN_FORMATS, claimed_kind, is_disk
from vidfilter.fs.files import Problem, absolute, cause_of
from vidfilter.fs.folders import nearest_existing, real_name
from vidfilter.fs.moving import is_temp_name, numbered_names
from vidfilter.fs.private import create_private_folder
from vidfilter.fs.volumes import mount_point
from vidfilter.library import Library
from vidfilter.library.journal import JournalEntry
from vidfilter.media.source import OnDisk
from vidfilter.operations.quarantine.transfer import (
    GONE,
    NOT_HASHED,
    Move,
    MoveReport,
    Refused,
    locked_and_recovered,
    move_each,
    transfer,
    verified_stamp,
)
from vidfilter.results import VideoResult
from vidfilter.rules import Decision

_BLOCKED: tuple[Decision] = ("block",)


def plan(
    library: Library,
    to: Path,
    *,
    decisions: Collection[Decision] = _BLOCKED,
    among: Iterable[Path] | None = None,
    on_skip: Callable[[Problem], None] = lambda problem: None,
) -> list[Move]:
    """The moves that would quarantine the files with these decisions. Nothing is changed.

    `on_skip` is as for `movable`.
    """
    folder = absolute(to)
    if not os.path.isdir(nearest := nearest_existing(folder)):
        raise VidfilterError(f"cannot quarantine to {folder}: {nearest} is not a folder")
    handled = {real_name(entry.quarantined) for entry in library.journal()}
    real_folder = Path(os.path.realpath(folder))
    files = [
        file
        for file in library.records(among, brief=True)
        if file.decision in decisions
        if not ((real := real_name(file.path)) in handled or real.is_relative_to(real_folder))
    ]
    names = _FreeNames(library)
    return [
        Move(file.path, names.take(folder / file.path.name), file.sha256 or "")
        for file in movable(library, files, on_skip)
    ]


def movable(
    library: Library, files: Iterable[VideoResult], on_skip: Callable[[Problem], None]
) -> list[VideoResult]:
    """Those that quarantine or the trash may take, each once, in the order in which to move them.

    `on_skip` is called for each that has gone or changed since the scan, or that it could not open,
    and for each that belongs to another program.
    """
    found: dict[Path, VideoResult] = {}
    # Links go first, or they would dangle.
    for file in sorted(files, key=lambda file: not os.path.islink(file.path)):
        checkpoint()
        real = real_name(file.path)
        try:
            if is_temp_name(real.name):
                raise Refused("it has the hidden name of an unfinished move")
            if not file.sha256:
                raise Refused(NOT_HASHED)
            # Library version 1 stored no format.
            format = file.format or ("video" if file.own.scores else None)
            if not is_disk(format):  # which would take hours to hash
                verified_stamp(library, file.path, file.sha256, "the scan")
            _refuse_foreign(file.path, format, holds_items=bool(file.items))
        except (UnreadableError, OSError) as error:
            on_skip(Problem(file.path, cause_of(error)))
        else:
            found.setdefault(real, file)
    return list(found.values())


def require_decision(
    library: Library, path: Path, sha256: str | None, decisions: Collection[Decision]
) -> None:
    """For the moment before a move, since a verdict may have come after the plan."""
    files = list(library.records([path], brief=True))
    if not any(file.sha256 == sha256 and file.decision in decisions for file in files):
        raise Refused("its decision has changed")


def _refuse_foreign(path: Path, format: str | None, *, holds_items: bool) -> None:
    """Moving a database, a mailbox or a cache would break its program, and lose all else in it."""
    with OnDisk(path).open() as source:
        head = source.read_at(0, 4096)
    if format is None:  # it could not be read
        from vidfilter.media.formats import format_by_signature

        format = format_by_signature(head).name
    claim, is_unknown = claimed_kind(path.name, head), format in UNKNOWN_FORMATS
    # A dump of a disk may begin with any file.
    if is_disk(format) or (claim == "disk image" and (is_unknown or holds_items)):
        raise UnreadableError("it is a disk image, which is never moved; `collect` copies from it")
    is_unknown &= claim is None
    if format in STORES or is_unknown:
        what = UNKNOWN_FORMAT if is_unknown else format
        raise UnreadableError(f"it is a {what}, and belongs to another program")


class _FreeNames:
    """Gives out paths that are neither on the disk nor in the journal, each once."""

    def __init__(self, library: Library) -> None:
        self._taken = {entry.quarantined for entry in library.journal()}
        self._candidates: dict[Path, Iterator[Path]] = {}

    def take(self, wanted: Path) -> Path:
        candidates = self._candidates.setdefault(wanted, numbered_names(wanted))
        path = next(p for p in candidates if p not in self._taken and not os.path.lexists(p))
        self._taken.add(path)
        return path


def run(
    library: Library,
    moves: Sequence[Move],
    *,
    decisions: Collection[Decision] = _BLOCKED,
    on_move: Callable[[Move], None] = lambda move: None,
) -> MoveReport:
    """Carry out a plan. Each file's content and result are checked again as it moves.

    `decisions` are those that the plan was made with.
    """
    mount_of = cache(mount_point)

    def move_in(move: Move) -> Move:
        source, sha256 = move.source, move.sha256
        confirm = partial(require_decision, library, source, sha256, decisions)
        confirm()
        try:
            while True:
                stamp = verified_stamp(library, source, sha256, "the scan")
                target = names.take(move.target)
                mounts = mount_of(target.parent), mount_of(source.parent)
                entry = JournalEntry(source, target, sha256, *mounts)
                with suppress(FileExistsError):  # another process took the name first
                    transfer(library, entry, stamp, back=False, confirm=confirm)
                    return move._replace(target=target)
        except (FileNotFoundError, UnreadableError) as error:
            raise error if os.path.lexists(source) else Refused(GONE) from None

    with locked_and_recovered(library):
        names = _FreeNames(library)
        for folder in {move.target.parent for move in moves}:
            prepare_folder(folder)
        return move_each(moves, move_in, on_move)


def prepare_folder(folder: Path) -> None:
    """Make a private folder to receive files, unless it exists."""
    try:
        create_private_folder(folder)
    except OSError as error:
        raise VidfilterError(f"cannot make the folder {folder}: {error.strerror}") from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise VidfilterError(f"cannot write to the folder {folder}")
