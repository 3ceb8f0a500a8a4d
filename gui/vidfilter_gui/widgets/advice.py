"""A slim line above the list that suggests a next step or announces something."""

from collections.abc import Callable, Mapping

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtGui import QPaintEvent
from PyQt5.QtWidgets import QPushButton, QWidget

from vidfilter_gui.widgets.basic import ElidedLabel, flat_button, hbox, paint_tint


class Advice(QWidget):
    """A new topic takes the place of the last, so that the wall loses one line at most."""

    was_dismissed = pyqtSignal()

    def __init__(self, colour: str = "accent") -> None:
        super().__init__()
        self._colour, self.text, self.button = colour, ElidedLabel(), QPushButton()
        self.topic: str | None = None
        self.dismissed: set[str | None] = set()
        self._step: Callable[[], object] = lambda: None
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(self._take_step)
        close = flat_button("\N{MULTIPLICATION SIGN}")
        close.setToolTip("Dismiss (Shift+X)")
        close.setAccessibleName("Dismiss")
        close.clicked.connect(self.dismiss)
        layout = hbox(self.text, self.button, close, grow=self.text, spacing=6)
        layout.setContentsMargins(12, 2, 3, 2)
        self.setLayout(layout)
        self.hide()

    def _take_step(self) -> None:
        self._step()

    def give(self, topic: str, text: str, step: Mapping[str, Callable[[], object]] = {}) -> None:
        """`step` has the text of the button, if there is one, and what it does."""
        self.topic = topic
        self.text.show_text(text)
        self.button.setVisible(bool(step))
        for label, callback in step.items():
            self.button.setText(label)
            self._step = callback
        self.show()

    def withdraw(self, *topics: str | None) -> None:
        if self.topic in topics:
            self.topic = None
            self.hide()

    def dismiss(self) -> None:
        self.dismissed.add(self.topic)
        self.withdraw(self.topic)
        self.was_dismissed.emit()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        paint_tint(self, self._colour)
