"""What the window shows while the library holds no files, or while everything is hidden."""

from typing import Any

from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QPainter, QPaintEvent, QPen
from PyQt5.QtWidgets import QLabel, QWidget

from vidfilter_gui.controllers.blur import Blur
from vidfilter_gui.widgets.basic import STRETCH, action_button, hbox, plain_label, vbox
from vidfilter_gui.widgets.menus import MenuActions
from vidfilter_gui.widgets.theme import program_icon, theme_colour

_PRIVACY_NOTE = (
    "Nothing leaves this computer, and no file is moved unless you ask.\n"
    "Every picture is blurred until you reveal it."
)


class WelcomePage(QWidget):
    def __init__(self, actions: MenuActions) -> None:
        super().__init__()
        icon = QLabel()
        icon.setPixmap(program_icon().pixmap(72, 72))
        self.heading, self._text = plain_label(bold=1.6), plain_label()
        for label in (icon, self.heading, self._text):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._button = action_button(actions["open"], "Open folder…")
        self._watching = actions["stop_watching"]
        self._scanning: bool | None = None  # until the library is loaded
        self._watching.changed.connect(self._follow_watching)
        texts = icon, self.heading, self._text
        self.setLayout(
            vbox(STRETCH, *texts, hbox(STRETCH, self._button, STRETCH), STRETCH, spacing=16)
        )

    def display(self, *, loaded: bool, scanning: bool) -> None:
        self._scanning = scanning if loaded else None
        watching = loaded and self._watching.isEnabled()
        heading, text = "Drop a folder here", _PRIVACY_NOTE
        if scanning:
            heading, text = "Scanning…", "Each file appears as soon as it is read."
        elif watching:
            heading, text = "Watching…", "Each file appears as soon as it has arrived."
        elif not loaded:
            heading, text = "Opening the library…", ""
        self.heading.setText(heading)
        self._text.setText(text)
        self._button.setVisible(loaded and not scanning and not watching)
        self.update()

    def _follow_watching(self) -> None:
        if self._scanning is not None:
            self.display(loaded=True, scanning=self._scanning)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._button.isVisible():
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(theme_colour("muted", 110), 1.5, Qt.PenStyle.DashLine))
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(14, 14, -14, -14), 12, 12)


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
