"""What can be done with the files: show in folder, quarantine, the trash, and restore."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PyQt5.QtCore import QFile, QUrl
from PyQt5.QtGui import QDesktopServices
from PyQt5.QtWidgets import QApplication

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.elsewhere import why_elsewhere
from vidfilter.fs.files import Problem
from vidfilter.fs.volumes import is_deleted
from vidfilter.operations import quarantine
from vidfilter.operations.quarantine import MoveReport
from vidfilter.results import VideoResult
from vidfilter.standings import WORDS, Standing
from vidfilter.text import counted
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.catalog import Catalog
from vidfilter_gui.state.details import tally
from vidfilter_gui.state.overview import STANDINGS
from vidfilter_gui.tasks.background import Background, Task
from vidfilter_gui.widgets.dialogs import Dialogs, causes, listed, text_list

_LANE = "moves"
_SCOPES: dict[str, tuple[Standing, ...]] = {
    "All &confirmed instead…": ("explicit",),
    "All confirmed or &suspected…": ("explicit", "copy", "suspected"),
}


class _Destination(NamedTuple):
    question: str  # with a place for the files
    consequence: str
    accept: str
    move: Callable[[list[VideoResult]], None]


def to_trash(path: Path) -> None:
    """Qt's trash can put a file into the working folder on Linux, and Send2Trash deletes for good
    where Windows has no Recycle Bin, which Qt refuses to do. So each is used where it is safe."""
    if sys.platform == "win32":
        if not QFile(str(path)).moveToTrash():
            raise UnreadableError("the Recycle Bin did not take it")
    else:
        from send2trash import send2trash

        send2trash(path)


def open_on_desktop(path: Path) -> None:
    if not QDesktopServices.openUrl(QUrl.fromEncoded(path.as_uri().encode())):
        raise VidfilterError(f"this desktop has no program to open {path}")


def _count_items(catalog: Catalog, files: list[VideoResult]) -> dict[str, Counter[Standing]]:
    """By the path of each container among the files, how many of its rows have each standing."""
    inside = {str(file.path): Counter[Standing]() for file in files if file.items}
    rows = catalog.rows
    chosen = np.array([folder.container in inside for folder in rows.folders], bool)[rows["folder"]]
    pairs = Counter(zip(rows["folder"][chosen], catalog.standings[chosen], strict=True))
    for (folder, standing), count in pairs.items():
        inside[rows.folders[folder].container][STANDINGS[standing]] += count
    return inside


def _describe(file: VideoResult, inside: Counter[Standing] | None) -> str:
    what = WORDS[file.standing].title.lower()
    if inside:
        what = f"moves whole, with all {inside.total():,} in it: {tally(inside)}"
    link = "; a link, which does not take its file with it" * os.path.islink(file.path)
    return f"{file.path.name}: {what}{link} ({file.path.parent})"


class Moving:
    def __init__(
        self,
        background: Background,
        sync: LibrarySync,
        review: Review,
        dialogs: Dialogs,
        say: Callable[[str], None],
    ) -> None:
        self._sync = sync
        self._background, self._review, self._dialogs, self._say = background, review, dialogs, say

    def copy_paths(self) -> None:
        rows = map(self._review.catalog.row, self._review.targets())
        if (locations := [row.location for row in rows]) and (board := QApplication.clipboard()):
            board.setText("\n".join(locations))
            self._say(f"Copied {counted(len(locations), 'path')}.")

    def show_in_folder(self) -> None:
        if (row := self._review.current) and (why := why_elsewhere(row.path)):
            self._say(f"There is no folder: {why}.")
        elif row:
            inside = f" {row.name} is inside it." * bool(row.item)
            self._dialogs.confirm(
                "Open its folder?",
                f"Your file manager opens {Path(row.path).parent}. Look there for"
                f" {row.file_name}.{inside}",
                "A file manager may show pictures without any blur. No file is changed.",
                accept="Open the folder",
                callback=partial(open_on_desktop, Path(row.path).parent),
            )

    def quarantine(self) -> None:
        consequence = (
            "You choose the quarantine's folder next. Nothing is deleted or overwritten, and"
            " Restore from quarantine, in the File menu, puts everything back."
        )
        choose = self._choose_folder
        self._plan(_Destination("Quarantine {}?", consequence, "Choose the folder…", choose))

    def trash(self) -> None:
        consequence = (
            "You can get a file back from your computer's trash until that is emptied. The library"
            " keeps its result and its small preview, for a report."
        )
        question, accept = "Move {} to the trash?", "Move to the trash"
        self._plan(_Destination(question, consequence, accept, self._trash))

    def _plan(self, to: _Destination, standings: Iterable[Standing] = ()) -> None:
        """For the selection, or for all in the chosen folder that has these standings."""
        catalog, chosen = self._review.catalog, self._review.targets()
        if standings:
            chosen = np.flatnonzero(
                catalog.having(standings) & catalog.rows.under([catalog.view.folder])
            )
        one_of_each = dict(zip(catalog.rows.paths(chosen), chosen, strict=True)).values()
        seen = {Path(row.path): (row.item, row.content) for row in map(catalog.row, one_of_each)}

        def check(task: Task) -> tuple[list[VideoResult], list[Problem], str | None]:
            from vidfilter.scan.library_rule import rule_note

            files, spared = quarantine.held_among(task.library, seen)
            return files, spared, rule_note(task.library, command=False)

        self._background.start(
            check, lambda found: self._confirm(to, *found), title="Checking the files", lane=_LANE
        )

    def _confirm(
        self, to: _Destination, files: list[VideoResult], spared: list[Problem], rule: str | None
    ) -> None:
        others = {text: partial(self._plan, to, scope) for text, scope in _SCOPES.items()}
        left = listed("These stay where they are", causes(spared))
        if not files:
            if gone := [one.path for one in spared if is_deleted(one.path, None)]:
                others = {"&Take what has gone off the wall": partial(self._drop, gone)}
            why = left or ["There is no such file."]
            self._dialogs.inform("Nothing to move", *why, others=others)
            return
        inside = _count_items(self._review.catalog, files)
        lines = [_describe(file, inside.get(str(file.path))) for file in files]
        warnings = []
        if inside:
            warnings.append(
                "An archive or a document moves whole, with everything in it. vidfilter cannot"
                " take one picture out of it."
            )
        if guesses := sum(file.standing != "explicit" for file in files):
            which = f"{guesses:,} of them" if files[1:] else "it"
            warnings += [f"No person has confirmed {which}, so it may be harmless.", rule or ""]
        self._dialogs.confirm(
            to.question.format(counted(len(files), "file") if files[1:] else files[0].path.name),
            text_list(lines),
            *filter(None, warnings),
            to.consequence,
            *left,
            accept=to.accept,
            others=others,
            callback=partial(to.move, files),
        )

    def _drop(self, paths: list[Path]) -> None:
        self._sync.write(lambda library: library.drop_paths(paths), lambda _: self._sync.refresh())

    def _choose_folder(self, files: list[VideoResult]) -> None:
        def run(folder: Path, task: Task) -> MoveReport:
            return quarantine.move_held(task.library, files, folder)

        self._dialogs.choose_folder(
            "Quarantine to which folder?",
            lambda folder: self._move("Quarantining", partial(run, folder), f"to {folder}"),
        )

    def _trash(self, files: list[VideoResult]) -> None:
        def run(task: Task) -> MoveReport:
            return quarantine.trash(task.library, files, to_trash)

        self._move("Moving to the trash", run, "to the trash")

    def _move(self, title: str, run: Callable[[Task], MoveReport], where: str) -> None:
        def done(report: MoveReport) -> None:
            summary = f"Moved {counted(len(report.moved), 'file')} {where}"
            self._sync.refresh()
            self._say(f"{summary}.")
            if report.problems:
                self._dialogs.inform(summary, *listed("Not moved", causes(report.problems)))

        self._background.start(run, done, title=title, lane=_LANE)

    def restore(self) -> None:
        def plan(task: Task) -> dict[Path, str]:
            library = task.library
            quarantine.recover(library)
            moves = quarantine.plan_restore(library)
            notes = dict.fromkeys(
                quarantine.banned(library, moves),
                ": is or holds something confirmed explicit, or a copy",
            )
            unknown = (move for move in moves if not library.knows_content(move.sha256))
            notes |= dict.fromkeys(unknown, ": forgotten, so only a scan can tell what it is")
            return {
                m.source: f"{m.target.name}{notes.get(m, '')} ({m.target.parent})" for m in moves
            }

        def confirm(lines: dict[Path, str]) -> None:
            if not lines:
                self._dialogs.inform("Nothing to restore", "No file is in quarantine.")
                return
            self._dialogs.confirm(
                f"Restore {counted(len(lines), 'file')}?",
                "They go back to where they were. Nothing is overwritten.",
                text_list([*lines.values()]),
                accept="Restore",
                callback=lambda: self._move(
                    "Restoring", lambda task: quarantine.restore(task.library, lines), "back"
                ),
            )

        self._background.start(plan, confirm, title="Checking the quarantine", lane=_LANE)
