"""Export, quarantine, restore and forget."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt5.QtWidgets import QWidget

from vidfilter.fs.files import Problem
from vidfilter.operations.export import Kind, export_to_file
from vidfilter.text import counted
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.widgets.dialogs import Dialogs, listing
from vidfilter_gui.widgets.job_list import Jobs, Work

if TYPE_CHECKING:
    from vidfilter.operations.forgetting import ForgetReport
    from vidfilter.operations.quarantine import Move, MoveReport

_WHICH = "the videos that you judged explicit, and the flagged ones that you did not judge safe"


class Acting:
    def __init__(self, jobs: Jobs, dialogs: Dialogs, review: Review) -> None:
        self._jobs, self._dialogs, self._review = jobs, dialogs, review

    def export(self, kind: Kind) -> None:
        def write(work: Work, target: Path) -> str:
            count = export_to_file(work.library, target, kind, checkpoint=work.checkpoint)
            return f"Exported {counted(count, 'record')} to {target}."

        self._dialogs.choose_target(
            f"Export the library's {kind}",
            "CSV (*.csv);;JSON Lines (*.jsonl)",
            kind,
            lambda target: self._jobs.run(
                f"Exporting {kind}", lambda work: write(work, target), self._jobs.said.emit
            ),
        )

    def quarantine(self) -> None:
        def plan(work: Work, folder: Path) -> "tuple[Path, list[Move], list[Problem]]":
            from vidfilter.operations import quarantine

            skipped: list[Problem] = []
            quarantine.recover(work.library)
            moves = quarantine.plan(
                work.library, folder, checkpoint=work.checkpoint, on_skip=skipped.append
            )
            return folder, moves, skipped

        self._dialogs.choose_folder(
            "Quarantine to which folder?",
            lambda folder: self._jobs.run(
                "Checking what to quarantine",
                lambda work: plan(work, folder),
                lambda planned: self._confirm_quarantine(*planned),
                writes=True,
            ),
        )

    def _confirm_quarantine(
        self, folder: Path, moves: "list[Move]", skipped: list[Problem]
    ) -> None:
        def run(work: Work) -> "MoveReport":
            from vidfilter.operations import quarantine

            return quarantine.run(
                work.library, moves, checkpoint=work.checkpoint, on_progress=work.progress
            )

        left: list[str | QWidget] = (
            [f"Left out, {len(skipped):,}:", listing(_causes(skipped))] if skipped else []
        )
        if not moves:
            why = f"Quarantine moves {_WHICH}. None is left to move into {folder}."
            self._dialogs.tell("Nothing to quarantine", why, *left)
            return
        self._dialogs.ask(
            f"Quarantine {counted(len(moves), 'video')}?",
            f"These are {_WHICH}:",
            listing([str(move.source) for move in moves]),
            f"They move to {folder}.",
            "Nothing is overwritten or deleted, and Restore puts them back.",
            *left,
            agree="Quarantine",
            then=lambda: self._jobs.run(
                "Quarantining", run, lambda report: self._report("Quarantined", report), writes=True
            ),
        )

    def restore(self) -> None:
        def plan(work: Work) -> "list[Move]":
            from vidfilter.operations import quarantine

            quarantine.recover(work.library)
            return quarantine.plan_restore(work.library)

        self._jobs.run("Checking what to restore", plan, self._confirm_restore, writes=True)

    def _confirm_restore(self, moves: "list[Move]") -> None:
        def run(work: Work) -> "MoveReport":
            from vidfilter.operations import quarantine

            return quarantine.restore(
                work.library, checkpoint=work.checkpoint, on_progress=work.progress
            )

        if not moves:
            self._dialogs.tell("Nothing to restore", "No video of this library is in quarantine.")
            return
        self._dialogs.ask(
            f"Restore {counted(len(moves), 'video')}?",
            "They go back to these places. Nothing is overwritten.",
            listing([str(move.target) for move in moves]),
            agree="Restore",
            then=lambda: self._jobs.run(
                "Restoring", run, lambda report: self._report("Restored", report), writes=True
            ),
        )

    def _report(self, done: str, report: "MoveReport") -> None:
        summary = f"{done} {counted(len(report.moved), 'video')}"
        self._jobs.said.emit(f"{summary}.")
        if report.problems:
            stayed = f"{counted(len(report.problems), 'video')} could not be moved:"
            self._dialogs.tell(summary, stayed, listing(_causes(report.problems)))

    def forget(self) -> None:
        rows = self._review.targets()
        # A row with no hash may be an unreadable folder, and all that is under it goes too.
        folders = tuple(row.path + os.sep for row in rows if not row.sha256)
        under = [path for path in self._review.catalog.rows if path.startswith(folders)]
        paths = list(map(Path, dict.fromkeys([*(row.path for row in rows), *under])))
        videos = counted(len(paths), "video")

        def run(work: Work) -> "ForgetReport":
            from vidfilter.operations.forgetting import forget

            return forget(
                work.library, paths, checkpoint=work.checkpoint, on_progress=work.progress
            )

        def done(report: "ForgetReport") -> None:
            self._review.history.clear()  # some of it is about videos that have gone
            self._jobs.said.emit(f"Forgot {videos}.")
            stays = [f"{path.name}: identical to {copy}" for path, copy in report.kept.items()]
            stays += [f"{path.name}: its name, for Restore" for path in report.in_quarantine]
            if stays:
                self._dialogs.tell(
                    f"Forgot {videos}", "The library still needs these:", listing(stays)
                )

        self._dialogs.ask(
            f"Forget {videos}?",
            "Results, thumbnails and verdicts are erased from the library, which cannot be undone."
            " The files themselves are not touched.",
            listing([str(path) for path in paths]),
            agree="Forget",
            then=lambda: self._jobs.run("Forgetting", run, done, writes=True),
        )


def _causes(problems: list[Problem]) -> list[str]:
    return [f"{path.name}: {cause} ({path.parent})" for path, cause in problems]
