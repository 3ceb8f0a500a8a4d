"""Small widgets, layouts and drops. All set their text format, or Qt would guess at HTML."""

import html
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from PyQt5.QtCore import QLocale, QMimeData, QRectF, QSize, Qt
from PyQt5.QtGui import QPainter, QPaintEvent
from PyQt5.QtWidgets import (
    QAction,
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from vidfilter.standings import Standing
from vidfilter.text import printable
from vidfilter_gui.widgets.theme import paint_standing, scaled_font, theme_colour

STRETCH = None
ELIDE_MIDDLE = Qt.TextElideMode.ElideMiddle
MIDDLE_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def plain_tooltip(*lines: str | None) -> str:
    text = "<br>".join(html.escape(printable(line)) for line in lines if line)
    return f'<p style="white-space: pre-wrap">{text}</p>' if text else ""


def size_text(size: int) -> str:
    return QLocale.c().formattedDataSize(size, 1, QLocale.DataSizeFormat.DataSizeSIFormat)


def plain_label(text: str = "", *, wrap: bool = False, bold: float = 0) -> QLabel:
    """`bold` is the size of a bold font, relative to the usual one."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(wrap)
    if bold:
        label.setFont(scaled_font(label.font(), bold, bold=True))
    return label


class ElidedLabel(QLabel):
    """One line of text, elided rather than widening the window."""

    def __init__(self, text: str = "", *, muted: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self._muted = muted
        self.show_text(text)

    def show_text(self, text: str) -> None:
        self.setText(printable(text))
        self.setToolTip(plain_tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent | None) -> None:
        text = self.fontMetrics().elidedText(self.text(), ELIDE_MIDDLE, self.width())
        with QPainter(self) as painter:
            if self._muted:
                painter.setPen(theme_colour("muted"))
            painter.drawText(self.rect(), MIDDLE_LEFT, text)


class StandingLabel(QWidget):
    def __init__(self, standing: Standing = "nothing") -> None:
        super().__init__()
        self.standing = standing
        self.setFont(scaled_font(self.font(), 1.1))
        metrics = self.fontMetrics()
        self.setFixedSize(metrics.horizontalAdvance("__Confirmed explicit__"), metrics.height() + 6)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            paint_standing(painter, QRectF(self.rect()).adjusted(1, 0, 0, 0), self.standing)


def paint_tint(widget: QWidget, kind: str) -> None:
    """A background in a colour of the theme."""
    with QPainter(widget) as painter:
        painter.fillRect(widget.rect(), theme_colour(kind, 36))
        painter.fillRect(QRectF(0, 0, 3, widget.height()), theme_colour(kind))


class Notice(QLabel):
    """Text on a tinted background, hidden while empty."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setContentsMargins(12, 6, 8, 6)
        policy = self.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)
        self._kind = "muted"
        self.hide()

    def show_lines(self, *lines: str | None, kind: str = "muted") -> None:
        """`kind` names a colour of the theme."""
        self._kind = kind
        self.update()
        self.setText("\n".join(printable(line) for line in lines if line))
        self.setVisible(bool(self.text()))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        paint_tint(self, self._kind)
        super().paintEvent(event)


class _SingleClickButton(QPushButton):
    def mouseDoubleClickEvent(self, event: Any) -> None:
        """A verdict moves on, so the second click would judge a file that has not been seen."""


def action_button(action: QAction, text: str) -> QPushButton:
    """A button that takes no focus, acts once on a double click, and is enabled with its action."""
    button = _SingleClickButton(text)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def follow() -> None:
        button.setToolTip(action.toolTip())
        button.setEnabled(action.isEnabled())

    follow()
    button.clicked.connect(action.trigger)
    action.changed.connect(follow)
    return button


def flat_button(text: str = "") -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setAutoRaise(True)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button


def toggle_button(action: QAction, text: str) -> QToolButton:
    """A flat button, which is down while its action is checked."""
    button = flat_button()
    action.setIconText(text)
    button.setDefaultAction(action)
    return button


class ComboBox(QComboBox):
    """Takes no focus, or a verdict's key would change its value."""

    def __init__(
        self, texts: Mapping[str, str], tip: str, on_chosen: Callable[[Any], None]
    ) -> None:
        super().__init__()
        for key, text in texts.items():
            self.addItem(text, key)
        self._choices = len(texts)
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.activated.connect(lambda index: on_chosen(self.itemData(index)))

    def wheelEvent(self, event: Any) -> None:
        """Nor does the wheel change it."""

    def display(self, key: str, otherwise: str = "") -> None:
        """A key that is not among the choices is shown as one more, named `otherwise`."""
        if self.itemData(self._choices) != key or self.itemText(self._choices) != otherwise:
            self.removeItem(self._choices)
        if self.findData(key) < 0:
            self.addItem(otherwise, key)
        self.setCurrentIndex(self.findData(key))


def _box(
    kind: type[QHBoxLayout | QVBoxLayout],
    *items: QWidget | QLayout | None,
    grow: QWidget | None = None,
    spacing: int = -1,
) -> QBoxLayout:
    """A layout without margins, in which `grow` takes the spare room."""
    layout = kind()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item, int(item is grow))
    return layout


hbox, vbox = partial(_box, QHBoxLayout), partial(_box, QVBoxLayout)


def panel(layout: QLayout, margin: int = 0) -> QWidget:
    widget = QWidget()
    layout.setContentsMargins(margin, margin, margin, margin)
    widget.setLayout(layout)
    return widget


def local_paths(data: QMimeData) -> list[Path]:
    """Dropped files, decoded from the URLs' bytes, since a name need not be UTF-8."""
    urls = [url for url in data.urls() if url.isLocalFile()]
    if os.name == "nt":
        return [Path(url.toLocalFile()) for url in urls]
    return [
        Path(os.fsdecode(unquote_to_bytes(urlsplit(url.toEncoded().data()).path))) for url in urls
    ]


def accept_copy(event: Any) -> None:
    """Never a move, after which the source would delete the files."""
    if event.possibleActions() & Qt.DropAction.CopyAction:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
