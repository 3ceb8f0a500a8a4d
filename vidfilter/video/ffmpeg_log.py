"""FFmpeg's log: the only place where some of its parts admit to skipping data."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import av.logging

_LOCK = threading.Lock()


@contextmanager
def errors_logged(listen: bool) -> Iterator[list[tuple[int, str, str]]]:
    """(Level, origin, text) entries. Listening while a decoder runs threads can deadlock."""
    if not listen:
        yield []
        return
    with _LOCK, av.logging.Capture() as log:
        level, skipping = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            yield log
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skipping)
