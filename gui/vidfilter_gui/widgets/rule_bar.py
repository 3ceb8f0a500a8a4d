"""The controls of the threshold and the vote."""

from dataclasses import replace
from typing import Any

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QSlider, QWidget

from vidfilter_gui.controllers.review import Review
from vidfilter_gui.widgets.basic import ComboBox, hbox, plain_label

_VOTES = {"majority": "Majority vote", "any": "Any keyframe"}


class RuleBar(QWidget):
    """It starts hidden, and shows itself when a key changes the rule."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._sync = review.sync
        tip = "How many positive keyframes flag a video (V)"
        self._vote = ComboBox(_VOTES, tip, lambda vote: self._change(vote=vote))
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, 100)
        self.slider.setPageStep(5)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.slider.setAccessibleName("Threshold")
        self.slider.setToolTip("The score from which a keyframe is positive ( - and + )")
        self.slider.valueChanged.connect(lambda value: self._change(threshold=value / 100))
        self._value = plain_label()
        parts = plain_label("Threshold"), self.slider, self._value, self._vote
        self.setLayout(hbox(*parts, grow=self.slider))
        review.changed.connect(self._refresh)

    def toggle_vote(self) -> None:
        self.show()
        self._change(vote="any" if self._vote.currentData() == "majority" else "majority")

    def step_threshold(self, hundredths: int) -> None:
        self.show()
        self.slider.setValue(self.slider.value() + hundredths)

    def _change(self, **fields: Any) -> None:
        if self._sync.rule:
            self._sync.choose_rule(replace(self._sync.rule, **fields))

    def _refresh(self) -> None:
        rule = self._sync.rule
        self.slider.setEnabled(rule is not None)
        self._vote.setEnabled(rule is not None)
        if rule:
            self.slider.blockSignals(True)
            self.slider.setValue(round(rule.threshold * 100))
            self.slider.blockSignals(False)
            self._value.setText(f"{rule.threshold:.2f}")
            self._vote.display(rule.vote)
