"""Stored verdicts on videos and keyframes."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vidfilter.library.database import Library, checked
from vidfilter.library.history import Change, record_command
from vidfilter.library.scores import unpack_scores
from vidfilter.results import Keyframe
from vidfilter.rules import Verdict


class Review(NamedTuple):
    """A video with a verdict on itself or on some of its keyframes."""

    verdict: Verdict | None
    own: dict[int, Verdict]  # by keyframe index
    keyframes: list[int]  # ids
    scores: tuple[float, ...] | None  # by the model asked about
    max_shot: float
    video: int


def keyframe_verdicts(library: Library, sha256: str, starts: Sequence[float]) -> dict[int, Verdict]:
    """Verdicts by the index of the keyframe whose span holds their time.

    A rescan with other settings can bring two into one span; then explicit wins.
    """
    with library.reading() as db:
        rows = db.execute(
            "SELECT time_s, verdict FROM keyframe_verdicts WHERE sha256 = ? ORDER BY verdict DESC",
            (sha256,),
        )
        return {
            max(bisect_right(starts, time_s) - 1, 0): checked(verdict, str)
            for time_s, verdict in rows
        }


def set_verdicts(
    library: Library,
    verdicts: Mapping[str, Verdict | None],
    *,
    by: str | None = None,
    note: str | None = None,
    paths: Mapping[str, Path] | None = None,
) -> dict[str, Verdict | None]:
    """Set or clear verdicts by content hash, all or none, and return those that they replace.

    One call is one command in the history. `paths` says by which path each hash was named.
    """
    with library.writing():
        changes = [
            Change(sha256, verdict, _replace(library, sha256, verdict), (paths or {}).get(sha256))
            for sha256, verdict in verdicts.items()
        ]
        record_command(library, changes, by, note)
    return {change.sha256: change.previous for change in changes}


def _verdict_of(library: Library, sha256: str) -> Verdict | None:
    with library.reading() as db:
        row = db.execute("SELECT verdict FROM verdicts WHERE sha256 = ?", (sha256,)).fetchone()
    return row[0] if row else None


def _replace(library: Library, sha256: str, verdict: Verdict | None) -> Verdict | None:
    previous = _verdict_of(library, sha256)
    if verdict != previous:
        with library.writing() as db:
            db.execute("DELETE FROM verdicts WHERE sha256 = ?", (sha256,))
            if verdict is not None:
                db.execute("INSERT INTO verdicts VALUES (?, ?)", (sha256, verdict))
    return previous


def set_keyframe_verdict(
    library: Library,
    sha256: str,
    keyframe: Keyframe,
    verdict: Verdict | None,
    *,
    by: str | None = None,
    note: str | None = None,
) -> Verdict | None:
    """Replace every verdict in a keyframe's span, and return the one that it showed before."""
    with library.writing() as db:
        rows = db.execute(
            """SELECT start_s FROM videos JOIN keyframes ON video = videos.id
            WHERE sha256 = ? ORDER BY keyframes.id""",
            (sha256,),
        )
        starts = [start for (start,) in rows]
        index = max(bisect_right(starts, keyframe.time_s) - 1, 0)
        previous = keyframe_verdicts(library, sha256, starts).get(index)
        edges = [-math.inf, *starts[1:], math.inf]
        replaced = db.execute(
            """DELETE FROM keyframe_verdicts WHERE sha256 = ? AND time_s >= ? AND time_s < ?
            RETURNING time_s, verdict""",
            (sha256, edges[index], edges[index + 1]),
        ).fetchall()
        if verdict is not None:
            row = (sha256, keyframe.time_s, verdict)
            db.execute("INSERT INTO keyframe_verdicts VALUES (?, ?, ?)", row)
        change = Change(sha256, verdict, previous, time_s=keyframe.time_s, replaced=replaced)
        record_command(library, [change], by, note)
    return previous


def take_back(library: Library, change: Change) -> bool:
    """Put back what a change replaced, unless something else has since taken its place.

    The caller records it.
    """
    sha256 = change.sha256
    with library.writing() as db:
        if change.time_s is None:
            if intact := _verdict_of(library, sha256) == change.verdict:
                _replace(library, sha256, change.previous)
            return intact
        times = {change.time_s, *(time_s for time_s, _ in change.replaced)}
        rows = db.execute("SELECT * FROM keyframe_verdicts WHERE sha256 = ?", (sha256,))
        found = [row for row in rows if row[1] in times]
        if found != ([(sha256, change.time_s, change.verdict)] if change.verdict else []):
            return False
        db.execute(
            "DELETE FROM keyframe_verdicts WHERE sha256 = ? AND time_s = ?", (sha256, change.time_s)
        )
        restored = [(sha256, *row) for row in change.replaced]
        db.executemany("INSERT INTO keyframe_verdicts VALUES (?, ?, ?)", restored)
    return True


def reviews(library: Library, model: int | None = None) -> Iterator[Review]:
    """Every reviewed video that has keyframes, in order of hash."""
    with library.reading() as db:
        reviewed = db.execute(
            """SELECT id, sha256, verdict, scores, max_shot
            FROM videos LEFT JOIN verdicts USING (sha256)
            LEFT JOIN scores ON video = id AND scores.model = ?
            WHERE sha256 IN (SELECT sha256 FROM verdicts UNION SELECT sha256 FROM keyframe_verdicts)
            ORDER BY sha256""",
            (model,),
        )
        for video, sha256, verdict, packed, max_shot in reviewed:
            rows = db.execute(
                "SELECT id, start_s FROM keyframes WHERE video = ? ORDER BY id", (video,)
            ).fetchall()
            if rows:
                own = keyframe_verdicts(library, sha256, [start for _, start in rows])
                scores = unpack_scores(packed) or None
                if scores and len(scores) != len(rows):
                    raise ValueError("a video has not one score for each keyframe")
                yield Review(
                    verdict, own, [keyframe for keyframe, _ in rows], scores, max_shot, video
                )
