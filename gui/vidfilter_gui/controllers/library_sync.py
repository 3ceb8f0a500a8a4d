"""Polls the library into the catalog and writes changes back, off the GUI thread."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PyQt5.QtCore import QObject, QTimer, pyqtSignal

from vidfilter.errors import VidfilterError
from vidfilter.library import Library
from vidfilter.library.models import StoredModel
from vidfilter.results import Keyframe, VideoResult
from vidfilter.rules import Rule, Verdict
from vidfilter_gui.state.catalog import Catalog, Replacement
from vidfilter_gui.tasks.threads import TaskRunner, error_message

_POLL_S = 1.0
_RULE_DELAY_MS = 400


class VerdictChange(NamedTuple):
    """Verdicts by content: on whole videos, or on one keyframe."""

    verdicts: Mapping[str, Verdict | None]
    keyframe: Keyframe | None = None


class _Snapshot(NamedTuple):
    rows: list[VideoResult] | Replacement  # some, or all
    models: list[StoredModel]  # the library's, then the one before


class LibrarySync(QObject):
    """A change shows at once and is then written. One thread does all reads and writes in order,
    so a snapshot can lack only the changes that are still `unsaved` when it arrives."""

    changed = pyqtSignal()
    became_urgent = pyqtSignal(list)  # rows that have just become blocked or due for review
    rule_changed = pyqtSignal()  # the library's model or its rule, from one to another
    failed = pyqtSignal(object)
    saved = pyqtSignal()  # a verdict has reached the library
    remarked = pyqtSignal(str)  # on what it came to there
    reread = pyqtSignal()
    recovered = pyqtSignal()  # polling works again

    def __init__(self, runner: TaskRunner) -> None:
        super().__init__()
        self.catalog = Catalog()
        self.loaded = False
        self.rule: Rule | None = None  # None until something is scanned
        self.model_names: list[str] = []  # the current model, then the one before it
        self.unsaved: list[VerdictChange] = []
        self.runner = runner
        self.reviewer: Callable[[], str] = str  # the name on verdicts; empty for the login name
        self._change_mark: int | None = None  # used by the library thread only
        self._model: StoredModel | None = None
        self._unsaved_rule: Rule | None = None  # set while the library may still hold another rule
        self._failing = False
        self._poll_timer = self._timer(self._poll)
        self._rule_timer = self._timer(self.save_rule)
        self._poll()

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
            held = self.catalog.rows
            rows = [_sharing(row, held.get(row.location)) for row in library.records(paths)]
            models = list(filter(None, (library.model(), library.model_before())))
            groups = library.copy_groups() if paths is None else None
        read = rows if groups is None else self.catalog.prepare(rows, groups)
        self._change_mark = mark
        return _Snapshot(read, models)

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
        for model in snapshot.models[:1]:
            before, self._model = self._model, model
            if before and before.id != model.id:
                self._unsaved_rule = None
            if before and before != model:
                self.rule_changed.emit()
            self.rule = self._unsaved_rule or model.rule
        self.model_names = [model.name for model in snapshot.models]
        if isinstance(snapshot.rows, Replacement):
            urgent = self.catalog.replace(snapshot.rows)
        else:
            urgent = self.catalog.update(snapshot.rows)
        for change in self.unsaved:
            self._apply_change(change)
        was_loaded, self.loaded = self.loaded, True
        self.changed.emit()
        self.reread.emit()
        if urgent and was_loaded:
            self.became_urgent.emit(urgent)

    def save(
        self, change: VerdictChange, action: Callable[[Library, str | None], str | None]
    ) -> None:
        """Show a change, and then run `action` with the library and the reviewer's name.

        It returns what the reviewer must be told, if the outcome is not the one shown.
        """
        by = self.reviewer() or None

        def write(library: Library) -> tuple[list[Path], str | None]:
            before = library.latest_change()
            remark = action(library, by)
            shown = {Path(path) for one in change.verdicts for path, _ in library.places_of(one)}
            return list(shown.union(library.changed_since(before, items=True))), remark

        def on_success(outcome: tuple[list[Path], str | None]) -> None:
            paths, remark = outcome
            self.unsaved.remove(change)
            if paths:  # the poll does not notice this connection's own writes
                self.refresh(paths)
            if remark:
                self.remarked.emit(remark)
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
        """The decisions follow once the library has stored it."""
        self.rule = self._unsaved_rule = rule
        self._rule_timer.start(_RULE_DELAY_MS)
        self.changed.emit()

    def save_rule(self) -> None:
        """Store the rule on screen now, so that exports and quarantine agree with it."""
        self._rule_timer.stop()
        rule, model = self._unsaved_rule, self._model  # the model may change before the write
        if rule is None or model is None:
            return

        def write(library: Library) -> list[Path]:
            before = library.latest_change()
            library.set_rule(model.id, rule)
            return library.changed_since(before)

        def on_success(paths: list[Path]) -> None:
            if self._unsaved_rule is rule:
                self._unsaved_rule = None
                self.refresh(paths)  # the new decisions first, since to read all takes seconds
                self.refresh()

        def on_failure(error: Exception) -> None:
            self._unsaved_rule = None
            self.refresh()
            self.failed.emit(error)

        self.runner.queue(write, on_success, on_failure)

    def close(self) -> None:
        self._poll_timer.stop()
        self.save_rule()


def _sharing(row: VideoResult, old: VideoResult | None) -> VideoResult:
    """The earlier row if it is equal, or else its values, or a re-read would double the memory."""
    if not old or old == row:
        return old or row
    for name in ("path", "sha256", "content", "scores", "changed_at", "arrived_at"):
        if (value := getattr(old, name)) == getattr(row, name):
            setattr(row, name, value)
    return row
