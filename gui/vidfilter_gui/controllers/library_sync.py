"""Polls the library into the catalog and writes changes back, off the GUI thread."""

import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PyQt5.QtCore import QObject, QTimer, pyqtSignal

from vidfilter.errors import VidfilterError
from vidfilter.library import Library, lookup
from vidfilter.library.dependents import dependent_paths, derived_findings
from vidfilter.library.erasing import knows_content
from vidfilter.library.labelling import change_rule, commonest_rule
from vidfilter.library.models import recent_models
from vidfilter.library.verdicts import set_keyframe_verdict, set_verdicts
from vidfilter.operations.copies import copy_groups
from vidfilter.results import Keyframe, Verdict
from vidfilter.rules import Rule
from vidfilter_gui.state.catalog import Catalog, Replacement
from vidfilter_gui.state.receipt import Receipt
from vidfilter_gui.state.row import Row
from vidfilter_gui.tasks.threads import TaskRunner, error_message

_POLL_S = 1.0
_RULE_DELAY_MS = 400


class VerdictChange(NamedTuple):
    """Verdicts by content: on whole videos, or on one keyframe."""

    verdicts: Mapping[str, Verdict | None]
    keyframe: Keyframe | None = None
    note: str | None = None


class _Snapshot(NamedTuple):
    rows: list[Row] | Replacement  # some, or all
    model: int | None
    model_names: list[str]
    rule: Rule | None


