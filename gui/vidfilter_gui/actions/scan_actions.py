"""Scanning and watching folders from the window."""

import os
import time
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vidfilter.fs.walk import find_files
from vidfilter.results import ReadSettings, VideoResult
from vidfilter.text import counted
from vidfilter_gui.actions.advice import Advice
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.state.preferences import Preferences
from vidfilter_gui.widgets.job_list import JobContext, JobRow

if TYPE_CHECKING:
    from vidfilter.scan.options import Progress, ScanOptions

_BATCH_S = 0.3
_VIDEOS_SORTED_PER_S = 25_000  # each batch re-sorts the list, so a long list takes fewer


class _Outcome(NamedTuple):
    labels: Counter[str]
    passed_over: int


class ScanActions:
    def __init__(self, parts: WindowParts, advice: Advice) -> None:
        self._jobs, self._sync, self._settings = parts.jobs, parts.sync, parts.settings
        self._dialogs, self._menus, self._advice = parts.dialogs, parts.menus, advice
        self._rows: list[JobRow] = []
        self._watches: dict[JobRow, Path] = {}
        # A file or "starter", to scan with in place of the library's current model.
        self.model_source = os.environ.get("VIDFILTER_MODEL") or None

    @property
    def rows(self) -> list[JobRow]:
        """The scans that are running or waiting."""
        return [row for row in self._rows if row in self._jobs.rows]

    @property
    def watches(self) -> dict[JobRow, Path]:
        return {row: folder for row, folder in self._watches.items() if row in self._jobs.rows}

    def toggle_everything(self) -> None:
        before = self._settings.preferences
        self._settings.set_preferences(before.with_everything(not before.everything))
        subject = "videos only" if before.everything else "pictures, archives and renamed files too"
        self._jobs.status_message.emit(f"The next scans look at {subject}.")

    def choose_folder(self) -> None:
        self._dialogs.choose_folder("Scan which folder?", lambda folder: self.scan([folder]))

    def scan(self, paths: list[Path], *, everything: bool = False) -> None:
        subject, preferences = _subject(paths), self._settings.preferences
        if everything:
            preferences = replace(preferences.with_everything(True), fast=False)

        def run(job: JobContext) -> tuple[_Outcome, int]:
            from vidfilter.scan.batch import scan_files

            listing = find_files(
                paths,
                images=preferences.images,
                archives=preferences.archives,
                all_files=preferences.all_files,
                checkpoint=job.checkpoint,
            )
            scan = partial(scan_files, job.library, listing, self._options(job, preferences))
            return self._follow(job, scan, lambda p: (p.fraction, str(p))), len(listing.notes)

        def done(found: tuple[_Outcome, int]) -> None:
            self._jobs.status_message.emit(_summary(subject, *found))
            if (count := found[0].passed_over) and not preferences.everything:
                buttons: dict[str, Callable[[], object]] = {
                    "Scan with Everything": partial(self.scan, paths, everything=True),
                    "List them (F8)": self._menus["unexamined"].trigger,
                }
                text = f"Not examined in {subject}: {counted(count, 'other file')}."
                self._advice.withdraw("passed_over")
                self._advice.give("passed_over", text, buttons, "review")

        self._advice.withdraw("passed_over")
        self._rows = [*self.rows, self._jobs.run(f"Scanning {subject}", run, done, writes=True)]
        self._jobs.changed.emit()

    def scan_again(self, *, everything: bool = False) -> None:
        """Scan all that was scanned before. Known files are not read again."""

        def run(job: JobContext) -> list[Path]:
            from vidfilter.operations.unexamined import scanned_roots

            return scanned_roots(job.library)

        self._jobs.run(
            "Looking for the scanned folders",
            run,
            lambda roots: (
                self.scan(roots, everything=everything) if roots else self.choose_folder()
            ),
        )

    def cancel(self) -> None:
        for row in reversed(self.rows):
            self._jobs.cancel(row)

    def choose_folder_to_watch(self) -> None:
        self._dialogs.choose_folder("Watch which folder?", self.watch)

    def watch(self, folder: Path) -> None:
        """It follows a change of model by itself, so no other job has to wait for it."""
        subject, preferences = _subject([folder]), self._settings.preferences
        if any(folder.is_relative_to(watched) for watched in self.watches.values()):
            self._jobs.status_message.emit(f"{subject} is being watched already.")
            return

        def run(job: JobContext) -> str:
            from vidfilter.scan.watch import watch_files

            options, all_files = self._options(job, preferences), preferences.all_files
            watch = partial(watch_files, job.library, [folder], options, all_files=all_files)
            self._follow(job, watch, _watch_progress)
            return f"Stopped watching {subject}."

        row = self._jobs.run(
            f"Watching {subject}", run, self._jobs.status_message.emit, endless=True
        )
        self._watches = self.watches | {row: folder}
        self._jobs.status_message.emit(
            "New findings are announced. Y lists the newest files first."
        )
        self._jobs.changed.emit()

    def stop_watching(self) -> None:
        for row in self.watches:
            self._jobs.cancel(row)

    def _options(self, job: JobContext, preferences: Preferences) -> "ScanOptions":
        from vidfilter.scan.library_rule import model_for_scan, rule_in_use
        from vidfilter.scan.options import ScanOptions
        from vidfilter.scorers.registry import load_model

        library, source = job.library, self.model_source
        model = load_model(source) if source else model_for_scan(library)
        rule, reading = rule_in_use(library, model), ReadSettings(fast=preferences.fast)
        return ScanOptions(model, rule, reading, preferences.images, archives=preferences.archives)

    def _follow(
        self,
        job: JobContext,
        start: Callable[..., Generator[VideoResult, None, None]],
        describe: "Callable[[Progress], tuple[float, str]]",
    ) -> _Outcome:
        """Run a scan, and pass its results to the list in batches."""
        labels: Counter[str] = Counter()
        recorded: list[Path] = []
        due, passed_over = 0.0, 0

        def report(progress: "Progress") -> None:
            nonlocal due, passed_over
            passed_over = progress.passed_over
            job.progress(*describe(progress))
            if recorded and time.monotonic() > due:
                job.post(self._sync.refresh, recorded.copy())
                recorded.clear()
                pause_s = _BATCH_S + len(self._sync.catalog.rows) / _VIDEOS_SORTED_PER_S
                due = time.monotonic() + pause_s

        with closing(start(on_progress=report, checkpoint=job.checkpoint)) as results:
            for result in results:
                recorded.append(result.path)
                labels[result.label or "unreadable"] += 1
        return _Outcome(labels, passed_over)


def _subject(paths: list[Path]) -> str:
    name = paths[0].absolute().name or str(paths[0])
    return f"{name} and {len(paths) - 1:,} more" if len(paths) > 1 else name


def _watch_progress(progress: "Progress") -> tuple[float, str]:
    if progress.files_done < progress.files_total or progress.others_left:
        return min(progress.fraction, 0.99), str(progress)
    return 1.0, f"{counted(progress.files_done, 'file')} so far, and waiting for more"


def _summary(subject: str, outcome: _Outcome, bad_links: int) -> str:
    kinds, labels = ("flagged", "review", "clean", "unreadable"), outcome.labels
    found = ", ".join(f"{labels[kind]:,} {kind}" for kind in kinds if labels[kind])
    text = f"Scanned {subject}: {found}." if labels else f"No videos were found in {subject}."
    if outcome.passed_over:
        text += f" Passed over {counted(outcome.passed_over, 'other file')}."
    if bad_links:
        text += f" Did not follow {counted(bad_links, 'broken or looping link')}."
    return text
