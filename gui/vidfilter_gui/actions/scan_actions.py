"""Scanning folders from the window."""

import os
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from vidfilter.fs.walk import find_files
from vidfilter.results import ReadSettings
from vidfilter.rules import Rule
from vidfilter.text import counted
from vidfilter_gui.controllers.library_sync import Mirror
from vidfilter_gui.controllers.settings_file import Store
from vidfilter_gui.widgets.dialogs import Dialogs
from vidfilter_gui.widgets.job_list import JobLine, Jobs, Work

if TYPE_CHECKING:
    from vidfilter.scan.options import Progress, ScanOptions

_BATCH_S = 0.3
_VIDEOS_SORTED_PER_S = 25_000  # each batch re-sorts the list, so a long list takes fewer


class Scans:
    def __init__(self, jobs: Jobs, mirror: Mirror, store: Store, dialogs: Dialogs) -> None:
        self._jobs, self._mirror, self._store, self._dialogs = jobs, mirror, store, dialogs
        self._lines: list[JobLine] = []
        # A file or "starter", to scan with in place of the library's current model.
        self.model_source = os.environ.get("VIDFILTER_MODEL") or None

    @property
    def lines(self) -> list[JobLine]:
        """The scans that are running or waiting."""
        return [line for line in self._lines if line in self._jobs.lines]

    def choose_folder(self) -> None:
        self._dialogs.choose_folder("Scan which folder?", lambda folder: self.scan([folder]))

    def scan(self, paths: list[Path]) -> None:
        what = paths[0].absolute().name or str(paths[0])
        if len(paths) > 1:
            what += f" and {len(paths) - 1:,} more"
        line = self._jobs.run(
            f"Scanning {what}",
            lambda work: self._scan(work, paths, what),
            self._jobs.said.emit,
            writes=True,
            before=lambda: self._mirror.set_scanning(True),
            after=lambda: self._mirror.set_scanning(False),
        )
        self._lines = [*self.lines, line]
        self._jobs.changed.emit()

    def cancel(self) -> None:
        for line in reversed(self.lines):
            self._jobs.cancel(line)

    def _options(self, work: Work) -> "ScanOptions":
        from vidfilter.library.labelling import model_id, rule_of
        from vidfilter.scan.model_choice import model_for_scan
        from vidfilter.scan.options import ScanOptions
        from vidfilter.scorers.registry import load_model

        library, source, preferences = work.library, self.model_source, self._store.preferences
        model = load_model(source) if source else model_for_scan(library)
        rule = rule_of(library, model_id(library, model.fingerprint)) or Rule(model.threshold)
        return ScanOptions(model, rule, ReadSettings(fast=preferences.fast), preferences.images)

    def _scan(self, work: Work, paths: list[Path], what: str) -> str:
        from vidfilter.scan.batch import scan_files

        preferences = self._store.preferences
        listing = find_files(
            paths,
            images=preferences.images,
            all_files=preferences.all_files,
            checkpoint=work.checkpoint,
        )
        labels: Counter[str] = Counter()
        recorded: list[Path] = []
        due, passed_over = 0.0, listing.passed_over

        def report(progress: "Progress") -> None:
            nonlocal due, passed_over
            passed_over = listing.passed_over + progress.passed_over
            work.progress(
                progress.fraction,
                f"{progress.files_done:,} of {counted(progress.files_total, 'file')}",
            )
            if recorded and time.monotonic() > due:
                work.post(self._mirror.refresh, recorded.copy())
                recorded.clear()
                due = (
                    time.monotonic()
                    + _BATCH_S
                    + len(self._mirror.catalog.rows) / _VIDEOS_SORTED_PER_S
                )

        results = scan_files(
            work.library,
            listing,
            self._options(work),
            on_progress=report,
            checkpoint=work.checkpoint,
        )
        with closing(results):
            for result in results:
                recorded.append(result.path)
                labels[result.label or "unreadable"] += 1
        return _summary(what, labels, passed_over, len(listing.notes))


def _summary(what: str, labels: Counter[str], passed_over: int, odd_links: int) -> str:
    kinds = ("flagged", "review", "clean", "unreadable")
    found = ", ".join(f"{labels[kind]:,} {kind}" for kind in kinds if labels[kind])
    text = f"Scanned {what}: {found}." if labels else f"No videos were found in {what}."
    if passed_over:
        text += f" Passed over {counted(passed_over, 'other file')}."
    if odd_links:
        text += f" Did not follow {counted(odd_links, 'broken or looping link')}."
    return text
