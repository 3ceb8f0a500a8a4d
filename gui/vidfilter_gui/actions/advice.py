"""The one line of the offer bar that suggests a next step."""

from vidfilter_gui.widgets.offer_bar import Buttons, OfferBar


class Advice:
    """A new topic takes the place of the last, so that the wall loses one line at most."""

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
