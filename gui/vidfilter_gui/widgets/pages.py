"""What the window shows in place of the wall: a welcome, a scan and its summary, or nothing."""

from collections.abc import Callable, Iterable
from typing import Any

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from vidfilter.standings import WORDS, Standing
from vidfilter.text import printable
from vidfilter_gui.controllers.blur import Blur
from vidfilter_gui.state.summary import Summary
from vidfilter_gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    Notice,
    StandingLabel,
    action_button,
    hbox,
    panel,
    plain_label,
    toggle_button,
    vbox,
)
from vidfilter_gui.widgets.menus import Actions
from vidfilter_gui.widgets.theme import program_icon, scaled_font

_INVITATION = (
    "vidfilter looks through its pictures, videos and archives for pornography.\n"
    "Nothing leaves this computer, and no file is moved unless you ask.\n"
    "Every picture is blurred until you reveal it."
)
_LINES: tuple[Standing, ...] = (
    *("explicit", "listed", "copy", "suspected", "possible"),
    *("unexamined", "nothing", "known", "safe"),
)
_ALWAYS = ("suspected", "possible", "unexamined", "nothing")  # the others only if there are any
_NOTHING_MOVED = "No file is moved, changed or deleted unless you ask."


class WelcomePage(QWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        icon = QLabel()
        icon.setPixmap(program_icon().pixmap(72, 72))
        self.heading, self._text = plain_label(bold=1.6), plain_label()
        for label in (icon, self.heading, self._text):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._button = action_button(actions["open"], "Scan a folder…")
        texts = icon, self.heading, self._text
        self.setLayout(
            vbox(STRETCH, *texts, hbox(STRETCH, self._button, STRETCH), STRETCH, spacing=16)
        )

    def display(self, heading: str | None) -> None:
        """Without a heading, it invites a scan."""
        self.heading.setText(heading or "Drop a folder here")
        self._text.setText("" if heading else _INVITATION)
        self._button.setVisible(not heading)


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


class SummaryPage(QWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.heading, self.looked_at = ElidedLabel(), plain_label(wrap=True)
        self.heading.setFont(scaled_font(self.font(), 1.6, bold=True))
        self.notes, self.button = Notice(), QPushButton()
        self.button.setFont(scaled_font(self.font(), 1.1, bold=True))
        self.button.setStyleSheet("padding: 8px 20px")
        self.button.setAutoDefault(True)  # so that Enter presses it
        self.button.clicked.connect(self._take_step)
        self._step: Callable[[], object] = lambda: None
        self.counts = {standing: plain_label(bold=1.3) for standing in _LINES}
        self._lines: dict[Standing, list[QWidget]] = {}
        grid = QGridLayout()
        grid.setHorizontalSpacing(16)
        grid.setVerticalSpacing(10)
        grid.setColumnStretch(2, 1)
        for number, (standing, count) in enumerate(self.counts.items()):
            count.setAlignment(Qt.AlignmentFlag.AlignRight)
            meaning = plain_label(WORDS[standing].meaning)
            self._lines[standing] = [count, StandingLabel(standing), meaning]
            for column, widget in enumerate(self._lines[standing]):
                grid.addWidget(widget, number, column)
        unexamined = toggle_button(actions["unexamined"], "List what was not examined (F8)")
        steps = hbox(self.button, STRETCH, unexamined)
        parts = self.heading, self.looked_at, grid, self.notes, plain_label(_NOTHING_MOVED), steps
        card = panel(vbox(*parts, spacing=20))
        card.setMinimumWidth(92 * self.fontMetrics().averageCharWidth())
        self.setLayout(vbox(STRETCH, hbox(STRETCH, card, STRETCH), STRETCH, STRETCH))
        self.setFocusProxy(self.button)

    def _take_step(self) -> None:
        self._step()

    def display(self, heading: str, summary: Summary, notes: Iterable[str | None]) -> None:
        self.heading.show_text(heading)
        self.looked_at.setText(summary.looked_at)
        for standing, count in self.counts.items():
            count.setText(f"{summary.counts[standing]:,}")
            for widget in self._lines[standing]:
                widget.setVisible(bool(summary.counts[standing]) or standing in _ALWAYS)
        self.notes.show_lines(*notes)

    def offer(self, text: str, step: Callable[[], object], *, enabled: bool) -> None:
        self.button.setText(printable(text))
        self.button.setEnabled(enabled)
        self._step = step
        if enabled and self.isVisible():
            self.button.setFocus()
