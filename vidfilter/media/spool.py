"""Keeping bytes that cannot be read in place: in memory, or if there are many, on disk."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.item import LimitReached
from vidfilter.media.source import InMemory, OnDisk

MEMORY_BYTES = 4 << 20
_SPARE_DISK_BYTES, _CHECK_DISK_BYTES = 512 << 20, 64 << 20


class NoRoom(LimitReached):
    """The temporary folder cannot take more. A later scan may succeed."""


def spooled(chunks: Iterable[bytes], name: str, folder: Callable[[], Path]) -> InMemory | OnDisk:
    """A file gets a random name, so `name` never reaches the file system. The caller deletes it."""
    rest, head, size = iter(chunks), [], 0
    for chunk in rest:
        head.append(chunk)
        if (size := size + len(chunk)) > MEMORY_BYTES:
            break
    else:
        return InMemory(b"".join(head), name)
    with ExitStack() as cleanup:
        try:
            path = folder() / uuid.uuid4().hex
            cleanup.callback(path.unlink, missing_ok=True)
            _write(path, (chunk for part in (head, rest) for chunk in part))
        except (OSError, UnreadableError) as error:
            cause = f"the temporary folder cannot be written: {error}; see TMPDIR"
            raise NoRoom(cause) from error
        cleanup.pop_all()
    return OnDisk(path, name)


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    unchecked = 0
    with path.open("xb") as file:
        for chunk in chunks:
            is_due, unchecked = divmod(unchecked + len(chunk), _CHECK_DISK_BYTES)
            if is_due and shutil.disk_usage(path.parent).free < _SPARE_DISK_BYTES:
                raise NoRoom("the temporary folder is nearly full; set TMPDIR to a larger one")
            if chunk == bytes(len(chunk)):
                file.seek(len(chunk), os.SEEK_CUR)  # a hole, so that a bomb fills no disk
            else:
                file.write(chunk)
        file.truncate()
