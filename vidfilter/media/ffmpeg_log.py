"""FFmpeg's log: the only place where some demuxers and decoders report skipped data."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

import av.logging

Log = Sequence[tuple[int, str, str]]

_LOCK = threading.Lock()


def capture_errors(enabled: bool) -> AbstractContextManager[Log]:
    """(Level, origin, text) entries. Capturing while a decoder runs threads can deadlock."""
    return _capturing() if enabled else nullcontext(())


@contextmanager
def _capturing() -> Iterator[Log]:
    with _LOCK, av.logging.Capture() as log:
        level, skipping = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            yield log
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skipping)
