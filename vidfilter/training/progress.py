"""The progress display that training and evaluation report to."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    def note(self, message: str) -> None:
        """Print a message that stays on the screen."""

    def track(self, items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
        """Pass the items on, showing how many have gone by."""

    def busy(self, description: str) -> AbstractContextManager[object]:
        """Show that work of unknown length is going on."""
