"""Storing a track, and comparing it with the content that the index finds for it.

In a crowd, such as hundreds of copies of one clip, a track is compared with only some of the
others. It is then marked `crowded`, and a verdict makes the further comparisons that it needs.
"""

import json
import sqlite3
from collections.abc import Iterator

import numpy as np

from vidfilter.extractors.hash_track import TICKS_PER_S
from vidfilter.library.copies import index
from vidfilter.library.copies.index import index_keys, probe_keys
from vidfilter.library.copies.matches import Shared, match
from vidfilter.library.copies.track import Spans, Track
from vidfilter.rules import BLOCKING_COPY_SHARE

CROWD = 32  # comparisons for each second of a track, and as many with what is judged explicit
_BAN_EFFORT = 8  # times the probes of a scan
_CONCLUSIVE = 8  # an intro counts as so many of them, and so does a copy that is one of a crowd


def add_track(db: sqlite3.Connection, sha256: str, packed: bytes, fast: bool) -> int:
    """Store it with its matches, and return its id."""
    track = Track(packed)
    (content,) = db.execute(
        "INSERT INTO hashed (sha256, fast, footage) VALUES (?, ?, ?) RETURNING id",
        (sha256, fast, _as_json(track.footage)),
    ).fetchone()
    db.execute("INSERT INTO frame_hashes VALUES (?, ?)", (content, packed))
    if len(track):
        keys, (hits, full) = index_keys(track), index.look_up(db, probe_keys(track))
        index.add(db, content, keys)
        if len(full) and np.isin(keys.keys, full).any():
            _mark_crowded(db, [content])
        if len(hits):
            judged = _among(db, hits, "SELECT 1 FROM originals WHERE content = value")
            _compare(db, content, track, hits[judged])
            _compare(db, content, track, hits[~judged])
    return content


def drop_track(db: sqlite3.Connection, content: int) -> None:
    dropped = db.execute("DELETE FROM frame_hashes WHERE content = ? RETURNING packed", (content,))
    for (packed,) in dropped.fetchall():
        if len(track := Track(packed)):
            index.remove(db, content, index_keys(track))


def compare_with_unblocked(db: sqlite3.Connection, original: int) -> list[int]:
    """Compare newly judged content with what a scan may have left out and is not blocked yet: its
    crowd, and stills of its fast action. Return those that match."""
    track = _load(db, original)
    query = "SELECT crowded FROM hashed WHERE id = ?"
    if not (len(track.between) or db.execute(query, (original,)).fetchone()[0]):
        return []
    probes = probe_keys(track, _BAN_EFFORT)
    hits = _uncompared(db, original, index.look_up_all(db, probes, judged=False))
    blocked = _among(
        db,
        hits,
        f"""SELECT 1 FROM hashed JOIN explicit_copies USING (sha256)
        WHERE hashed.id = value AND share >= {BLOCKING_COPY_SHARE}""",
    )
    _mark_crowded(db, np.unique(hits[blocked, 0]).tolist())
    return _compare(db, original, track, hits[~blocked], every_copy=True)


def compare_with_originals(db: sqlite3.Connection, content: int) -> None:
    """For content that has lost its original, and may have another in its crowd."""
    track = _load(db, content)
    hits = index.look_up_all(db, probe_keys(track), judged=True)
    _compare(db, content, track, _uncompared(db, content, hits))


def _uncompared(db: sqlite3.Connection, content: int, hits: np.ndarray) -> np.ndarray:
    known = _among(db, hits, f"SELECT 1 FROM matches WHERE content = {content} AND other = value")
    return hits[~known & (hits[:, 0] != content)]


def _among(db: sqlite3.Connection, hits: np.ndarray, query: str) -> np.ndarray:
    """For each hit, whether a query on its content, called `value`, finds a row."""
    contents = json.dumps(np.unique(hits[:, 0]).tolist())
    found = db.execute(f"SELECT value FROM json_each(?) WHERE EXISTS ({query})", (contents,))
    return np.isin(hits[:, 0], [content for (content,) in found])


def _compare(
    db: sqlite3.Connection,
    content: int,
    track: Track,
    hits: np.ndarray,
    *,
    every_copy: bool = False,
) -> list[int]:
    """Store the matches, and return with whom. With `every_copy`, only misses are limited."""
    _, seconds = np.unique(track.entries["tick"] // TICKS_PER_S, return_inverse=True)
    compared = np.zeros(seconds.max() + 1, int)
    matched, skipped, candidates = [], [], list(_candidates(hits))
    for other, seeds in candidates:
        shown, count = seconds[seeds[:, 0]], 1
        if compared[shown].min() >= CROWD:
            skipped.append(other)
            continue
        if sides := match(track, _load(db, other), seeds):
            _store(db, content, other, sides[0])
            _store(db, other, content, sides[1])
            matched.append(other)
            if every_copy and sides[0].spans:
                continue
            spans = np.searchsorted(track.starts, sides[0].spans or sides[0].intro)
            shown = np.concatenate([shown, *(seconds[start:end] for start, end in spans)])
            in_crowd = len(candidates) > CROWD and min(side.coverage for side in sides) >= 0.5
            count = _CONCLUSIVE if in_crowd or not sides[0].spans else 1
        compared[shown] += count
    if skipped:
        _mark_crowded(db, [content, *skipped])
    return matched


def _candidates(hits: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each content with its pairs of positions, those with the most first."""
    hits = hits[np.argsort(hits[:, 0], kind="stable")]
    contents, starts, counts = np.unique(hits[:, 0], return_index=True, return_counts=True)
    for at in np.argsort(-counts, kind="stable").tolist():
        yield int(contents[at]), hits[starts[at] : starts[at] + counts[at], 1:]


def _load(db: sqlite3.Connection, content: int) -> Track:
    row = db.execute("SELECT packed FROM frame_hashes WHERE content = ?", (content,)).fetchone()
    return Track(row[0])


def _store(db: sqlite3.Connection, content: int, other: int, side: Shared) -> None:
    row = content, other, side.kind, round(side.coverage, 3), *map(_as_json, side[2:])
    db.execute("INSERT INTO matches VALUES (?, ?, ?, ?, ?, ?)", row)


def _mark_crowded(db: sqlite3.Connection, contents: list[int]) -> None:
    db.execute(
        """UPDATE hashed SET crowded = 1
        WHERE id IN (SELECT value FROM json_each(?)) AND NOT crowded""",
        (json.dumps(contents),),
    )


def _as_json(ticks: Spans) -> str:
    return json.dumps([[edge / TICKS_PER_S for edge in span] for span in ticks])
