"""The controls that filter the list."""

from functools import partial
from pathlib import Path
from typing import Any

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QLineEdit, QMenu, QToolButton, QWidget

from vidfilter.text import printable
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.ordering import subfolders
from vidfilter_gui.state.overview import as_prefix
from vidfilter_gui.state.view import GROUPS, KIND_FILTERS, SIZE_FILTERS
from vidfilter_gui.widgets.basic import (
    ELIDE_MIDDLE,
    STRETCH,
    ComboBox,
    flat_button,
    hbox,
    plain_tooltip,
)

_MOST_FOLDERS = 200


class SearchField(QLineEdit):
    finished = pyqtSignal()  # by Enter or Esc
    escaped = pyqtSignal()
    submitted = pyqtSignal(str)  # by Enter, unless it is blank

    def __init__(self) -> None:
        super().__init__()
        self.setPlaceholderText("Search  ( / )")
        self.setAccessibleName("Search")
        self.setClearButtonEnabled(True)
        self.setAcceptDrops(False)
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


class GroupBar(QWidget):
    """A button for each group, with its count, and the search."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review, self.search = review, SearchField()
        self.groups = {name: self._group_button(name) for name in GROUPS}
        self.search.textChanged.connect(self._search)
        self.search.escaped.connect(review.blur.hide_if_revealed)
        parts = *self.groups.values(), STRETCH, self.search
        self.setLayout(hbox(*parts, grow=self.search, spacing=4))
        review.changed.connect(self._refresh)

    def _group_button(self, name: str) -> QToolButton:
        button = flat_button()
        button.setCheckable(True)
        button.setToolTip(f"{GROUPS[name].meaning} ({[*GROUPS].index(name) + 1})")
        button.clicked.connect(lambda: self._review.change_view(group=name))
        return button

    def _search(self, text: str) -> None:
        if text != self._review.catalog.view.search:
            self._review.change_view(search=text)

    def _refresh(self) -> None:
        catalog = self._review.catalog
        for name, button in self.groups.items():
            button.setText(f"{GROUPS[name].title}  {catalog.counts[name]:,}")
            button.setChecked(name == catalog.view.group)
        if self.search.text() != catalog.view.search:
            self.search.setText(catalog.view.search)


class FilterBar(QWidget):
    """The folder or container, the kind and the size."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review, change = review, review.change_view
        self.folder, self.folder_menu = flat_button(), QMenu(self)
        self.folder.setAutoRaise(False)
        self.folder.setMenu(self.folder_menu)
        self.folder.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.folder_menu.aboutToShow.connect(self._list_folders)
        self.kind = ComboBox(KIND_FILTERS, "Filter by kind", lambda key: change(kind=key))
        sizes = {text: text for text in SIZE_FILTERS}
        self.sizes = ComboBox(sizes, "Filter by size", lambda key: change(size=key))
        self.setLayout(hbox(self.folder, self.kind, self.sizes, spacing=4))
        review.changed.connect(self._refresh)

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
        view = self._review.catalog.view
        name = Path(view.folder).name or view.folder
        self.folder.setText((f"In {self._label(name, 24)}" if name else "All folders") + "  ")
        self.folder.setToolTip(plain_tooltip(view.folder, "Filter by folder or archive (Shift+F)"))
        self.kind.display(view.kind)
        self.sizes.display(view.size)
