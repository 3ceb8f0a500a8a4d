"""Keeps the catalog as the library is, and writes changes back."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from PyQt5.QtCore import QObject, QTimer, pyqtSignal

from vidfilter.extractors import embedding
from vidfilter.library import Library, StoredModel
from vidfilter.rules import Rule
from vidfilter_gui.state.catalog import Catalog, Unsaved
from vidfilter_gui.state.overview import Overview, is_one_of
from vidfilter_gui.tasks.background import VERDICTS, Background, Task, ignore

_POLL_S = 0.5
_RULE_DELAY_MS = 400


class _Changes(NamedTuple):
    """The rows whose decisions have changed up to `mark`, and what holds for the whole library."""

    rows: Overview
    mark: str
    models: list[StoredModel]  # the library's, then the one before
    second_opinions: list[StoredModel]
    embedded: bool


class _Everything(NamedTuple):
    rows: Overview
    mark: str
    moved: dict[str, str]
    took_s: float


def _read_changes(library: Library, after: str) -> _Changes:
    with library.reading():
        return _Changes(
            Overview(library.briefs(after)),
            library.latest_change() or "",
            list(filter(None, (library.model(), library.model_before()))),
            library.second_opinions(),
            library.has_any_vector(embedding.EMBEDDER),
        )


class LibrarySync(QObject):
    """Changed decisions are quick to read, and come in order with the window's own writes.

    Rows that come or go need a reading of everything, which runs beside those.
    """

    changed = pyqtSignal()
    came_to_need_a_look = pyqtSignal(object)  # the rows' numbers
    written = pyqtSignal()  # the library has changed, here or elsewhere
    failed = pyqtSignal(object)

    def __init__(self, background: Background, catalog: Catalog) -> None:
        super().__init__()
        self._background, self._catalog = background, catalog
        self.loaded = self.embedded = False
        self.models: list[StoredModel] = []
        self.second_opinions: list[StoredModel] = []
        self.rule: Rule | None = None  # None until something is scanned
        self.moved: dict[str, str] = {}  # by path: "quarantine" or "the trash"
        self._mark, self._change_count = "", -1
        self._unsaved_rule: Rule | None = None  # set while the library may still hold another rule
        self._is_stale = self._failing = False
        self._next_reading = 0.0
        self._reading: Task | None = None  # of everything, until the catalog has it
        self._waiting: list[Callable[[], object]] = []  # for one to succeed
        self._poll_timer, self._rule_timer = self._timer(self._poll), self._timer(self.save_rule)
        background.job_starting.connect(self.save_rule)
        self._poll()

    def _timer(self, slot: Callable[[], None]) -> QTimer:
        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.timeout.connect(slot)
        return timer

    def _poll(self) -> None:
        seen, mark, loaded = self._change_count, self._mark, self.loaded

        def read(task: Task) -> tuple[int, _Changes | None]:
            count = task.library.change_count()  # which ignores this lane's own writes
            return count, _read_changes(task.library, mark) if count != seen and loaded else None

        def done(outcome: tuple[int, _Changes | None]) -> None:
            self._poll_timer.start(round(1000 * _POLL_S))
            self._change_count, changes = outcome
            self._is_stale |= self._change_count != seen
            if changes:
                self._apply(changes)
            if self._is_stale and not self._reading and time.monotonic() >= self._next_reading:
                self.refresh()

        def failed(error: Exception) -> None:
            self._poll_timer.start(round(1000 * _POLL_S))
            self._fail(error)

        self._background.start(read, done, failed=failed, lane=VERDICTS)

    def _fail(self, error: Exception) -> None:
        was_failing, self._failing, self._is_stale = self._failing, True, True
        if not was_failing:  # a lasting fault is reported once
            self.failed.emit(error)

    def refresh(self, then: Callable[[], object] | None = None) -> None:
        """Read everything again, and `then` make a call."""
        self._waiting += filter(None, [then])
        self._is_stale, earlier = False, self._catalog.rows

        def read(task: Task) -> _Everything:
            library, started = task.library, time.monotonic()
            with library.reading():
                rows = Overview(
                    library.briefs(), library.copy_groups(), earlier, library.most_briefs()
                )
                moved = {str(entry.quarantined): "quarantine" for entry in library.journal()}
                moved |= dict.fromkeys(library.trashed(), "the trash")
                mark = library.latest_change() or ""
            return _Everything(rows, mark, moved, time.monotonic() - started)

        def catch_up(everything: _Everything) -> None:
            self._background.start(
                lambda task: _read_changes(task.library, everything.mark),
                partial(done, everything),
                failed=failed,
                lane=VERDICTS,
            )

        def done(everything: _Everything, changes: _Changes) -> None:
            if self._reading is reading:
                # A large library that keeps changing gets a tenth of the time.
                self._next_reading = time.monotonic() + min(10 * everything.took_s, 30)
                self._reading, self.moved = None, everything.moved
                waiting, self._waiting, self._failing = self._waiting, [], False
                self._apply(changes, everything.rows)
                for call in waiting:
                    call()

        def failed(error: Exception) -> None:
            if self._reading is reading:
                self._reading = None
                self._fail(error)

        self._reading = reading = self._background.start(
            read, catch_up, failed=failed, lane="everything", replace=True
        )

    def _apply(self, changes: _Changes, everything: Overview | None = None) -> None:
        if [model.id for model in self.models[:1]] != [model.id for model in changes.models[:1]]:
            self._unsaved_rule = None
        self._mark, self.models, self.second_opinions, self.embedded = changes[1:]
        for model in self.models[:1]:
            self.rule = self._unsaved_rule or model.rule
            self._catalog.threshold = self.rule.threshold
        risen = self._catalog.update(changes.rows, everything)
        # A file without a picture has a row only while it is banned.
        banned = is_one_of(changes.rows["standing"], ["explicit"])
        self._is_stale |= bool((self._catalog.rows.same_rows(changes.rows)[banned] < 0).any())
        was_loaded, self.loaded = self.loaded, self.loaded or everything is not None
        self.changed.emit()
        self.written.emit()
        paths = self._catalog.rows.paths(risen)
        if was_loaded and any(is_new := [path not in self.moved for path in paths]):
            self.came_to_need_a_look.emit(risen[is_new])

    def write(
        self,
        work: Callable[[Library], Any],
        done: Callable[[Any], object] = ignore,
        failed: Callable[[Exception], object] | None = None,
        unsaved: Unsaved | None = None,
    ) -> None:
        """`done` follows when the catalog has the outcome. Until then it shows `unsaved`."""
        mark, catalog = self._mark, self._catalog

        def end(outcome: tuple[Any, _Changes] | Exception) -> None:
            catalog.unsaved = [one for one in catalog.unsaved if one is not unsaved]
            if isinstance(outcome, Exception):
                self.changed.emit()
                (failed or self.failed.emit)(outcome)
            else:
                self._apply(outcome[1])
                done(outcome[0])

        catalog.unsaved += filter(None, [unsaved])
        self._background.start(
            lambda task: (work(task.library), _read_changes(task.library, mark)),
            end,
            failed=end,
            lane=VERDICTS,
        )

    def choose_rule(self, rule: Rule) -> None:
        """The decisions follow once the library has stored it."""
        self.rule = self._unsaved_rule = rule
        self._rule_timer.start(_RULE_DELAY_MS)
        self.changed.emit()

    def save_rule(self) -> None:
        """Store the rule on screen now, so that exports and quarantine agree with it."""
        self._rule_timer.stop()
        if not (rule := self._unsaved_rule):
            return
        model = self.models[0].id  # the model may change before the write

        def end(outcome: Exception | None) -> None:
            if self._unsaved_rule is rule:
                self._unsaved_rule = None
            self._is_stale = True  # a container's record may hide a change to its own picture
            if outcome:
                self.failed.emit(outcome)

        self.write(lambda library: library.set_rule(model, rule), end, end)

    def close(self) -> None:
        self._poll_timer.stop()
        self.save_rule()
