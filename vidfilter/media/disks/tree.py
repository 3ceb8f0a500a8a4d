"""What each file system's module gives: folders, and where each file's bytes lie."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from vidfilter.media.source import Locator, Run

ENCRYPTED = "it is encrypted"
# A name, and what reads the entry once it is wanted.
Child = tuple[str, Callable[[], Iterable["Folder | Data"]]]
Dates = Callable[[], Mapping[str, datetime | None]]


class Blocks(NamedTuple):
    """A file system's own account: for some blocks at a time, whether each is in use."""

    start: int
    size: int
    in_use: Callable[[], Iterable[np.ndarray]]

    def free(self) -> Iterator[np.ndarray]:
        """The edges of the ranges that are not, in bytes."""
        done = 0
        for used in self.in_use():
            edges = np.flatnonzero(np.diff(used == 0, prepend=False, append=False))
            yield self.start + self.size * (done + edges)
            done += len(used)


def bits(data: bytes) -> np.ndarray:
    return np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")


class Folder(NamedTuple):
    """`key` tells it from all others of its volume.

    A root states its file system's `size`, and its `blocks` if damage can lose a file unnoticed.
    """

    key: Hashable
    children: Callable[[], Iterable[Child]]
    size: int = 0
    blocks: Blocks | None = None


class Data(NamedTuple):
    """A file's bytes, which are its `runs` of the volume unless a `locator` gives them.

    `suffix` follows the file's name, as for an alternate stream.
    """

    size: int
    runs: Sequence[Run]
    dates: Dates = dict
    locator: Locator | None = None
    failure: str | None = None
    suffix: str = ""


def in_bytes(
    blocks: Iterable[tuple[int | None, int]], block_bytes: int, size: int, valid: int | None = None
) -> list[Run]:
    """Runs of blocks, cut to a file's size. Past its `valid` bytes it reads as zeros."""
    runs, left = list[Run](), size if valid is None else min(size, valid)
    unwritten = size - left
    for first, count in blocks:
        if left <= 0 or count <= 0:
            break
        length = min(count * block_bytes, left)
        runs.append((None if first is None else int(first * block_bytes), int(length)))
        left -= length
    return runs + [(None, int(unwritten))] * bool(unwritten and not left)
