"""The controls that filter the list."""

from functools import partial
from pathlib import Path
from typing import Any

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QLineEdit, QMenu, QToolButton, QWidget

from vidfilter.text import printable
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.view import GROUPS, as_prefix, subfolders
from vidfilter_gui.widgets.basic import (
    ELIDE_MIDDLE,
    STRETCH,
    ComboBox,
    accept_copy,
    flat_button,
    hbox,
    local_paths,
    plain_tooltip,
)

_GROUP_TIPS = {
    "all": "Every file",
    "block": "Judged explicit, a copy of such a file, or flagged by the model",
    "review": "In doubt, or not read in full",
    "allow": "Judged safe, or read in full with nothing found",
    "unreadable": "Failed, read in part, or sound only",
}
_VERDICTS = {
    "any": "Any verdict",
    "none": "Not yet reviewed",
    "explicit": "Judged explicit",
    "safe": "Judged safe",
}
_MOST_FOLDERS = 200


class SearchField(QLineEdit):
    finished = pyqtSignal()  # by Enter or Esc
    escaped = pyqtSignal()
    submitted = pyqtSignal(str)  # by Enter, unless it is blank
    picture_dropped = pyqtSignal(object)  # the Path of any one file

    def __init__(self) -> None:
        super().__init__()
        self.setPlaceholderText("Search names  ( / )")
        self.setAccessibleName("Search")
        self.setClearButtonEnabled(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def start(self) -> None:
        self.setFocus()
        self.selectAll()

    def event(self, event: Any) -> bool:
        if event.type() == event.Type.ShortcutOverride and event.key() == Qt.Key.Key_Escape:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: Any) -> None:
        super().keyPressEvent(event)
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.finished.emit()
            if text := self.text().strip():
                self.submitted.emit(text)
        if event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()

    def dragEnterEvent(self, event: Any) -> None:
        if len(local_paths(event.mimeData())) == 1:
            accept_copy(event)
        else:
            super().dragEnterEvent(event)

    def dragMoveEvent(self, event: Any) -> None:
        self.dragEnterEvent(event)

    def dropEvent(self, event: Any) -> None:
        if len(paths := local_paths(event.mimeData())) == 1:
            accept_copy(event)
            self.picture_dropped.emit(paths[0])
        else:
            super().dropEvent(event)


class FilterBar(QWidget):
    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self.groups = {group: self._group_button(group) for group in GROUPS}
        self._verdict = ComboBox(
            _VERDICTS, "Filter by verdict (T)", lambda key: review.change_view(verdict=key)
        )
        self.folder, self.folder_menu = flat_button(), QMenu(self)
        self.folder.setMenu(self.folder_menu)
        self.folder.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.folder_menu.aboutToShow.connect(self._list_folders)
        self.search = SearchField()
        self.search.textChanged.connect(self._search)
        parts = *self.groups.values(), self._verdict, self.folder, STRETCH, self.search
        self.setLayout(hbox(*parts, grow=self.search, spacing=4))
        review.changed.connect(self._refresh)

    def _group_button(self, group: str) -> QToolButton:
        button = flat_button()
        button.setCheckable(True)
        button.setToolTip(f"{_GROUP_TIPS[group]} ({GROUPS.index(group) + 1})")
        button.clicked.connect(lambda: self._review.change_view(group=group))
        return button

    def _search(self, text: str) -> None:
        if text != self._review.catalog.view.search:
            self._review.change_view(search=text)

    def choose_folder(self) -> None:
        self.folder_menu.popup(self.folder.mapToGlobal(self.folder.rect().bottomLeft()))

    def _list_folders(self) -> None:
        catalog, menu = self._review.catalog, self.folder_menu
        folder = catalog.view.folder
        menu.clear()

        def offer(name: str, text: str, count: str = "") -> None:
            show = partial(self._review.change_view, folder=name)
            menu.addAction(f"{self._label(text, 70)}\t{count}", show)

        offer("", "All folders", f"{len(catalog.rows):,}")
        if folder and (parent := str(Path(folder).parent)) != folder:
            offer(parent, f"Up to {parent}")
        menu.addSeparator()
        inside = subfolders(catalog.rows, folder)
        largest = set(sorted(inside, key=inside.__getitem__)[-_MOST_FOLDERS:])
        for name in filter(largest.__contains__, inside):
            offer(name, name.removeprefix(as_prefix(folder)), f"{inside[name]:,}")

    def _label(self, text: str, characters: int) -> str:
        metrics = self.fontMetrics()
        width = characters * metrics.averageCharWidth()
        return metrics.elidedText(printable(text), ELIDE_MIDDLE, width).replace("&", "&&")

    def _refresh(self) -> None:
        catalog = self._review.catalog
        view = catalog.view
        for group, button in self.groups.items():
            button.setText(f"{group.capitalize()}  {catalog.counts[group]:,}")
            button.setChecked(group == view.group)
        self.groups["unreadable"].setVisible(
            bool(catalog.counts["unreadable"]) or view.group == "unreadable"
        )
        self._verdict.display(view.verdict)
        name = Path(view.folder).name or view.folder
        self.folder.setText((f"In {self._label(name, 24)}" if name else "All folders") + " ")
        self.folder.setToolTip(plain_tooltip(view.folder, "Filter by folder (Shift+F)"))
        if self.search.text() != view.search:
            self.search.setText(view.search)
