"""Stored verdicts on videos and keyframes."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from vidfilter.library.database import Library, checked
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
    library: Library, verdicts: Mapping[str, Verdict | None]
) -> dict[str, Verdict | None]:
    """Set or clear verdicts by content hash, all or none, and return those that they replace."""
    previous = {}
    with library.writing() as db:
        for sha256, verdict in verdicts.items():
            row = db.execute(
                "DELETE FROM verdicts WHERE sha256 = ? RETURNING verdict", (sha256,)
            ).fetchone()
            previous[sha256] = row[0] if row else None
            if verdict is not None:
                db.execute("INSERT INTO verdicts VALUES (?, ?)", (sha256, verdict))
    return previous


def set_keyframe_verdict(
    library: Library, sha256: str, keyframe: Keyframe, verdict: Verdict | None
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
        db.execute(
            "DELETE FROM keyframe_verdicts WHERE sha256 = ? AND time_s >= ? AND time_s < ?",
            (sha256, edges[index], edges[index + 1]),
        )
        if verdict is not None:
            row = (sha256, keyframe.time_s, verdict)
            db.execute("INSERT INTO keyframe_verdicts VALUES (?, ?, ?)", row)
    return previous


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
