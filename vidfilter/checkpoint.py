"""How long work reports its progress, and is stopped."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Checkpoint(Protocol):
    def __call__(self, fraction: float | None = None, /) -> None:
        """Call it often, with the share that is done, if known. It raises to stop the work."""


def no_checkpoint(fraction: float | None = None, /) -> None:
    """For work that nobody watches."""


_watcher: ContextVar[Checkpoint] = ContextVar("watcher", default=no_checkpoint)


def checkpoint(fraction: float | None = None, /) -> None:
    """The `Checkpoint` of whoever watches this thread's work."""
    _watcher.get()(fraction)


@contextmanager
def watched_by(watcher: Checkpoint) -> Iterator[None]:
    """It holds for this thread alone. Do not yield inside it, or the caller is watched too."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
