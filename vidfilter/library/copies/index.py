"""The index of keys, which says what content may show the same footage as some track.

The hashes of one picture are likely to share keys in whatever orientation.
Of a key word's eight orientations the lowest is the key. Its sketch is 64 bits of the hash in that
same orientation, and rules out most chance hits without loading a track.
"""

import json
import sqlite3
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from vidfilter.extractors.hash_track import BANDS, BETWEEN, CELLS, KEY_BITS, KEY_CELLS, WEAK_BITS
from vidfilter.library.copies.track import Track, bits_of

# Every entry of a short track has a key, and every other of a long one.
_MIN_KEYS, _DENSE_KEYS = 32, 128
_LEAST_PROBES, _PROBES_PER_ENTRY, _MOST_PROBES = 384, 24, 12_000
_DENSE_PROBING_ENTRIES = 5000
_FAST_BITS = 48

_SKETCH_CELLS = np.concatenate([CELLS[8:40], CELLS[8:40, ::-1]]).astype(np.uint64)
_SKETCH_BITS = (16 * _SKETCH_CELLS[:, 0] + _SKETCH_CELLS[:, 1]).astype(int)

BUCKET = 64  # a scan reads only so many of the rows that have one key
_MOST_BITS_APART = 18  # of a sketch's 64

_ROWS = """SELECT probe.key, content, position, sketch
FROM json_each(:keys) AS probe CROSS JOIN hash_index ON hash_index.key = probe.value"""
_FIRST = f"""content <= coalesce((SELECT content FROM hash_index WHERE key = probe.value
    ORDER BY content LIMIT 1 OFFSET {BUCKET - 1}), {2**62})"""
# The plus makes SQLite go through the key's rows, and not through all that is judged explicit.
JUDGED, UNJUDGED = (
    "+content IN (SELECT content FROM originals)",
    "content NOT IN (SELECT content FROM originals)",
)


def _masks(frequencies: np.ndarray) -> np.ndarray:
    """The bits that change when a picture is left alone, mirrored, flipped, and both."""
    weights = 1 << np.arange(frequencies.shape[-2], dtype=np.uint64)
    flip, mirror = ((frequencies[..., axis] % 2 == 1) @ weights for axis in (0, 1))
    return np.array([0 * flip, mirror, flip, mirror ^ flip])


_KEY_MASKS, _SKETCH_MASKS = _masks(KEY_CELLS).astype(np.int64), _masks(_SKETCH_CELLS + 1)


class Keys(NamedTuple):
    """In order of key, each key once."""

    keys: np.ndarray
    positions: np.ndarray  # of their entries in the track
    sketches: np.ndarray


def index_keys(track: Track) -> Keys:
    """The keys under which a track is stored. They also remove it, so none may ever be dropped."""
    words = track.entries["words"]
    chosen = np.zeros(words.shape, bool)
    for layer in (track, *track.windows):
        count = max(len(layer) // 2, min(len(layer), _DENSE_KEYS), min(layer.words.size, _MIN_KEYS))
        turns = np.arange(count)
        chosen[layer.first + turns * len(layer) // count, turns % 2, turns % BANDS] = True
    # In fast action no neighbour can stand in for a frame, so it has a key in each band.
    chosen[track.entries["layer"] == BETWEEN] = True
    chosen[np.flatnonzero(track.changes > _FAST_BITS), 0] = True
    return _keys(track, words[chosen][:, None], *np.nonzero(chosen))


def probe_keys(track: Track, effort: int = 1) -> Keys:
    """The keys to look up: also with their weakest bits changed, the more the shorter it is."""
    step = 1 if len(track) <= _DENSE_PROBING_ENTRIES else 2
    words = track.entries["words"][::step]
    positions, views, bands = np.indices(words.shape).reshape(3, -1)
    words = words.reshape(-1, 1)
    each = _LEAST_PROBES / len(track) + _PROBES_PER_ENTRY
    most = effort * min(each * len(track.entries), _MOST_PROBES)
    for weak in range(WEAK_BITS):
        if 2 * words.size <= most:
            words = np.hstack([words, words ^ 1 << (words >> KEY_BITS + 5 * weak & 31)])
    return _keys(track, words, positions * step, views, bands)


def _keys(
    track: Track, words: np.ndarray, positions: np.ndarray, views: np.ndarray, bands: np.ndarray
) -> Keys:
    """`words` has a row for each position, view and band."""
    words = words & 2**KEY_BITS - 1
    masks = _KEY_MASKS[:, bands, None]
    turned = np.concatenate([words ^ masks, _swapped(words, KEY_BITS // 2) ^ masks])
    keys, first = np.unique(turned.min(axis=0) | bands[:, None] << KEY_BITS, return_index=True)
    orientations, rows = turned.reshape(8, -1)[:, first].argmin(axis=0), first // words.shape[1]
    bits = bits_of(track.entries["hashes"][positions, views]).take(_SKETCH_BITS, axis=1)
    sketches = np.packbits(bits, axis=1, bitorder="little").view("<u8")[rows, 0]
    sketches = np.where(orientations < 4, sketches, _swapped(sketches, 32))
    return Keys(keys, positions[rows], (sketches ^ _SKETCH_MASKS[orientations % 4]).view(np.int64))


def _swapped(words: np.ndarray, half: int) -> np.ndarray:
    """As for the transposed picture."""
    return (words & 2**half - 1) << half | words >> half


class Hits(NamedTuple):
    """The rows that resemble some probes, and the keys that have too many rows to read."""

    rows: np.ndarray  # of a content, a position in the probing track, and a position in its own
    full: np.ndarray


def add(db: sqlite3.Connection, content: int, keys: Keys) -> None:
    rows = zip(keys.keys.tolist(), repeat(content), keys.positions.tolist(), keys.sketches.tolist())
    db.executemany("INSERT INTO hash_index VALUES (?, ?, ?, ?)", rows)


def remove(db: sqlite3.Connection, content: int, keys: Keys) -> None:
    rows = zip(keys.keys.tolist(), repeat(content))
    db.executemany("DELETE FROM hash_index WHERE key = ? AND content = ?", rows)


def look_up(db: sqlite3.Connection, probes: Keys) -> Hits:
    """The first rows of each key; and beyond those, the first that are judged explicit."""
    rows = _rows(db, probes.keys, _FIRST)
    full = np.flatnonzero(np.bincount(rows[:, 0]) >= BUCKET)
    judged = [
        _rows(db, probes.keys[[at]], f"{JUDGED} LIMIT {BUCKET}") + np.array([at, 0, 0, 0])
        for at in full
    ]
    return Hits(_alike(np.concatenate([rows, *judged]), probes), probes.keys[full])


def look_up_all(db: sqlite3.Connection, probes: Keys, *, judged: bool) -> np.ndarray:
    """As `Hits.rows`, of all the content that is judged explicit, or of all that is not."""
    return _alike(_rows(db, probes.keys, JUDGED if judged else UNJUDGED), probes)


def _rows(db: sqlite3.Connection, keys: np.ndarray, condition: str) -> np.ndarray:
    rows = db.execute(f"{_ROWS} WHERE {condition}", {"keys": json.dumps(keys.tolist())})
    return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 4)


def _alike(rows: np.ndarray, probes: Keys) -> np.ndarray:
    probe, content, position, sketch = rows.T
    alike = np.bitwise_count((sketch ^ probes.sketches[probe]).view(np.uint64)) <= _MOST_BITS_APART
    return np.column_stack([content, probes.positions[probe], position])[alike]