class LibrarySync(QObject):
    """A change shows at once and is then written. One thread does all reads and writes in order,
    so a snapshot can lack only the changes that are still `unsaved` when it arrives."""

    changed = pyqtSignal()
    became_urgent = pyqtSignal(list)  # rows that have just become blocked or due for review
    failed = pyqtSignal(object)
    saved = pyqtSignal()  # a verdict has reached the library
    reread = pyqtSignal()
    recovered = pyqtSignal()  # polling works again

    def __init__(self, runner: TaskRunner) -> None:
        super().__init__()
        self.catalog = Catalog()
        self.loaded = False
        self.rule: Rule | None = None  # None until the current model has scored something
        self.model_names: list[str] = []  # the current model, then the one before it
        self.unsaved: list[VerdictChange] = []
        self.runner = runner
        self.reviewer: Callable[[], str] = str  # the name on verdicts; empty for the login name
        self._change_mark: int | None = None  # used by the library thread only
        self._model: int | None = None
        self._unsaved_rule: Rule | None = None  # set while the library may still hold another rule
        self._failing = False
        self._poll_timer = self._timer(self._poll)
        self._rule_timer = self._timer(self.save_rule)
        self._poll()

    @property
    def replaced_starter(self) -> bool:
        return any(name.partition(":")[0] != "starter" for name in self.model_names[:1])

    def _timer(self, slot: Callable[[], None]) -> QTimer:
        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.timeout.connect(slot)
        return timer

    def refresh(self, paths: list[Path] | None = None) -> None:
        self.runner.queue(partial(self._read, paths=paths), self._apply_snapshot, self.failed.emit)

    def _read(self, library: Library, paths: list[Path] | None = None) -> _Snapshot:
        previous, self._change_mark = self._change_mark, None  # if this fails, a poll reads all
        with library.reading():
            mark = library.change_count() if paths is None else previous
            found = (
                lookup.each_summary(library) if paths is None else lookup.summaries(library, paths)
            )
            held = self.catalog.rows
            rows = [Row(summary).sharing(held.get(summary.path)) for summary in found]
            models = recent_models(library)
            model = models[0][0] if models else None
            rule = commonest_rule(library, model)
            groups = copy_groups(library) if paths is None else None
        read = rows if groups is None else self.catalog.prepare(rows, groups)
        self._change_mark = mark
        return _Snapshot(read, model, [name for _, name in models], rule)

    def _poll(self) -> None:
        started = time.monotonic()

        def read_if_changed(library: Library) -> _Snapshot | None:
            unchanged = library.change_count() == self._change_mark
            return None if unchanged else self._read(library)

        def finish(outcome: _Snapshot | Exception | None) -> None:
            was_failing, self._failing = self._failing, isinstance(outcome, Exception)
            try:
                if self._failing and not was_failing:  # a lasting fault is reported once
                    self.failed.emit(outcome)
                elif was_failing and not self._failing:
                    self.recovered.emit()
                if isinstance(outcome, _Snapshot):
                    self._apply_snapshot(outcome)
            finally:
                # Reading a large library that keeps changing gets a tenth of the time.
                pause_s = min(max(_POLL_S, 10 * (time.monotonic() - started)), 30)
                self._poll_timer.start(round(1000 * pause_s))

        self.runner.queue(read_if_changed, finish, finish)

    def _apply_snapshot(self, snapshot: _Snapshot) -> None:
        if snapshot.model != self._model:
            self._model, self._unsaved_rule = snapshot.model, None
        self.model_names, self.rule = snapshot.model_names, self._unsaved_rule or snapshot.rule
        if isinstance(snapshot.rows, Replacement):
            urgent = self.catalog.replace(snapshot.rows)
        else:
            urgent = self.catalog.update(snapshot.rows)
        for change in self.unsaved:
            self._apply_change(change)
        if self._unsaved_rule:
            self.catalog.relabel(self._unsaved_rule, self._model)
        was_loaded, self.loaded = self.loaded, True
        self.changed.emit()
        self.reread.emit()
        if urgent and was_loaded:
            self.became_urgent.emit(urgent)

    def save_undoably(self, change: VerdictChange, before: VerdictChange) -> Callable[[], None]:
        """`before` holds the verdicts that it replaces. Returns what takes it back."""
        differing = (h for h, verdict in change.verdicts.items() if verdict != before.verdicts[h])
        sha256 = next(differing, None) or next(iter(change.verdicts))
        receipt = Receipt(sha256, change.keyframe.time_s if change.keyframe else None)
        self.save(change, receipt=receipt)
        return partial(self.save, before, undoes=receipt)

    def save(
        self, change: VerdictChange, receipt: Receipt | None = None, undoes: Receipt | None = None
    ) -> None:
        by, note = self.reviewer() or None, change.note

        def write(library: Library) -> list[Path]:
            before = derived_findings(library)
            if undoes and undoes.undo(library, by):
                return dependent_paths(library, change.verdicts, before)
            with library.writing(), receipt.recording(library) if receipt else nullcontext():
                # A verdict would bring back the hash of what has just been forgotten.
                known = {h: v for h, v in change.verdicts.items() if knows_content(library, h)}
                if change.keyframe is None:
                    set_verdicts(library, known, by=by, note=note)
                else:
                    for sha256, verdict in known.items():
                        set_keyframe_verdict(library, sha256, change.keyframe, verdict, by=by)
            return dependent_paths(library, known, before)

        def on_success(dependents: list[Path]) -> None:
            self.unsaved.remove(change)
            if dependents:  # the poll does not notice this connection's own writes
                self.refresh(dependents)
            self.saved.emit()

        def on_failure(error: Exception) -> None:
            self.unsaved.remove(change)
            self.refresh()
            self.failed.emit(VidfilterError(f"a verdict was not saved. {error_message(error)}"))

        self.unsaved.append(change)
        self._apply_change(change)
        self.runner.queue(write, on_success, on_failure)

    def _apply_change(self, change: VerdictChange) -> None:
        if change.keyframe is None:
            self.catalog.set_verdicts(change.verdicts)

    def choose_rule(self, rule: Rule) -> None:
        self.rule = self._unsaved_rule = rule
        self.catalog.relabel(rule, self._model)
        self._rule_timer.start(_RULE_DELAY_MS)
        self.changed.emit()

    def save_rule(self) -> None:
        """Store the rule on screen now, so that exports and quarantine agree with it."""
        self._rule_timer.stop()
        rule, model = self._unsaved_rule, self._model  # the model may change before the write
        if rule is None or model is None:
            return

        def on_success(nothing: None) -> None:
            if self._unsaved_rule is rule:
                self._unsaved_rule = None

        def on_failure(error: Exception) -> None:
            self._unsaved_rule = None
            self.refresh()
            self.failed.emit(error)

        self.runner.queue(partial(change_rule, model=model, rule=rule), on_success, on_failure)

    def close(self) -> None:
        self._poll_timer.stop()
        self.save_rule()
