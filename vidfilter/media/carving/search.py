"""A fast search for many short anchors at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from vidfilter.features.compiled import compiled

_MIXER = 0x9E3779B1


class Anchors:
    """Each has two to four bytes."""

    def __init__(self, anchors: Sequence[bytes]) -> None:
        self._values = np.array([int.from_bytes(one, "little") for one in anchors], np.int64)
        self._masks = np.array([(1 << 8 * len(one)) - 1 for one in anchors], np.int64)
        # By a pair of bytes: bit 0 if an anchor begins with it, and bit 1 if with a byte before it.
        self._pairs = np.zeros(1 << 16, np.uint8)
        # The same by a hash of three bytes, since programs are full of some of those pairs.
        self._triples = np.zeros(1 << 16, np.uint8)
        for one in anchors:
            for third in one[2:3] or range(256):
                self._triples[(one[0] | one[1] << 8 | third << 16) * _MIXER >> 16 & 0xFFFF] = 1
            self._pairs[int.from_bytes(one[:2], "little")] |= 1
            rest = slice(one[1], None, 256) if len(one) == 2 else one[1] + 256 * one[2]
            self._pairs[rest] |= 2

    def find(self, data: bytes, start: int, end: int) -> Iterator[list[int]]:
        """The offset and number of each that begins in this range, in order, but for the last
        three bytes of the data."""
        found = np.empty((256 + 2 * len(self._values), 2), np.int64)
        while start < end:
            count, start = _search(
                data, start, end, self._pairs, self._triples, self._values, self._masks, found
            )
            yield from found[:count].tolist()


@compiled
def _search(
    block: bytes,
    start: int,
    end: int,
    pairs: np.ndarray,
    triples: np.ndarray,
    values: np.ndarray,
    masks: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """Fill `found`, and return how many it holds and where to go on. Every other pair is enough."""
    data = np.frombuffer(block, np.uint8)
    words = data[: len(data) // 2 * 2].view(np.uint16)  # little-endian, as all of Numba's machines
    count, index, last = 0, start // 2, min(end // 2 + 1, len(words))
    while index < last:
        # An unsigned index spares a check for a negative one.
        bits: Any = np.int64(pairs[words[np.uint64(index)]])
        at, index = 2 * index, index + 1
        if not bits:
            continue
        for place in range(max(at - (bits >> 1), start), min(at + (bits & 1), end)):
            word = np.int64(0)
            for offset in range(min(4, len(data) - place)):
                word |= np.int64(data[place + offset]) << 8 * offset
            if not triples[(word & 0xFFFFFF) * _MIXER >> 16 & 0xFFFF]:
                continue
            for number in range(len(values)):
                if word & masks[number] == values[number]:
                    found[count, 0], found[count, 1] = place, number
                    count += 1
        if count >= 256:
            return count, at + 1
    return count, end
