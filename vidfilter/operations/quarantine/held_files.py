"""Moving files that a person has picked: which of them may go, and the trash."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from vidfilter.fs.files import Problem
from vidfilter.fs.folders import real_name
from vidfilter.library import Library
from vidfilter.operations.quarantine.move_in import movable, require_decision
from vidfilter.operations.quarantine.transfer import (
    Move,
    MoveReport,
    locked_and_recovered,
    move_each,
    verified_stamp,
)
from vidfilter.results import VideoResult
from vidfilter.rules import Decision

HELD: tuple[Decision, ...] = ("block", "review")


def held_among(library: Library, paths: Iterable[Path]) -> tuple[list[VideoResult], list[Problem]]:
    """The files that quarantine or the trash may take, and why each other one is spared."""
    files, spared = [], []
    with locked_and_recovered(library):
        quarantined = {real_name(entry.quarantined) for entry in library.journal()}
        for file in list(library.records(paths, brief=True)):
            if file.decision not in HELD:
                spared.append(Problem(file.path, "it is neither suspected nor confirmed explicit"))
            elif real_name(file.path) in quarantined:
                spared.append(Problem(file.path, "it is in quarantine"))
            else:
                files.append(file)
        return movable(library, files, spared.append), spared


def trash(
    library: Library, files: Sequence[VideoResult], to_trash: Callable[[Path], None]
) -> MoveReport:
    """Hand what `held_among` gave to the desktop's trash. Verdicts and thumbnails stay."""

    def move(one: Move) -> Move:
        verified_stamp(library, one.source, one.sha256, "the scan")
        require_decision(library, one.source, one.sha256, HELD)
        to_trash(one.source)
        library.drop_paths([one.source])
        return one

    with locked_and_recovered(library):
        moves = [Move(file.path, Path(), file.sha256 or "") for file in files]
        return move_each(moves, move, lambda one: None)
