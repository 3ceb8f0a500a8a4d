"""What was not examined, as a row for each reason that opens into its files."""

from collections.abc import Sequence

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QHeaderView, QTreeWidgetItem, QWidget

from vidfilter.operations.unexamined import Group
from vidfilter_gui.widgets.basic import size_text, vbox
from vidfilter_gui.widgets.dialogs import table, table_row
from vidfilter_gui.widgets.theme import scaled_font

_GAP = Qt.ItemDataRole.UserRole
_OPEN_AT_FIRST = 8  # a group of no more files


class UnexaminedTree(QWidget):
    chosen = pyqtSignal(object)  # a Gap

    def __init__(self, groups: Sequence[Group]) -> None:
        super().__init__()
        self._groups, self.tree = groups, table("File", "Cause or size")
        self.tree.setRootIsDecorated(True)
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.tree.itemExpanded.connect(self._fill)
        self.tree.itemActivated.connect(self._activate)
        for group in groups:
            row = table_row(
                self.tree, [f"{group.reason[0].upper()}{group.reason[1:]} ({group.count:,})"]
            )
            row.setFont(0, scaled_font(self.font(), 1, bold=True))
            row.setFirstColumnSpanned(True)
            row.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
            row.setExpanded(group.count <= _OPEN_AT_FIRST)
        self.setLayout(vbox(self.tree))

    def _fill(self, parent: QTreeWidgetItem) -> None:
        if parent.childCount():
            return
        group = self._groups[self.tree.indexOfTopLevelItem(parent)]
        for entry in group.entries:
            name = entry.path if entry.item is None else f"{entry.path} ▸ {entry.item}"
            size = "" if entry.size is None else size_text(entry.size)
            table_row(parent, [name, entry.cause or size]).setData(0, _GAP, entry)
        if more := group.count - len(group.entries):
            table_row(parent, [f"… and {more:,} more; an export names them all"])

    def _activate(self, row: QTreeWidgetItem) -> None:
        if entry := row.data(0, _GAP):
            self.chosen.emit(entry)
