"""A stored track of hashes, looked up by time and turned or mirrored, and spans of its time."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from vidfilter.extractors.hash_track import (
    BETWEEN,
    ENTRY,
    PAGE,
    PLACE_SHIFT,
    SAMPLE,
    WHOLE,
    WINDOW,
    distance,
)
from vidfilter.media.box import Box

ORIENTATIONS = 8  # the bits of one say: mirror, flip, and before those, transpose
_ODD = np.indices((16, 16)) % 2 == 0  # by row and by column; frequencies count from 1
_NEGATED = np.array([np.zeros_like(_ODD[0]), _ODD[1], _ODD[0], _ODD[0] ^ _ODD[1]])
_MASKS = np.packbits(_NEGATED.reshape(4, 256), axis=1, bitorder="little").view("<u8")

Spans = list[tuple[float, float]]  # (start, end) in order of time; none overlap
Window = tuple[Box, np.ndarray]  # its place and its hashes


def bits_of(hashes: np.ndarray) -> np.ndarray:
    return np.unpackbits(np.ascontiguousarray(hashes).view(np.uint8), axis=-1, bitorder="little")


def oriented(hashes: np.ndarray, orientation: int) -> np.ndarray:
    """Within a few bits, the hashes that the pictures would have in another orientation."""
    if orientation >= 4:
        bits = bits_of(hashes).reshape(-1, 16, 16).transpose(0, 2, 1).reshape(-1, 256)
        hashes = np.packbits(bits, axis=1, bitorder="little").view("<u8").reshape(hashes.shape)
    return hashes ^ _MASKS[orientation % 4]


class Track:
    """The entries of one layer that have a hash. Times are in ticks."""

    def __init__(self, packed: bytes, layer: int = WHOLE) -> None:
        self._packed = packed
        entries = np.frombuffer(packed, ENTRY)
        # Those of every layer, as the index numbers them.
        self.entries = entries[entries["hashes"][:, 0].any(axis=1)]
        self.first = int(self.entries["layer"].searchsorted(layer))
        entries = entries[entries["layer"] == layer]
        self.end = int(entries["tick"][-1]) + int(entries["ticks"][-1]) if len(entries) else 0
        entries = self.entries[self.entries["layer"] == layer]
        self.starts = entries["tick"].astype(np.int64)
        self.ends = self.starts + entries["ticks"]
        self.flags = entries["flags"]
        self.hashes = np.ascontiguousarray(entries["hashes"])
        self.words = entries["words"]
        self.ticks = int(entries["ticks"].sum())
        self.is_page = bool((self.flags & PAGE).all())
        self.is_sparse = bool((self.flags & SAMPLE).any()) and self.ticks > 2 * len(entries)

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def between(self) -> "Track":
        return Track(self._packed, BETWEEN)

    @cached_property
    def windows(self) -> list["Track"]:
        layers = range(WINDOW, int(self.entries["layer"][-1]) + 1)
        return list(filter(len, (Track(self._packed, layer) for layer in layers)))

    def windows_at(self, position: int) -> list[Window]:
        shown = self.entries[self.entries["tick"] == self.starts[position]]
        return [
            (Box(*(entry["words"][:, :2] >> PLACE_SHIFT).ravel().tolist()), entry["hashes"])
            for entry in shown[shown["layer"] >= WINDOW]
        ]

    def at(self, ticks: np.ndarray) -> np.ndarray:
        """The position of the entry that shows at each tick, or -1."""
        positions = np.searchsorted(self.starts, ticks, "right") - 1
        return np.where(ticks < self.ends[positions], positions, -1)

    @cached_property
    def changes(self) -> np.ndarray:
        """By how many bits each entry differs from the less similar of its neighbours."""
        steps = np.concatenate([[0], distance(self.hashes[1:, 0], self.hashes[:-1, 0]), [0]])
        return np.maximum(steps[1:], steps[:-1])

    @cached_property
    def footage(self) -> Spans:
        if not len(self):
            return []
        breaks = np.flatnonzero(self.starts[1:] > self.ends[:-1])
        starts, ends = self.starts[[0, *breaks + 1]], self.ends[[*breaks, -1]]
        return list(zip(starts.tolist(), ends.tolist(), strict=True))


def merged(spans: Iterable[Sequence[float]], gap: float = 0.0) -> Spans:
    """Any spans as `Spans`, joined across gaps of up to `gap`."""
    result: Spans = []
    for start, end in sorted(map(tuple, spans)):
        if result and start <= result[-1][1] + gap:
            result[-1] = result[-1][0], max(result[-1][1], end)
        elif start < end:
            result.append((start, end))
    return result


def common(spans: Spans, others: Spans) -> Spans:
    result, one, two = [], 0, 0
    while one < len(spans) and two < len(others):
        start, end = max(spans[one][0], others[two][0]), min(spans[one][1], others[two][1])
        if start < end:
            result.append((start, end))
        one, two = (one + 1, two) if spans[one][1] < others[two][1] else (one, two + 1)
    return result


def without(spans: Spans, others: Spans) -> Spans:
    edges = [float("-inf"), *(edge for span in others for edge in span), float("inf")]
    return common(spans, list(zip(edges[::2], edges[1::2], strict=True)))


def length(spans: Spans) -> float:
    return sum(end - start for start, end in spans)
