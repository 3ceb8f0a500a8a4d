"""Both thresholds and the vote. The counts above the wall show what a change does."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QGridLayout, QSlider, QWidget

from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.widgets.basic import ComboBox, Notice, action_button, plain_label, vbox
from vidfilter_gui.widgets.menus import Actions

_VOTES = {"majority": "In most keyframes", "any": "In any keyframe"}
_CAVEAT = (
    "A score is not a probability, and no threshold finds everything. These hold for the whole"
    " library. To choose by how much is missed, calibrate."
)


class ThresholdPanel(QWidget):
    def __init__(self, sync: LibrarySync, actions: Actions) -> None:
        super().__init__()
        self._sync, caveat = sync, Notice()
        caveat.show_lines(_CAVEAT)
        tip = "How many keyframes of a video must reach the threshold"
        self.vote = ComboBox(_VOTES, tip, lambda vote: self._change(vote=vote))
        self.slider = _slider("Threshold", lambda value: self._change(threshold=value))
        self.review_slider = _slider("Review threshold", self._set_review_threshold)
        self._threshold, self._review_threshold = plain_label(), plain_label()
        calibrate, grid = action_button(actions["calibrate"], "Calibrate…"), QGridLayout()
        for column, widget in enumerate((self._threshold, self.slider, self.vote)):
            grid.addWidget(widget, 0, column)
        for column, widget in enumerate((self._review_threshold, self.review_slider, calibrate)):
            grid.addWidget(widget, 1, column)
        grid.setColumnMinimumWidth(0, self.fontMetrics().horizontalAdvance("Suspected from 0.0000"))
        grid.setColumnStretch(1, 1)
        self.setLayout(vbox(caveat, grid, spacing=3))
        self.hide()
        sync.changed.connect(self._refresh)

    def _set_review_threshold(self, value: float) -> None:
        """From the threshold up it would have no effect, so there it is off."""
        if rule := self._sync.rule:
            self._change(review_threshold=value if value < round(rule.threshold, 2) else 1.0)

    def _change(self, **fields: Any) -> None:
        if self._sync.rule:
            self._sync.choose_rule(replace(self._sync.rule, **fields))

    def _refresh(self) -> None:
        if not (rule := self._sync.rule):
            return
        lower = rule.held_from
        for slider, value in ((self.slider, rule.threshold), (self.review_slider, lower)):
            slider.blockSignals(True)
            slider.setValue(round(value * 100))
            slider.blockSignals(False)
        self._threshold.setText(f"Suspected from {rule.threshold:.2f}")
        exact = f"{lower:.2f}" if lower == round(lower, 2) else f"{lower:.4f}"
        self._review_threshold.setText(f"Possible from {exact if lower < rule.threshold else '—'}")
        self.vote.display(rule.vote)


class _Slider(QSlider):
    def wheelEvent(self, event: Any) -> None:
        """A turn of the wheel that was meant for the wall must not change the library's rule."""


def _slider(name: str, on_moved: Callable[[float], None]) -> QSlider:
    slider = _Slider(Qt.Orientation.Horizontal)
    slider.setRange(0, 100)
    slider.setPageStep(5)
    slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    slider.setAccessibleName(name)
    slider.setToolTip(name)
    slider.valueChanged.connect(lambda value: on_moved(value / 100))
    return slider
