"""What `train` and `evaluate` remember between runs. It may be explicit, so it is private."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import joblib
import platformdirs

from vidfilter.errors import VidfilterError
from vidfilter.training.examples import Note

LIMIT_BYTES = 4_000_000_000
Value = TypeVar("Value")


def cache_folder() -> Path:
    return platformdirs.user_cache_path("vidfilter") / "training"


def _remembered(digest: str, compute: Callable[[], Value]) -> Value:
    return compute()


class Cache:
    def __init__(self, folder: Path) -> None:
        self._memory = joblib.Memory(folder, verbose=0)
        self._remembered = self._memory.cache(_remembered, ignore=["compute"])
        # joblib stores the function's source on first use; workers would race to do that.
        self._remembered.check_call_in_cache("", None)

    def get(self, key: tuple[object, ...], compute: Callable[[], Value]) -> Value:
        """What `compute` gives, or gave for a key with the same repr."""
        return self._remembered(hashlib.sha256(repr(key).encode()).hexdigest(), compute)

    def trim(self) -> None:
        self._memory.reduce_size(bytes_limit=LIMIT_BYTES)


@contextmanager
def open_cache(*, keep: bool, note: Note) -> Iterator[Cache]:
    """The user's cache or, unless `keep`, an empty one that goes when the block ends."""
    cache = _users_cache(note) if keep else None
    if cache is None:
        with tempfile.TemporaryDirectory(prefix="vidfilter-", ignore_cleanup_errors=True) as name:
            yield Cache(Path(name))
        return
    try:
        yield cache
    except VidfilterError:
        cache.trim()
        raise
    cache.trim()  # not on Ctrl-C, which must be quick


def _users_cache(note: Note) -> Cache | None:
    folder = cache_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        return Cache(folder)
    except OSError as error:
        note(f"Going on without the cache in {folder}: {error.strerror or error}")
        return None
