"""Moving files into a folder, and back. Each move is in the journal before it starts."""

from vidfilter.operations.quarantine.move_back import banned, plan_restore, restore
from vidfilter.operations.quarantine.move_in import plan, run
from vidfilter.operations.quarantine.transfer import Move, MoveReport, recover

__all__ = ["Move", "MoveReport", "banned", "plan", "plan_restore", "recover", "restore", "run"]
