"""Moving files that a person has picked: which may go, to quarantine or to the trash."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from vidfilter.fs.files import Problem
from vidfilter.fs.folders import real_name
from vidfilter.library import Library
from vidfilter.operations.quarantine.move_in import movable, plan, require_decision, run
from vidfilter.operations.quarantine.transfer import (
    Move,
    MoveReport,
    locked_and_recovered,
    move_each,
    verified_stamp,
)
from vidfilter.results import VideoResult
from vidfilter.rules import Decision

_HELD: tuple[Decision, ...] = ("block", "review")


def held_among(
    library: Library, seen: Mapping[Path, tuple[str, str]]
) -> tuple[list[VideoResult], list[Problem]]:
    """The files that quarantine or the trash may take, and why each other one is spared.

    With each path comes what the person saw there: any item's name, and its content.
    """
    files, spared = [], []
    with locked_and_recovered(library):
        quarantined = {real_name(entry.quarantined) for entry in library.journal()}
        for file in list(library.records(seen, brief=True)):
            if not library.part_still_at(file.path, *seen[file.path]):
                spared.append(Problem(file.path, "it has changed since it was shown"))
            elif file.decision not in _HELD:
                spared.append(Problem(file.path, "it is neither suspected nor confirmed explicit"))
            elif real_name(file.path) in quarantined:
                spared.append(Problem(file.path, "it is in quarantine"))
            else:
                files.append(file)
        return movable(library, files, spared.append), spared


def move_held(library: Library, files: Sequence[VideoResult], to: Path) -> MoveReport:
    """Quarantine what `held_among` gave, and nothing that has since taken its place."""
    agreed, skipped = {file.path: file.sha256 for file in files}, list[Problem]()
    moves = plan(library, to, decisions=_HELD, among=agreed, on_skip=skipped.append)
    report = run(
        library, [one for one in moves if one.sha256 == agreed[one.source]], decisions=_HELD
    )
    report.problems += skipped
    left = agreed.keys() - {one.source for one in report.moved} - dict(report.problems).keys()
    why = "it or its result has changed, or it lies in that folder already"
    report.problems += (Problem(path, why) for path in sorted(left))
    return report


def trash(
    library: Library, files: Sequence[VideoResult], to_trash: Callable[[Path], None]
) -> MoveReport:
    """Hand what `held_among` gave to the desktop's trash. Their records stay, for a report."""

    def move(one: Move) -> Move:
        verified_stamp(library, one.source, one.sha256, "the scan")
        require_decision(library, one.source, one.sha256, _HELD)
        to_trash(one.source)
        library.record_trashed(one.source)
        return one

    with locked_and_recovered(library):
        moves = [Move(file.path, Path(), file.sha256 or "") for file in files]
        return move_each(moves, move, lambda one: None)
