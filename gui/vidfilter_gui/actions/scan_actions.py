"""Scanning folders from the window."""

import os
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from vidfilter.fs.walk import find_files
from vidfilter.results import ReadSettings
from vidfilter.text import counted
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.controllers.settings_file import SettingsFile
from vidfilter_gui.widgets.dialogs import Dialogs
from vidfilter_gui.widgets.job_list import JobContext, JobList, JobRow

if TYPE_CHECKING:
    from vidfilter.scan.options import Progress, ScanOptions

_BATCH_S = 0.3
_VIDEOS_SORTED_PER_S = 25_000  # each batch re-sorts the list, so a long list takes fewer


class ScanActions:
    def __init__(
        self, jobs: JobList, sync: LibrarySync, settings: SettingsFile, dialogs: Dialogs
    ) -> None:
        self._jobs, self._sync, self._settings, self._dialogs = jobs, sync, settings, dialogs
        self._rows: list[JobRow] = []
        # A file or "starter", to scan with in place of the library's current model.
        self.model_source = os.environ.get("VIDFILTER_MODEL") or None

    @property
    def rows(self) -> list[JobRow]:
        """The scans that are running or waiting."""
        return [row for row in self._rows if row in self._jobs.rows]

    def choose_folder(self) -> None:
        self._dialogs.choose_folder("Scan which folder?", lambda folder: self.scan([folder]))

    def scan(self, paths: list[Path]) -> None:
        subject = paths[0].absolute().name or str(paths[0])
        if len(paths) > 1:
            subject += f" and {len(paths) - 1:,} more"
        row = self._jobs.run(
            f"Scanning {subject}",
            lambda job: self._scan(job, paths, subject),
            self._jobs.status_message.emit,
            writes=True,
        )
        self._rows = [*self.rows, row]
        self._jobs.changed.emit()

    def cancel(self) -> None:
        for row in reversed(self.rows):
            self._jobs.cancel(row)

    def _options(self, job: JobContext) -> "ScanOptions":
        from vidfilter.scan.library_rule import model_for_scan, rule_in_use
        from vidfilter.scan.options import ScanOptions
        from vidfilter.scorers.registry import load_model

        library, source, preferences = job.library, self.model_source, self._settings.preferences
        model = load_model(source) if source else model_for_scan(library)
        rule = rule_in_use(library, model)
        return ScanOptions(model, rule, ReadSettings(fast=preferences.fast), preferences.images)

    def _scan(self, job: JobContext, paths: list[Path], subject: str) -> str:
        from vidfilter.scan.batch import scan_files

        preferences = self._settings.preferences
        listing = find_files(
            paths,
            images=preferences.images,
            all_files=preferences.all_files,
            checkpoint=job.checkpoint,
        )
        labels: Counter[str] = Counter()
        recorded: list[Path] = []
        due, passed_over = 0.0, listing.passed_over

        def report(progress: "Progress") -> None:
            nonlocal due, passed_over
            passed_over = listing.passed_over + progress.passed_over
            detail = f"{progress.files_done:,} of {counted(progress.files_total, 'file')}"
            job.progress(progress.fraction, detail)
            if recorded and time.monotonic() > due:
                job.post(self._sync.refresh, recorded.copy())
                recorded.clear()
                pause_s = _BATCH_S + len(self._sync.catalog.rows) / _VIDEOS_SORTED_PER_S
                due = time.monotonic() + pause_s

        results = scan_files(
            job.library, listing, self._options(job), on_progress=report, checkpoint=job.checkpoint
        )
        with closing(results):
            for result in results:
                recorded.append(result.path)
                labels[result.label or "unreadable"] += 1
        return _summary(subject, labels, passed_over, len(listing.notes))


def _summary(subject: str, labels: Counter[str], passed_over: int, bad_links: int) -> str:
    kinds = ("flagged", "review", "clean", "unreadable")
    found = ", ".join(f"{labels[kind]:,} {kind}" for kind in kinds if labels[kind])
    text = f"Scanned {subject}: {found}." if labels else f"No videos were found in {subject}."
    if passed_over:
        text += f" Passed over {counted(passed_over, 'other file')}."
    if bad_links:
        text += f" Did not follow {counted(bad_links, 'broken or looping link')}."
    return text
