"""Quarantine, restore and forget."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt5.QtWidgets import QWidget

from vidfilter.fs.files import Problem
from vidfilter.rules import Decision
from vidfilter.text import counted
from vidfilter_gui.controllers.judging import Judging
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.row import URGENCY
from vidfilter_gui.widgets.dialogs import Dialogs, text_list
from vidfilter_gui.widgets.job_list import JobContext, JobList

if TYPE_CHECKING:
    from vidfilter.operations.forgetting import ForgetReport
    from vidfilter.operations.quarantine import Move, MoveReport

_CRITERIA = {
    "block": "the blocked files",
    "review": "the files that are blocked or due for review",
}


class FileActions:
    def __init__(self, jobs: JobList, dialogs: Dialogs, review: Review, judging: Judging) -> None:
        self._judging = judging
        self._jobs, self._dialogs, self._review = jobs, dialogs, review

    def quarantine(self) -> None:
        self._dialogs.choose_folder(
            "Quarantine to which folder?", lambda folder: self._plan(folder, ("block",))
        )

    def _plan(self, folder: Path, decisions: tuple[Decision, ...]) -> None:
        def plan(job: JobContext) -> "tuple[list[Move], list[Problem], str | None]":
            from vidfilter.operations import quarantine
            from vidfilter.scan.library_rule import rule_note

            skipped: list[Problem] = []
            quarantine.recover(job.library)
            moves = quarantine.plan(
                job.library, folder, decisions=decisions, on_skip=skipped.append
            )
            return moves, skipped, rule_note(job.library, command=False)

        self._jobs.run(
            "Checking what to quarantine",
            plan,
            lambda planned: self._confirm_quarantine(folder, decisions, *planned),
            writes=True,
        )

    def _confirm_quarantine(
        self,
        folder: Path,
        decisions: tuple[Decision, ...],
        moves: "list[Move]",
        skipped: list[Problem],
        rule_note: str | None,
    ) -> None:
        def run(job: JobContext) -> "MoveReport":
            from vidfilter.operations import quarantine

            return quarantine.run(job.library, moves, decisions=decisions)

        skipped_list: list[str | QWidget] = (
            [f"Left out, {len(skipped):,}:", text_list(causes(skipped))] if skipped else []
        )
        criteria, others = _CRITERIA[decisions[-1]], {}
        undecided = self._review.catalog.columns["urgency"] == URGENCY["review"]
        if "review" not in decisions and undecided.any():
            others["Also those for &review…"] = partial(self._plan, folder, ("block", "review"))
        if not moves:
            why = f"Quarantine moves {criteria}. None is left to move into {folder}."
            self._dialogs.inform("Nothing to quarantine", why, *skipped_list, others=others)
            return
        self._dialogs.confirm(
            f"Quarantine {counted(len(moves), 'file')}?",
            f"These are {criteria}:",
            text_list([str(move.source) for move in moves]),
            *filter(None, [rule_note]),
            f"They move to {folder}.",
            "Nothing is overwritten or deleted, and Restore puts them back.",
            *skipped_list,
            accept="Quarantine",
            others=others,
            callback=lambda: self._jobs.run(
                "Quarantining", run, lambda report: self._report("Quarantined", report), writes=True
            ),
        )

    def restore(self) -> None:
        def plan(job: JobContext) -> "tuple[list[Move], list[Move]]":
            from vidfilter.operations import quarantine

            quarantine.recover(job.library)
            moves = quarantine.plan_restore(job.library)
            return moves, quarantine.banned(job.library, moves)

        self._jobs.run(
            "Checking what to restore",
            plan,
            lambda found: self._confirm_restore(*found),
            writes=True,
        )

    def _confirm_restore(self, moves: "list[Move]", banned: "list[Move]") -> None:
        def run(job: JobContext) -> "MoveReport":
            from vidfilter.operations import quarantine

            return quarantine.restore(job.library)

        if not moves:
            self._dialogs.inform("Nothing to restore", "No file of this library is in quarantine.")
            return
        bans = set(banned)
        self._dialogs.confirm(
            f"Restore {counted(len(moves), 'file')}?",
            "They go back to these places. Nothing is overwritten.",
            text_list([f"{move.target}{' (banned)' * (move in bans)}" for move in moves]),
            accept="Restore",
            callback=lambda: self._jobs.run(
                "Restoring", run, lambda report: self._report("Restored", report), writes=True
            ),
        )

    def _report(self, done: str, report: "MoveReport") -> None:
        summary = f"{done} {counted(len(report.moved), 'file')}"
        self._jobs.status_message.emit(f"{summary}.")
        if report.problems:
            failures = f"{counted(len(report.problems), 'file')} could not be moved:"
            self._dialogs.inform(summary, failures, text_list(causes(report.problems)))

    def forget(self) -> None:
        rows = self._review.targets()
        # A row with no hash may be an unreadable folder, and all that is under it goes too.
        folders = tuple(row.location + os.sep for row in rows if not row.sha256)
        under = [path for path in self._review.catalog.rows if path.startswith(folders)]
        paths = list(map(Path, dict.fromkeys([*(row.location for row in rows), *under])))
        files = counted(len(paths), "file")

        def run(job: JobContext) -> "ForgetReport":
            from vidfilter.operations.forgetting import forget

            return forget(job.library, paths)

        def done(report: "ForgetReport") -> None:
            self._judging.history.clear()  # some of it is about files that have gone
            self._jobs.status_message.emit(f"Forgot {files}.")
            kept = [f"{Path(path).name}: identical to {copy}" for path, copy in report.kept.items()]
            kept += [f"{path.name}: its name, for Restore" for path in report.in_quarantine]
            kept += [f"The ban on {sha256}, without name or picture" for sha256 in report.bans]
            if kept:
                self._dialogs.inform(
                    f"Forgot {files}", "The library still needs these:", text_list(kept)
                )

        self._dialogs.confirm(
            f"Forget {files}?",
            "Results, thumbnails and verdicts are erased from the library, which cannot be undone."
            " Bans stay, by their hashes alone. The files themselves are not touched.",
            text_list([str(path) for path in paths]),
            accept="Forget",
            callback=lambda: self._jobs.run("Forgetting", run, done, writes=True),
        )


def causes(problems: list[Problem]) -> list[str]:
    return [f"{path.name}: {cause} ({path.parent})" for path, cause in problems]
