"""Which footage is judged explicit, and how much of it other content shows."""

import json
import math
import sqlite3
from functools import reduce

from vidfilter.library.copies.listing import NOT_REJECTED, PAIR
from vidfilter.library.copies.spans import Spans, common, length, merged, without
from vidfilter.library.database import Library
from vidfilter.library.verdicts import keyframe_verdicts

INTRO_WITNESSES = 2  # what so many others share as an intro is an intro wherever it turns up
_EDGE_S = 0.125  # hashes place the end of a passage to about this much
_MIN_OVERLAP_S = 0.6


def update_original(library: Library, content: int) -> bool:
    """Bring its row of `originals` up to date, and say whether that changed anything."""
    with library.writing() as db:
        judged = db.execute(
            """SELECT sha256, footage FROM hashed JOIN verdicts USING (sha256)
            WHERE id = ? AND verdict = 'explicit' AND footage != '[]'""",
            (content,),
        ).fetchone()
        if judged is None:
            return db.execute("DELETE FROM originals WHERE content = ?", (content,)).rowcount > 0
        footage = merged(json.loads(judged[1]))
        marks = _marked_spans(library, judged[0])
        marked = common(footage, marks["explicit"])
        spans = without(without(footage, marks["safe"]), _known_intro(db, content))
        changed = db.execute(
            """INSERT INTO originals VALUES (:content, :spans, :marked) ON CONFLICT (content)
            DO UPDATE SET spans = :spans, marked = :marked
            WHERE spans != :spans OR marked != :marked""",
            {
                "content": content,
                "spans": json.dumps(marked or spans or footage),
                "marked": bool(marked),
            },
        )
        return changed.rowcount > 0


def _marked_spans(library: Library, sha256: str) -> dict[str, Spans]:
    """The spans of the keyframes that have each verdict."""
    with library.reading() as db:
        rows = db.execute(
            """SELECT start_s FROM videos JOIN keyframes ON video = videos.id WHERE sha256 = :sha256
            AND EXISTS (SELECT 1 FROM keyframe_verdicts WHERE sha256 = :sha256)
            ORDER BY keyframes.id""",
            {"sha256": sha256},
        )
        starts = [start for (start,) in rows]
    own, edges = keyframe_verdicts(library, sha256, starts), [0.0, *starts[1:], math.inf]
    return {
        verdict: merged(edges[at : at + 2] for at in own if own[at] == verdict)
        for verdict in ("explicit", "safe")
    }


def _known_intro(db: sqlite3.Connection, content: int) -> Spans:
    rows = db.execute(
        "SELECT intro FROM matches WHERE kind = 'intro' AND content = ? ORDER BY other LIMIT ?",
        (content, INTRO_WITNESSES),
    )
    intros = [merged(json.loads(intro)) for (intro,) in rows]
    return reduce(common, intros) if len(intros) == INTRO_WITNESSES else []


def update_copy(db: sqlite3.Connection, content: int) -> bool:
    """Bring its row of `explicit_copies` up to date, and say whether it lost any of its share."""
    row = db.execute(
        """SELECT sha256, original, coalesce(share, 0) FROM hashed
        LEFT JOIN explicit_copies USING (sha256) WHERE id = ?""",
        (content,),
    ).fetchone()
    if row is None:
        return False
    sha256, *stored = row
    rows = db.execute(
        f"""SELECT two.sha256, originals.spans, back.spans, iif(marked, back.intro, '[]')
        FROM matches AS m CROSS JOIN originals ON originals.content = m.other {PAIR}
        JOIN matches AS back ON back.content = m.other AND back.other = m.content
        WHERE m.content = ? AND {NOT_REJECTED} ORDER BY two.sha256 IS ? DESC, m.other""",
        (content, stored[0]),
    )
    original, share = None, 0.0
    for other, explicit, spans, intro in rows.fetchall():
        shown = _share(merged(json.loads(explicit)), merged(json.loads(spans) + json.loads(intro)))
        if shown > share:
            original, share = other, shown
        if share == 1:
            break
    if [original, share] == stored:
        return False
    if original is None:
        db.execute("DELETE FROM explicit_copies WHERE sha256 = ?", (sha256,))
    else:
        db.execute(
            """INSERT INTO explicit_copies VALUES (?, ?, ?) ON CONFLICT (sha256)
            DO UPDATE SET original = excluded.original, share = excluded.share""",
            (sha256, original, share),
        )
    return share < stored[1]


def _share(explicit: Spans, shown: Spans) -> float:
    overlap, total = length(common(explicit, shown)), length(explicit)
    # A passage that only borders on explicit footage may seem to reach a little way into it.
    if not overlap or overlap < min(_MIN_OVERLAP_S, length(shown) / 2, total / 2):
        return 0.0
    return min((overlap + _EDGE_S) / total, 1.0)
