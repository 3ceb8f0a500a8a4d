"""Arrays that `train` and `evaluate` keep between runs. They may be explicit, so it is private."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from vidfilter.errors import VidfilterError
from vidfilter.fs.outputs import replacing
from vidfilter.fs.private import create_private_folder, make_private

LIMIT_BYTES = 4_000_000_000


def cache_folder() -> Path:
    return platformdirs.user_cache_path("vidfilter") / "training"


@dataclass(frozen=True)
class Cache:
    """Named arrays by key. Keys are equal if their reprs are."""

    folder: Path

    def load(self, key: object) -> dict[str, np.ndarray] | None:
        try:
            with self._path(key).open("rb") as stream:
                os.utime(stream.name)
                return dict(np.load(stream))
        except (OSError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def save(self, key: object, arrays: Mapping[str, Any]) -> None:
        with replacing(self._path(key)) as stream:
            np.savez(stream, **arrays)

    def trim(self) -> None:
        """Keep the most recently used entries, up to LIMIT_BYTES."""
        total = 0
        with suppress(OSError):  # another run may be trimming too
            for entry in sorted(os.scandir(self.folder), key=lambda one: -one.stat().st_mtime_ns):
                if entry.is_file() and (total := total + entry.stat().st_size) > LIMIT_BYTES:
                    Path(entry).unlink()

    def _path(self, key: object) -> Path:
        return self.folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()}.npz"


@contextmanager
def open_cache(*, keep: bool, note: Callable[[str], None]) -> Iterator[Cache]:
    """The user's cache or, unless `keep`, a temporary one."""
    cache = Cache(cache_folder())
    try:
        if keep:
            create_private_folder(cache.folder)
            make_private(cache.folder)
            tempfile.TemporaryFile(dir=cache.folder).close()
    except OSError as error:
        note(f"Going on without the cache in {cache.folder}: {error.strerror or error}")
        keep = False
    if not keep:
        with tempfile.TemporaryDirectory(prefix="vidfilter-", ignore_cleanup_errors=True) as name:
            yield Cache(Path(name))
        return
    try:
        yield cache
    except VidfilterError:
        cache.trim()
        raise
    cache.trim()  # not on Ctrl-C, which must be quick
