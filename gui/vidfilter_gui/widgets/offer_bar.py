"""Slim lines above the list that offer or announce something, until they are dismissed."""

from collections.abc import Callable, Mapping

from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QPainter, QPaintEvent
from PyQt5.QtWidgets import QPushButton, QWidget

from vidfilter_gui.widgets.basic import ElidedLabel, flat_button, hbox, vbox
from vidfilter_gui.widgets.theme import theme_colour

Buttons = Mapping[str, Callable[[], object]]


class Offer(QWidget):
    def __init__(self, buttons: Buttons, kind: str, dismiss: Callable[[], None]) -> None:
        super().__init__()
        self.text, self.kind = ElidedLabel(), kind
        self.buttons = {text: QPushButton(text) for text in buttons}
        for text, button in self.buttons.items():
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(lambda checked, callback=buttons[text]: callback())
        self.dismiss = flat_button("\N{MULTIPLICATION SIGN}")
        self.dismiss.setToolTip("Dismiss (Shift+X)")
        self.dismiss.setAccessibleName("Dismiss")
        self.dismiss.clicked.connect(lambda: dismiss())
        layout = hbox(self.text, *self.buttons.values(), self.dismiss, grow=self.text, spacing=6)
        layout.setContentsMargins(12, 2, 3, 2)
        self.setLayout(layout)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme_colour(self.kind, 36))
            painter.fillRect(QRectF(0, 0, 3, self.height()), theme_colour(self.kind))


class OfferBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.offers: dict[str, Offer] = {}
        self._on_dismiss: dict[str, Callable[[], object] | None] = {}
        self._layout = vbox(spacing=3)
        self.setLayout(self._layout)
        self.hide()

    def offer(
        self,
        name: str,
        text: str,
        buttons: Buttons | None = None,
        *,
        kind: str = "accent",
        on_dismiss: Callable[[], object] | None = None,
    ) -> None:
        """Show a line, or update the one of this name. `kind` names a colour of the theme.

        Buttons with the same texts as before keep their earlier callbacks.
        """
        old, buttons = self.offers.get(name), buttons or {}
        if not old or list(old.buttons) != list(buttons):
            self.withdraw(name)
            self.offers[name] = Offer(buttons, kind, lambda: self._dismiss(name))
            self._layout.addWidget(self.offers[name])
        self._on_dismiss[name] = on_dismiss
        self.offers[name].kind = kind
        self.offers[name].text.show_text(text)
        self.offers[name].update()
        self.show()

    def withdraw(self, name: str) -> None:
        if offer := self.offers.pop(name, None):
            offer.hide()
            offer.deleteLater()
            self.setVisible(bool(self.offers))

    def dismiss_last(self) -> None:
        if self.offers:
            self._dismiss(next(reversed(self.offers)))

    def _dismiss(self, name: str) -> None:
        self.withdraw(name)
        if on_dismiss := self._on_dismiss.pop(name, None):
            on_dismiss()


class Advice:
    """The one line that suggests a next step.

    A new topic takes the place of the last, so that the wall loses one line at most.
    """

    def __init__(self, offers: OfferBar) -> None:
        self._offers = offers
        self.topic: str | None = None
        self.dismissed: set[str] = set()

    def give(self, topic: str, text: str, buttons: Buttons, kind: str = "accent") -> None:
        if topic != self.topic:  # or buttons with the same texts would keep their callbacks
            self._offers.withdraw("advice")
        self.topic = topic
        self._offers.offer("advice", text, buttons, kind=kind, on_dismiss=self._dismiss)

    def withdraw(self, *topics: str) -> None:
        if self.topic in topics:
            self.topic = None
            self._offers.withdraw("advice")

    def _dismiss(self) -> None:
        self.dismissed.add(self.topic or "")
        self.topic = None
