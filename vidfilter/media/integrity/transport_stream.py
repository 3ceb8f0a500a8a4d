"""MPEG-TS at the level of its packets, since PyAV never sees a stream that begins late."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vidfilter.media.integrity.padding import TS_BYTES, TS_STRIDES, Peek

_SYNC = 0x47
_SURE_PACKETS = 4
_BLOCK_PACKETS = 1 << 12
_MAX_LOSSES = 10_000


class Run(NamedTuple):
    """Packets that follow each other, as rows of bytes."""

    start: int
    end: int
    packets: np.ndarray

    @property
    def pids(self) -> np.ndarray:
        return (self.packets[:, 1].astype(int) & 0x1F) << 8 | self.packets[:, 2]

    def offsets_of(self, pid: int) -> np.ndarray:
        stride = (self.end - self.start) // len(self.packets)
        return self.start + stride * np.flatnonzero(self.pids == pid)

    def video_pids(self) -> set[int]:
        """Those in which an unscrambled unit of video begins."""
        rows = np.flatnonzero((self.packets[:, 1] & 0xC0 == 0x40) & (self.packets[:, 3] < 0x40))
        has_field = self.packets[rows, 3] & 0x20
        payload = np.where(has_field, 5 + self.packets[rows, 4].astype(int), 4)
        heads = self.packets[
            rows[:, None], (payload[:, None] + np.arange(4)).clip(max=TS_BYTES - 1)
        ]
        is_video = (heads[:, :3] == (0, 0, 1)).all(axis=1) & (heads[:, 3] >> 4 == 0xE)
        return set(self.pids[rows][is_video].tolist())


def stride_at(peek: Peek, offset: int) -> int | None:
    """The distance between packets, if some begin here."""
    data = peek(offset, _SURE_PACKETS * max(TS_STRIDES))
    return next((n for n in TS_STRIDES if data[::n].startswith(b"G" * _SURE_PACKETS)), None)


def unbroken(peek: Peek, start: int, end: int, stride: int) -> Iterator[Run]:
    """The whole packets from `start` on, until they give way to something else."""
    while True:
        data = peek(start, max(min(_BLOCK_PACKETS * stride, end - start), 0))
        count = (len(data) + stride - TS_BYTES) // stride
        rows = np.frombuffer(data.ljust(count * stride), np.uint8, count * stride)
        packets = rows.reshape(count, stride)[:, :TS_BYTES]
        lost = np.flatnonzero(packets[:, 0] != _SYNC)
        count = int(lost[0]) if len(lost) else count
        if count:
            yield Run(start, start + count * stride, packets[:count])
        if count < _BLOCK_PACKETS:
            return
        start += count * stride


def runs(peek: Peek, end: int) -> Iterator[Run]:
    """All packets, past holes."""
    offset = 0
    for _ in range(_MAX_LOSSES):
        if not (found := _next_packets(peek, offset, end)):
            return
        offset = found[0] + 1
        for run in unbroken(peek, found[0], end, found[1]):
            offset = run.end - (found[1] - TS_BYTES)
            yield run


def _next_packets(peek: Peek, start: int, end: int) -> tuple[int, int] | None:
    size, reach = 1 << 16, _SURE_PACKETS * max(TS_STRIDES)
    for offset in range(start, end, size):
        is_sync = np.frombuffer(peek(offset, size + reach).ljust(size + reach), np.uint8) == _SYNC
        found = []
        for stride in TS_STRIDES:
            steps = range(0, _SURE_PACKETS * stride, stride)
            begins = np.logical_and.reduce([is_sync[step : step + size] for step in steps])
            if begins.any():
                found.append((offset + int(begins.argmax()), stride))
        if found:
            return min(found)
    return None
