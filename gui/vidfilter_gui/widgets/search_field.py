"""The search box."""

from typing import Any

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QLineEdit

from vidfilter_gui.widgets.dropping import accept_copy, local_paths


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
