"""Scanning and watching folders from the window."""

import time
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vidfilter.results import ReadSettings, VideoResult
from vidfilter.rules import Decision, tally
from vidfilter.text import counted
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.widgets.job_list import JobContext, JobRow
from vidfilter_gui.widgets.offer_bar import Advice

if TYPE_CHECKING:
    from vidfilter.scan.options import Progress, ScanOptions

_BATCH_S = 0.3
_VIDEOS_SORTED_PER_S = 25_000  # each batch re-sorts the list, so a long list takes fewer


class _Outcome(NamedTuple):
    decisions: Counter[Decision]
    not_examined: int


class ScanActions:
    def __init__(self, parts: WindowParts, advice: Advice) -> None:
        self._jobs, self._sync, self._settings = parts.jobs, parts.sync, parts.settings
        self._dialogs, self._menus, self._advice = parts.dialogs, parts.menus, advice
        self._offers = parts.offers
        self._sync.rule_changed.connect(lambda: parts.offers.withdraw("rule"))
        self._rows: list[JobRow] = []
        self._watches: dict[JobRow, Path] = {}
        self.model_chosen = False

    @property
    def rows(self) -> list[JobRow]:
        """The scans that are running or waiting."""
        return [row for row in self._rows if row in self._jobs.rows]

    @property
    def watches(self) -> dict[JobRow, Path]:
        return {row: folder for row, folder in self._watches.items() if row in self._jobs.rows}

    def choose_folder(self) -> None:
        self._dialogs.choose_folder("Scan which folder?", lambda folder: self.scan([folder]))

    def scan(self, paths: list[Path], *, in_full: bool = False) -> None:
        subject, fast = _subject(paths), self._settings.preferences.fast and not in_full

        def run(job: JobContext) -> tuple[_Outcome, int, str | None]:
            from vidfilter.scan.batch import scan_files
            from vidfilter.scan.library_rule import rule_note

            options = _options(job, fast, not self.model_chosen)
            listing = options.list_files(paths)
            scan = partial(scan_files, job.library, listing, options)
            outcome = self._follow(job, scan, lambda p: (p.fraction, str(p)))
            return outcome, len(listing.notes), rule_note(job.library, command=False)

        def done(found: tuple[_Outcome, int, str | None]) -> None:
            outcome, bad_links, note = found
            self._jobs.status_message.emit(_summary(subject, outcome, bad_links))
            if count := outcome.not_examined:
                text = f"Not examined in {subject}: {counted(count, 'other file')}."
                buttons = {"What was not examined (F8)": self._menus["unexamined"].trigger}
                self._advice.give("scan", text, buttons, "review")
            if note:  # on a line of its own, since it is long
                self._offers.offer("rule", note, kind="review")

        self._advice.withdraw("scan")
        self._rows = [*self.rows, self._jobs.run(f"Scanning {subject}", run, done, writes=True)]
        self._jobs.changed.emit()

    def scan_again(self, *, in_full: bool = False) -> None:
        """Scan all that was scanned before. Known files are not read again."""

        def run(job: JobContext) -> list[Path]:
            from vidfilter.operations.unexamined import scanned_roots

            return scanned_roots(job.library)

        self._jobs.run(
            "Looking for the scanned folders",
            run,
            lambda roots: self.scan(roots, in_full=in_full) if roots else self.choose_folder(),
        )

    def cancel(self) -> None:
        for row in reversed(self.rows):
            self._jobs.cancel(row)

    def choose_folder_to_watch(self) -> None:
        self._dialogs.choose_folder("Watch which folder?", self.watch)

    def watch(self, folder: Path) -> None:
        """It follows a change of model by itself, so no other job has to wait for it."""
        subject, fast = _subject([folder]), self._settings.preferences.fast
        if any(folder.is_relative_to(watched) for watched in self.watches.values()):
            self._jobs.status_message.emit(f"{subject} is being watched already.")
            return

        def run(job: JobContext) -> str:
            from vidfilter.scan.watch import watch_files

            watch = partial(
                watch_files, job.library, [folder], _options(job, fast, not self.model_chosen)
            )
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

    def _follow(
        self,
        job: JobContext,
        start: Callable[..., Generator[VideoResult, None, None]],
        describe: "Callable[[Progress], tuple[float, str]]",
    ) -> _Outcome:
        """Run a scan, and pass its results to the list in batches."""
        decisions: Counter[Decision] = Counter()
        recorded: list[Path] = []
        due, not_examined = 0.0, 0

        def report(progress: "Progress") -> None:
            nonlocal due, not_examined
            not_examined = progress.not_examined.total()
            job.progress(*describe(progress))
            if recorded and time.monotonic() > due:
                job.post(self._sync.refresh, recorded.copy())
                recorded.clear()
                pause_s = _BATCH_S + len(self._sync.catalog.rows) / _VIDEOS_SORTED_PER_S
                due = time.monotonic() + pause_s

        with closing(start(on_progress=report)) as results:
            for result in results:
                recorded.append(result.path)
                decisions[result.decision] += 1
        return _Outcome(decisions, not_examined)


def _options(job: JobContext, fast: bool, heeds_environment: bool) -> "ScanOptions":
    """VIDFILTER_MODEL holds until another model is chosen in the window."""
    from vidfilter.scan.library_rule import current_model, named_model, rule_for, set_rule
    from vidfilter.scan.options import ScanOptions

    model = named_model(None) if heeds_environment else None
    model = model or current_model(job.library)
    set_rule(job.library, model, rule_for(job.library, model))
    return ScanOptions(model, ReadSettings(fast=fast))


def _subject(paths: list[Path]) -> str:
    name = paths[0].absolute().name or str(paths[0])
    return f"{name} and {len(paths) - 1:,} more" if len(paths) > 1 else name


def _watch_progress(progress: "Progress") -> tuple[float, str]:
    if progress.files_done < progress.files_total or progress.others_left:
        return min(progress.fraction, 0.99), str(progress)
    return 1.0, f"{counted(progress.files_done, 'file')} so far, and waiting for more"


def _summary(subject: str, outcome: _Outcome, bad_links: int) -> str:
    text = f"Scanned {subject}: {tally(outcome.decisions)}."
    if not outcome.decisions:
        text = f"No video, picture or archive was found in {subject}."
    if bad_links:
        text += f" Did not follow {counted(bad_links, 'broken or looping link')}."
    return text
