"""Scanning folders, and the summary on which a scan ends."""

import os
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

from PyQt5.QtCore import QObject, pyqtSignal
from PyQt5.QtWidgets import QCheckBox, QLineEdit

from vidfilter.errors import Cancelled
from vidfilter.fs.extensions import SKIP_REASONS
from vidfilter.fs.files import absolute
from vidfilter.fs.path_selection import PathSelection
from vidfilter.fs.segments import first_segment
from vidfilter.operations.exhibits import name_exhibit
from vidfilter.operations.unexamined import scanned_roots
from vidfilter.results import Reach
from vidfilter.standings import GUESSES
from vidfilter.text import counted
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.summary import summarise
from vidfilter_gui.state.view import View
from vidfilter_gui.tasks.background import SCORING, Background, Task
from vidfilter_gui.widgets.advice import Advice
from vidfilter_gui.widgets.dialogs import Dialogs, choice, form
from vidfilter_gui.widgets.pages import SummaryPage


class Scanning(QObject):
    """The summary is of the last scan, or of the whole library if the window has run none."""

    changed = pyqtSignal()

    def __init__(
        self,
        background: Background,
        sync: LibrarySync,
        review: Review,
        dialogs: Dialogs,
        advice: Advice,
        page: SummaryPage,
    ) -> None:
        super().__init__()
        self._background, self._sync, self._review = background, sync, review
        self._dialogs, self._advice, self._page = dialogs, advice, page
        self.model_chosen = self.shows_summary = False
        self.running = 0  # scans whose results the window does not have in full yet
        self._roots: list[Path] = []
        self._notes: list[str] = []
        self._stopped, self._to_look_at = False, 0
        review.changed.connect(self._refresh)
        review.view_changed.connect(partial(self.show_summary, False))

    def choose_folder(self) -> None:
        self._dialogs.choose_folder("Scan which folder?", lambda folder: self.scan([folder]))

    def choose_exhibit(self) -> None:
        kind = choice([(True, "A disk image, or another file"), (False, "A folder or a drive")])
        name, everything = QLineEdit(), QCheckBox("Also seek &deleted files, and keep metadata")
        name.setPlaceholderText("Optional, as in Laptop 1")
        everything.setChecked(True)

        def accept() -> None:
            reach = Reach.EVERYTHING if everything.isChecked() else Reach.ARCHIVES
            exhibit = name.text().strip()

            def scan(path: Path) -> None:
                self.scan([path], exhibit, reach)

            if kind.currentData():
                self._dialogs.choose_file("Scan which disk image?", "All files (*)", scan)
            else:
                self._dialogs.choose_folder("Scan which folder?", scan)

        self._dialogs.ask(
            "Scan a disk image or an exhibit",
            form(("&Exhibit's name", name), ("&It is", kind), ("", everything)),
            "Reports and exports give paths from that name. Giving it again for another place moves"
            " the exhibit there. Nothing is written to what is scanned.",
            accept="Choose it…",
            callback=accept,
        )

    def scan(self, paths: list[Path], exhibit: str = "", reach: Reach = Reach.ARCHIVES) -> None:
        paths = [Path(first_segment(str(path))) for path in paths]
        if not self.running:
            self._roots, self._notes, self._stopped = [], [], False
        self._roots += map(absolute, paths)
        self.running += 1

        def failed(error: Exception) -> None:
            self._stopped = True
            self._sync.refresh(then=partial(self._end, []))
            if not isinstance(error, Cancelled):
                self._dialogs.error(error)

        self._background.start(
            partial(self._scan, paths, exhibit, reach),
            lambda notes: self._sync.refresh(then=partial(self._end, notes)),
            failed=failed,
            title=f"Scanning {_subject(paths)}",
            lane=SCORING,
        )
        self.show_summary()

    def _scan(self, paths: list[Path], exhibit: str, reach: Reach, task: Task) -> list[str]:
        """Returns sentences on what the counts leave out."""
        from vidfilter.operations.diagnosis import device_note
        from vidfilter.scan import batch, library_rule, options

        library = task.library
        # VIDFILTER_MODEL holds until another model is chosen in the window.
        model = None if self.model_chosen else library_rule.named_model(None)
        model = model or library_rule.current_model(library)
        library_rule.set_rule(library, model, library_rule.rule_for(library, model))
        plain, others = options.ScanOptions(model, beyond=reach), Counter[str]()
        listing, free_space = plain.list_files(paths), 0
        moves = name_exhibit(library, exhibit, listing.roots[0]) if exhibit else []

        def report(progress: options.Progress) -> None:
            nonlocal others, free_space
            others, free_space = progress.not_examined, progress.items_not_examined["free space"]
            task.checkpoint(progress.fraction, str(progress))

        scan = batch.scan_files(library, listing, plain, on_progress=report)
        with closing(scan) as results:
            found = {str(one.path): one.decision == "allow" and not one.scores for one in results}
        bare, scanned = sum(found.values()), PathSelection(paths)
        absent = (path for path in library.recorded_paths() if path not in found)
        gone = sum(not os.path.lexists(path) for path in absent if scanned.covers(path))
        notes = [f"{counted(bare, 'file')} held no picture, or only a tiny one."] * bool(bare)
        notes += [
            f"The counts include {counted(gone, 'file')} that an earlier scan found, now gone."
        ] * bool(gone)
        for key, count in others.most_common():
            notes.append(f"{counted(count, 'more file')} not examined: {SKIP_REASONS[key]}.")
        remarks = library_rule.rule_note(library, command=False), device_note(library)
        notes += ["Deleted files were not sought. Ctrl+Shift+O does that."] * bool(free_space)
        return [*moves, *notes, *filter(None, remarks)]

    def _end(self, notes: list[str]) -> None:
        self.running -= 1
        self._notes = list(dict.fromkeys(self._notes + notes))
        if not (self.running or self.shows_summary):  # the wall must stay under a reviewer's keys
            self._offer_summary(f"{self._heading()}.")
        self._refresh()
        self.changed.emit()

    def _offer_summary(self, text: str) -> None:
        self._advice.give("summary", text, {"Summary (F7)": self.show_summary})

    def show_summary(self, shown: bool = True) -> None:
        if shown:
            self._advice.withdraw("summary")
        self.shows_summary = shown
        self._refresh()
        self.changed.emit()

    def _heading(self) -> str:
        if not self._roots:
            return "All that was scanned"
        subject = _subject(self._roots)
        if self.running:
            return f"Scanning {subject}…"
        return f"The scan of {subject} did not finish" if self._stopped else f"Scanned {subject}"

    def _refresh(self) -> None:
        catalog, places = self._review.catalog, list(map(str, self._roots))
        if not self.shows_summary:
            before, self._to_look_at = self._to_look_at, catalog.counts["look"]
            if before and not (self._to_look_at or self.running) and catalog.view.group == "look":
                self._offer_summary("Nothing else here needs a look. A verdict moves no file.")
            return
        summary, notes = summarise(catalog, places), self._notes
        text, group = summary.next_step
        if self.running:
            text, notes = "Review while it scans", ["These figures are not complete yet."]
            group = "look" if any(summary.counts[one] for one in GUESSES) else "all"
        elif self._stopped:
            notes = ["What it had not reached was not examined. Scan again (F5) to go on.", *notes]
        for where, count in Counter(self._sync.moved.values()).items():
            notes = [
                *notes,
                f"From all that was ever scanned, {counted(count, 'file')} went to {where}.",
            ]
        total = sum(summary.counts.values())
        folder = places[0] if len(places) == 1 and total < len(catalog.rows) else ""
        view = vars(View()) | {"group": group, "folder": folder}
        step = partial(self._review.change_view, **view) if group else self.choose_folder
        self._page.display(self._heading(), summary, notes)
        self._page.offer(text, step, enabled=bool(total or not self.running))

    def scan_again(self) -> None:
        """Scan all that was scanned before. Known files are not read again."""
        self._background.start(
            lambda task: scanned_roots(task.library),
            lambda roots: self.scan(roots) if roots else self.choose_folder(),
            title="Looking for the scanned folders",
        )


def _subject(paths: list[Path]) -> str:
    name = paths[0].absolute().name or str(paths[0])
    return f"{name} and {len(paths) - 1:,} more" if len(paths) > 1 else name
