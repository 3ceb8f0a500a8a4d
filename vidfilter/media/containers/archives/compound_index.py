"""The storages and streams of a Microsoft compound file, which is a small FAT file system."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives.unpacking import (
    TRUNCATED,
    ArchiveFile,
    ChunkReader,
    Chunks,
)

MAX_ENTRIES = 100_000
_HEADER = struct.Struct("<30xH12xII8xI4xI4x")
_ENTRY = struct.Struct("<64sHBxIII36xIQ")
_LAST_SECTOR = 0xFFFFFFFA  # higher numbers end a chain, or mean none
_MINI_SECTOR, _MINI_STREAM_BYTES = 64, 4096
_STORAGE, _STREAM = 1, 2
_DAMAGED = "damaged: its list of streams cannot be read"


class Stream(NamedTuple):
    first_sector: int
    size: int


class _Entry(NamedTuple):
    name: str
    kind: int
    siblings: tuple[int, int]
    child: int
    stream: Stream


class CompoundFile:
    def __init__(self, file: ArchiveFile, on_progress: Callable[[], None]) -> None:
        self._file, self._on_progress = file, on_progress
        shift, tables, directory, mini_table, more = _HEADER.unpack(self._exactly(0, _HEADER.size))
        if shift not in (9, 12) or tables << shift > file.size:
            raise UnreadableError(_DAMAGED)
        self._size = 1 << shift
        places = self._exactly(_HEADER.size, 512 - _HEADER.size)
        listed = np.frombuffer(places, "<u4").tolist()
        while len(listed) < tables:
            *further, more = self._numbers([more]).tolist()
            listed += further
        self._table = self._numbers(listed[:tables])
        self._mini_table = self._numbers(self._chain(self._table, mini_table))
        self._directory = list(self._chain(self._table, directory))
        self._mini_sectors = list(self._chain(self._table, self._entry(0).stream.first_sector))
        used = np.flatnonzero(self._table != 0xFFFFFFFF)
        self.end = (int(used.max(initial=0)) + 2) * self._size

    def storages(self) -> Iterator[tuple[str, dict[str, Stream]]]:
        """Each storage's path, as "" or "a/b/", and its streams by name."""
        storages, seen = [("", self._entry(0).child)], {0}
        while storages:
            path, first = storages.pop()
            streams, waiting = {}, [first]
            while waiting:
                if (number := waiting.pop()) > _LAST_SECTOR:
                    continue
                if number in seen:
                    raise UnreadableError(_DAMAGED)
                if len(seen) > MAX_ENTRIES:
                    raise UnreadableError(f"it is over the limit of {MAX_ENTRIES:,} streams")
                seen.add(number)
                entry = self._entry(number)
                waiting += entry.siblings
                if entry.kind == _STORAGE:
                    storages.append((f"{path[-256:]}{entry.name}/", entry.child))
                elif entry.kind == _STREAM:
                    streams[entry.name] = entry.stream
            yield path, dict(sorted(streams.items()))

    def read(self, stream: Stream) -> ChunkReader:
        return ChunkReader(ChunkReader(self._sectors(stream)).take(stream.size))

    def _sectors(self, stream: Stream) -> Chunks:
        if stream.size >= _MINI_STREAM_BYTES:
            for sector in self._chain(self._table, stream.first_sector):
                yield self._file.read_at((sector + 1) * self._size, self._size) or self._cut()
            return
        for sector in self._chain(self._mini_table, stream.first_sector):
            at = self._place(self._mini_sectors, sector * _MINI_SECTOR)
            yield self._file.read_at(at, _MINI_SECTOR) or self._cut()

    def _entry(self, number: int) -> _Entry:
        self._on_progress()
        data = self._exactly(self._place(self._directory, number * _ENTRY.size), _ENTRY.size)
        name, length, kind, left, right, child, first, size = _ENTRY.unpack(data)
        size = size & 0xFFFFFFFF if self._size == 512 else size  # old programs leave the rest unset
        text = name[: max(length - 2, 0)].decode("utf-16-le", "replace")
        return _Entry(text, kind, (left, right), child, Stream(first, size))

    def _place(self, sectors: list[int], offset: int) -> int:
        index, within = divmod(offset, self._size)
        if index >= len(sectors):
            raise UnreadableError(_DAMAGED)
        return (sectors[index] + 1) * self._size + within

    def _chain(self, table: np.ndarray, sector: int) -> Iterator[int]:
        # Each sector lies in the file, so a longer chain is a loop.
        sector_size = self._size if table is self._table else _MINI_SECTOR
        for _ in range(self._file.size // sector_size + 1):
            if sector > _LAST_SECTOR:
                return
            if sector >= len(table):
                break
            yield sector
            sector = int(table[sector])
        raise UnreadableError(_DAMAGED)

    def _numbers(self, sectors: Iterable[int]) -> np.ndarray:
        data = b"".join(self._exactly((sector + 1) * self._size, self._size) for sector in sectors)
        return np.frombuffer(data, "<u4")

    def _exactly(self, start: int, size: int) -> bytes:
        data = self._file.read_at(start, size)
        return data if len(data) == size else self._cut()

    @staticmethod
    def _cut() -> bytes:
        raise UnreadableError(TRUNCATED)
