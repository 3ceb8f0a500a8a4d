"""Export, quarantine, restore and forget."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt5.QtWidgets import QWidget

from vidfilter.fs.files import Problem
from vidfilter.operations.export import Kind, export_to_file
from vidfilter.text import counted
from vidfilter_gui.controllers.judging import Judging
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.widgets.dialogs import Dialogs, text_list
from vidfilter_gui.widgets.job_list import JobContext, JobList

if TYPE_CHECKING:
    from vidfilter.operations.forgetting import ForgetReport
    from vidfilter.operations.quarantine import Move, MoveReport

_CRITERIA = "the videos that you judged explicit, and the flagged ones that you did not judge safe"


class FileActions:
    def __init__(self, jobs: JobList, dialogs: Dialogs, review: Review, judging: Judging) -> None:
        self._judging = judging
        self._jobs, self._dialogs, self._review = jobs, dialogs, review

    def export(self, kind: Kind) -> None:
        def write(job: JobContext, target: Path) -> str:
            count = export_to_file(job.library, target, kind, checkpoint=job.checkpoint)
            return f"Exported {counted(count, 'record')} to {target}."

        self._dialogs.choose_save_path(
            f"Export the library's {kind}",
            "CSV (*.csv);;JSON Lines (*.jsonl)",
            kind,
            lambda target: self._jobs.run(
                f"Exporting {kind}", lambda job: write(job, target), self._jobs.status_message.emit
            ),
        )

    def quarantine(self) -> None:
        def plan(job: JobContext, folder: Path) -> "tuple[Path, list[Move], list[Problem]]":
            from vidfilter.operations import quarantine

            skipped: list[Problem] = []
            quarantine.recover(job.library)
            moves = quarantine.plan(
                job.library, folder, checkpoint=job.checkpoint, on_skip=skipped.append
            )
            return folder, moves, skipped

        self._dialogs.choose_folder(
            "Quarantine to which folder?",
            lambda folder: self._jobs.run(
                "Checking what to quarantine",
                lambda job: plan(job, folder),
                lambda planned: self._confirm_quarantine(*planned),
                writes=True,
            ),
        )

    def _confirm_quarantine(
        self, folder: Path, moves: "list[Move]", skipped: list[Problem]
    ) -> None:
        def run(job: JobContext) -> "MoveReport":
            from vidfilter.operations import quarantine

            return job.call(quarantine.run, moves)

        skipped_list: list[str | QWidget] = (
            [f"Left out, {len(skipped):,}:", text_list(_causes(skipped))] if skipped else []
        )
        if not moves:
            why = f"Quarantine moves {_CRITERIA}. None is left to move into {folder}."
            self._dialogs.inform("Nothing to quarantine", why, *skipped_list)
            return
        self._dialogs.confirm(
            f"Quarantine {counted(len(moves), 'video')}?",
            f"These are {_CRITERIA}:",
            text_list([str(move.source) for move in moves]),
            f"They move to {folder}.",
            "Nothing is overwritten or deleted, and Restore puts them back.",
            *skipped_list,
            accept="Quarantine",
            callback=lambda: self._jobs.run(
                "Quarantining", run, lambda report: self._report("Quarantined", report), writes=True
            ),
        )

    def restore(self) -> None:
        def plan(job: JobContext) -> "list[Move]":
            from vidfilter.operations import quarantine

            quarantine.recover(job.library)
            return quarantine.plan_restore(job.library)

        self._jobs.run("Checking what to restore", plan, self._confirm_restore, writes=True)

    def _confirm_restore(self, moves: "list[Move]") -> None:
        def run(job: JobContext) -> "MoveReport":
            from vidfilter.operations import quarantine

            return job.call(quarantine.restore)

        if not moves:
            self._dialogs.inform("Nothing to restore", "No video of this library is in quarantine.")
            return
        self._dialogs.confirm(
            f"Restore {counted(len(moves), 'video')}?",
            "They go back to these places. Nothing is overwritten.",
            text_list([str(move.target) for move in moves]),
            accept="Restore",
            callback=lambda: self._jobs.run(
                "Restoring", run, lambda report: self._report("Restored", report), writes=True
            ),
        )

    def _report(self, done: str, report: "MoveReport") -> None:
        summary = f"{done} {counted(len(report.moved), 'video')}"
        self._jobs.status_message.emit(f"{summary}.")
        if report.problems:
            failures = f"{counted(len(report.problems), 'video')} could not be moved:"
            self._dialogs.inform(summary, failures, text_list(_causes(report.problems)))

    def forget(self) -> None:
        rows = self._review.targets()
        # A row with no hash may be an unreadable folder, and all that is under it goes too.
        folders = tuple(row.path + os.sep for row in rows if not row.sha256)
        under = [path for path in self._review.catalog.rows if path.startswith(folders)]
        paths = list(map(Path, dict.fromkeys([*(row.path for row in rows), *under])))
        videos = counted(len(paths), "video")

        def run(job: JobContext) -> "ForgetReport":
            from vidfilter.operations.forgetting import forget

            return job.call(forget, paths)

        def done(report: "ForgetReport") -> None:
            self._judging.history.clear()  # some of it is about videos that have gone
            self._jobs.status_message.emit(f"Forgot {videos}.")
            kept = [f"{path.name}: identical to {copy}" for path, copy in report.kept.items()]
            kept += [f"{path.name}: its name, for Restore" for path in report.in_quarantine]
            if kept:
                self._dialogs.inform(
                    f"Forgot {videos}", "The library still needs these:", text_list(kept)
                )

        self._dialogs.confirm(
            f"Forget {videos}?",
            "Results, thumbnails and verdicts are erased from the library, which cannot be undone."
            " The files themselves are not touched.",
            text_list([str(path) for path in paths]),
            accept="Forget",
            callback=lambda: self._jobs.run("Forgetting", run, done, writes=True),
        )


def _causes(problems: list[Problem]) -> list[str]:
    return [f"{path.name}: {cause} ({path.parent})" for path, cause in problems]
