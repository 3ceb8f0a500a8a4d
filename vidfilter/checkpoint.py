"""How long work reports its progress, and is stopped."""

from typing import Protocol


class Checkpoint(Protocol):
    def __call__(self, fraction: float | None = None, /) -> None:
        """Call it often, with the share that is done, if known. It raises to stop the work."""


def no_checkpoint(fraction: float | None = None, /) -> None:
    """For work that nobody watches."""
