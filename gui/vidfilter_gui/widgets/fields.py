"""Fields and lists that several dialogs share."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import get_args

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QCheckBox, QComboBox, QFormLayout, QTreeWidget, QTreeWidgetItem, QWidget

from vidfilter.rules import Decision
from vidfilter.text import printable
from vidfilter_gui.state.catalog import Catalog
from vidfilter_gui.state.row import URGENCY
from vidfilter_gui.widgets.basic import STRETCH, hbox, plain_tooltip


def form(*rows: tuple[str, QWidget]) -> QFormLayout:
    layout = QFormLayout()
    layout.setSpacing(10)
    for label, field in rows:
        layout.addRow(label, field)
    return layout


def choice(texts: Iterable[tuple[object, str]]) -> QComboBox:
    """`currentData` gives the value that goes with the chosen text."""
    box = QComboBox()
    box.setMinimumContentsLength(30)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for value, text in texts:
        box.addItem(printable(text), value)
    return box


def scope_choice(catalog: Catalog) -> QComboBox:
    """The whole library, or the folder that the list is filtered by, as a list of paths."""
    folder = catalog.view.folder
    only = [([Path(folder)], f"Only {folder}")] if folder else []
    box = choice([*only, ([], "The whole library")])
    box.setToolTip("For one folder, first filter the list by it (Shift+F)")
    return box


class DecisionBoxes(QWidget):
    def __init__(self, catalog: Catalog, checked: Collection[Decision], *, counts: bool) -> None:
        super().__init__()
        urgency = catalog.columns["urgency"]
        urgency = urgency * (urgency >= URGENCY["review"])
        self.boxes: dict[Decision, QCheckBox] = {}
        for decision in get_args(Decision):
            count = f" ({(urgency == URGENCY[decision]).sum():,})" * counts
            self.boxes[decision] = QCheckBox(f"&{decision.capitalize()}{count}")
            self.boxes[decision].setChecked(decision in checked)
            self.boxes[decision].toggled.connect(self._keep_one)
        self.setLayout(hbox(*self.boxes.values(), STRETCH, spacing=14))

    @property
    def chosen(self) -> list[Decision]:
        return [decision for decision, box in self.boxes.items() if box.isChecked()]

    def _keep_one(self) -> None:
        if not self.chosen:
            self.sender().setChecked(True)


def table(*headings: str) -> QTreeWidget:
    tree = QTreeWidget()
    tree.setHeaderLabels(headings)
    tree.setUniformRowHeights(True)
    tree.setRootIsDecorated(False)
    tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    return tree


def table_row(parent: QTreeWidget | QTreeWidgetItem, texts: Sequence[str]) -> QTreeWidgetItem:
    row = QTreeWidgetItem(parent, [printable(text) for text in texts])
    for column, text in enumerate(texts):
        row.setToolTip(column, plain_tooltip(text))
    return row
