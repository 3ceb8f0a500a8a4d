"""Both thresholds and the vote, over a histogram, with the estimated misses."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QPalette, QShowEvent
from PyQt5.QtWidgets import QGridLayout, QSlider, QWidget

from vidfilter.checkpoint import watched_by
from vidfilter.library import Library
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.tasks.background_reading import BackgroundReading
from vidfilter_gui.tasks.threads import Task, error_message
from vidfilter_gui.widgets.basic import STRETCH, ComboBox, Notice, plain_label, vbox
from vidfilter_gui.widgets.histogram import Histogram
from vidfilter_gui.widgets.theme import theme_colour

if TYPE_CHECKING:
    from vidfilter.operations.miss_evidence import Evidence

_VOTES = {"majority": "Majority vote", "any": "Any keyframe"}


class ThresholdPanel(QWidget):
    """It starts hidden, and shows itself when a key changes the rule."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._sync = sync = review.sync
        self._evidence: Evidence | None = None
        self._model_names: list[str] = []
        self._peaks = np.empty(0)
        self._read_for: object = None  # the catalog's columns, which are new when its files are
        self._reading = BackgroundReading(
            sync.runner, review.library, _gather, self._take_evidence, self._show_failure
        )
        self.histogram, self.misses = Histogram(), Notice()
        tip = "How many positive keyframes block a video (V)"
        self._vote = ComboBox(_VOTES, tip, lambda vote: self._change(vote=vote))
        tip = "The score from which a keyframe is positive ( - and + )"
        self.slider = _slider("Threshold", tip, lambda value: self._change(threshold=value))
        tip = "The score from which a file goes to review (Ctrl with - and +)"
        self.review_slider = _slider("Review threshold", tip, self._set_review_threshold)
        self._threshold, self._review_threshold = plain_label(), plain_label()
        self._review_threshold.setMinimumWidth(
            self.fontMetrics().horizontalAdvance("Review from 0.0000")
        )
        self._legend = {name: plain_label(f"▮ judged {name}") for name in ("explicit", "safe")}
        self._grid = grid = QGridLayout()
        grid.setVerticalSpacing(1)
        grid.addLayout(vbox(STRETCH, *self._legend.values(), spacing=0), 0, 0)
        grid.addWidget(self.histogram, 0, 1)
        grid.addWidget(self._threshold, 1, 0)
        grid.addWidget(self.slider, 1, 1)
        grid.addWidget(self._review_threshold, 2, 0)
        grid.addWidget(self.review_slider, 2, 1)
        grid.setColumnStretch(1, 1)
        # The text is on top, so that a change in its length moves no slider.
        self.setLayout(vbox(self.misses, grid, spacing=3))
        review.changed.connect(self._refresh)
        sync.saved.connect(self.read_again)

    def add_buttons(self, *buttons: QWidget) -> None:
        self._grid.addLayout(vbox(self._vote, *buttons, spacing=2), 0, 2, 3, 1)

    def toggle_vote(self) -> None:
        self.show()
        self._change(vote="any" if self._vote.currentData() == "majority" else "majority")

    def step(self, slider: QSlider, hundredths: int) -> None:
        self.show()
        slider.setValue(slider.value() + hundredths)

    def read_again(self) -> None:
        self._read_for = None
        self._refresh()

    def showEvent(self, event: QShowEvent | None) -> None:
        self.read_again()

    def _set_review_threshold(self, value: float) -> None:
        """From the threshold up it would have no effect, so there it is off."""
        if rule := self._sync.rule:
            self._change(review_threshold=value if value < round(rule.threshold, 2) else 1.0)

    def _change(self, **fields: Any) -> None:
        if self._sync.rule:
            self._sync.choose_rule(replace(self._sync.rule, **fields))

    def _take_evidence(self, evidence: "Evidence") -> None:
        self._evidence = evidence
        self.histogram.marks = {"explicit": evidence.explicit, "safe": evidence.safe}
        self._refresh()

    def _show_failure(self, error: Exception) -> None:
        self._evidence, self.histogram.marks = None, {}
        self.misses.show_lines(f"No estimate of the misses. {error_message(error)}")

    def _refresh(self) -> None:
        rule = self._sync.rule
        for control in (self.slider, self.review_slider, self._vote):
            control.setEnabled(rule is not None)
        if not rule:
            self.histogram.display(np.empty(0), None)
            return
        lower = rule.held_from
        for slider, value in ((self.slider, rule.threshold), (self.review_slider, lower)):
            slider.blockSignals(True)
            slider.setValue(round(value * 100))
            slider.blockSignals(False)
        self._threshold.setText(f"Threshold {rule.threshold:.2f}")
        exact = f"{lower:.2f}" if lower == round(lower, 2) else f"{lower:.4f}"
        self._review_threshold.setText(f"Review from {exact if lower < rule.threshold else '—'}")
        self._vote.display(rule.vote)
        if self.isVisible():
            self._show_figures()

    def _show_figures(self) -> None:
        columns, rule = self._sync.catalog.columns, self._sync.rule
        if self._model_names != self._sync.model_names:
            self._model_names, self._read_for = self._sync.model_names, None
            self._evidence, self.histogram.marks = None, {}
            self.misses.show_lines("Estimating the misses…", kind="accent")
        if self._read_for is not columns:
            self._read_for = columns
            self._reading.request()
            # Another model's scores are on another scale.
            rows, name = self._sync.catalog.rows.values(), self._model_names[0]
            self._peaks = columns["peak"][[bool(r.scores) and r.model == name for r in rows]]
        self.histogram.display(self._peaks, rule)
        for verdict, label in self._legend.items():
            palette = label.palette()
            palette.setColor(QPalette.ColorRole.WindowText, theme_colour(verdict))
            label.setPalette(palette)
        if self._evidence and rule:
            misses = self._evidence.misses(rule)
            self.misses.show_lines(misses.summary, kind="review" if misses.caveats else "accent")


def _gather(library: Library, task: Task) -> "Evidence":
    from vidfilter.operations.miss_evidence import gather_evidence

    with watched_by(lambda fraction=None: task.checkpoint()):
        return gather_evidence(library)


def _slider(name: str, tip: str, on_moved: Callable[[float], None]) -> QSlider:
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setRange(0, 100)
    slider.setPageStep(5)
    slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    slider.setAccessibleName(name)
    slider.setToolTip(tip)
    slider.valueChanged.connect(lambda value: on_moved(value / 100))
    return slider
