"""What the window shows while everything is hidden."""

from typing import Any

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QLabel

from vidfilter_gui.controllers.blur import Blur


class CoverPage(QLabel):
    """The key that hides does not also bring back, so that pressing it again does no harm."""

    def __init__(self, blur: Blur) -> None:
        super().__init__("Hidden. Press Enter or click to go on, with the pictures blurred.")
        self._blur = blur
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def keyPressEvent(self, event: Any) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._blur.set_hidden(False)

    def mouseReleaseEvent(self, event: Any) -> None:
        self._blur.set_hidden(False)
