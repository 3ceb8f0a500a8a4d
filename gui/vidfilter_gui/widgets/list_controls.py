"""The controls that filter, order and relabel the list."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QComboBox, QGridLayout, QLineEdit, QSlider, QToolButton, QWidget

from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.catalog import GROUPS
from vidfilter_gui.widgets.basic import STRETCH, hbox, plain_label

_GROUP_TIPS = {
    "all": "Every video",
    "flagged": "The vote carries",
    "review": "A keyframe is positive, or only part of the file could be read",
    "clean": "Read without damage, and no keyframe is positive",
    "unreadable": "Failed, read in part, or sound only",
}
_VERDICTS = {
    "any": "Any verdict",
    "none": "Not yet reviewed",
    "explicit": "Judged explicit",
    "safe": "Judged safe",
}
_ORDERS = {"likeliest": "Likeliest first", "unsure": "Least sure first"}
_VOTES = {"majority": "Majority vote", "any": "Any keyframe"}


class ComboBox(QComboBox):
    """Takes no focus, or a verdict's key would change its value."""

    def __init__(self, texts: dict[str, str], tip: str, on_chosen: Callable[[Any], None]) -> None:
        super().__init__()
        for key, text in texts.items():
            self.addItem(text, key)
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.activated.connect(lambda index: on_chosen(self.itemData(index)))

    def display(self, key: str) -> None:
        self.setCurrentIndex(self.findData(key))


class _SearchField(QLineEdit):
    finished = pyqtSignal()

    def keyPressEvent(self, event: Any) -> None:
        super().keyPressEvent(event)
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.finished.emit()


class FilterBar(QWidget):
    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self.groups = {group: self._group_button(group) for group in GROUPS}
        self._verdict = ComboBox(
            _VERDICTS, "Filter by verdict (T)", lambda key: self.change(verdict=key)
        )
        self.search = _SearchField()
        self.search.setPlaceholderText("Search paths  ( / )")
        self.search.setAccessibleName("Search paths")
        self.search.setClearButtonEnabled(True)
        self.search.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.search.textChanged.connect(lambda text: self.change(search=text))
        parts = *self.groups.values(), self._verdict, STRETCH, self.search
        self.setLayout(hbox(*parts, grow=self.search, spacing=4))
        review.changed.connect(self._refresh)

    def _group_button(self, group: str) -> QToolButton:
        button = QToolButton()
        button.setCheckable(True)
        button.setAutoRaise(True)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.setToolTip(f"{_GROUP_TIPS[group]} ({GROUPS.index(group) + 1})")
        button.clicked.connect(lambda: self.change(group=group))
        return button

    def change(self, **fields: Any) -> None:
        self._review.set_view(replace(self._review.catalog.view, **fields))

    def toggle_unreviewed(self) -> None:
        self.change(verdict="any" if self._review.catalog.view.verdict == "none" else "none")

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _refresh(self) -> None:
        catalog = self._review.catalog
        for group, button in self.groups.items():
            button.setText(f"{group.capitalize()}  {catalog.counts[group]:,}")
            button.setChecked(group == catalog.view.group)
        self._verdict.display(catalog.view.verdict)


class RuleBar(QWidget):
    """The order, the vote and the threshold."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review, self._sync = review, review.sync
        self._order = ComboBox(_ORDERS, "The order of the list (O)", self._set_order)
        self._order.setPlaceholderText("By column")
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
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(plain_label("Threshold"), 0, 0)
        grid.addLayout(hbox(self.slider, self._value, grow=self.slider), 0, 1)
        grid.addWidget(plain_label("Flag by"), 1, 0)
        grid.addLayout(hbox(self._vote, STRETCH, plain_label("Order"), self._order), 1, 1)
        review.changed.connect(self._refresh)

    def _set_order(self, order: str) -> None:
        self._review.set_view(replace(self._review.catalog.view, order=order, reverse=False))

    def toggle_order(self) -> None:
        self._set_order("unsure" if self._review.catalog.view.order == "likeliest" else "likeliest")

    def toggle_vote(self) -> None:
        self._change(vote="any" if self._vote.currentData() == "majority" else "majority")

    def step_threshold(self, hundredths: int) -> None:
        self.slider.setValue(self.slider.value() + hundredths)

    def _change(self, **fields: Any) -> None:
        if self._sync.rule:
            self._sync.choose_rule(replace(self._sync.rule, **fields))

    def _refresh(self) -> None:
        rule = self._sync.rule
        self._order.display(self._review.catalog.view.order)
        self.slider.setEnabled(rule is not None)
        self._vote.setEnabled(rule is not None)
        if rule:
            self.slider.blockSignals(True)
            self.slider.setValue(round(rule.threshold * 100))
            self.slider.blockSignals(False)
            self._value.setText(f"{rule.threshold:.2f}")
            self._vote.display(rule.vote)
