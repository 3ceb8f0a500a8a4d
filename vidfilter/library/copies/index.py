"""The index of keys, which says what content may show the same footage as some track."""

import json
import sqlite3
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from vidfilter.library.copies.keys import Keys

BUCKET = 64  # a scan reads only so many of the rows that have one key
_SKETCH_BITS = 18  # of 64, that may differ

_ROWS = """SELECT probe.key, content, position, sketch
FROM json_each(:keys) AS probe CROSS JOIN hash_index ON hash_index.key = probe.value"""
_FIRST = f"""content <= coalesce((SELECT content FROM hash_index WHERE key = probe.value
    ORDER BY content LIMIT 1 OFFSET {BUCKET - 1}), {2**62})"""
# The plus makes SQLite go through the key's rows, and not through all that is judged explicit.
JUDGED, UNJUDGED = (
    "+content IN (SELECT content FROM originals)",
    "content NOT IN (SELECT content FROM originals)",
)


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
    alike = np.bitwise_count((sketch ^ probes.sketches[probe]).view(np.uint64)) <= _SKETCH_BITS
    return np.column_stack([content, probes.positions[probe], position])[alike]
