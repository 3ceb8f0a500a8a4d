"""Moving files into a folder and back, each under the journal, or to the trash."""

from vidfilter.operations.quarantine.held_files import held_among, move_held, trash
from vidfilter.operations.quarantine.move_back import banned, plan_restore, restore
from vidfilter.operations.quarantine.move_in import plan, run
from vidfilter.operations.quarantine.transfer import Move, MoveReport, recover

__all__ = [
    "Move",
    "MoveReport",
    "banned",
    "held_among",
    "move_held",
    "plan",
    "plan_restore",
    "recover",
    "restore",
    "run",
    "trash",
]
