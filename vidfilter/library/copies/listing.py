"""Reading the stored matches, and rejecting one."""

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

from vidfilter.library.database import Library

NOT_REJECTED = """NOT EXISTS (SELECT 1 FROM rejected_matches AS r
    WHERE r.sha256 = one.sha256 AND r.other = two.sha256
    OR r.sha256 = two.sha256 AND r.other = one.sha256)"""
PAIR = "JOIN hashed AS one ON one.id = m.content JOIN hashed AS two ON two.id = m.other"
_SIDE = """{0}.sha256, iif({1}.kind = 'intro', {1}.intro, {1}.spans), {1}.coverage,
    (SELECT duration_s FROM videos WHERE sha256 = {0}.sha256)"""


class Place(NamedTuple):
    path: str
    item: str | None


class Side(NamedTuple):
    """One of two contents that match, from the start of what they share to its end."""

    sha256: str
    start_s: float
    end_s: float
    coverage: float


def matching_pairs(library: Library, sha256: str | None = None) -> Iterator[tuple[Side, Side]]:
    """Each pair once, or those of some content with that content first."""
    with library.reading() as db:
        rows = db.execute(
            f"""SELECT {_SIDE.format("one", "m")}, {_SIDE.format("two", "back")}
            FROM matches AS m {PAIR}
            JOIN matches AS back ON back.content = m.other AND back.other = m.content
            WHERE {"one.sha256 = :sha256" if sha256 else "m.content < m.other"}
            AND (m.kind != 'intro' OR back.kind != 'intro') AND {NOT_REJECTED}
            ORDER BY m.content, m.other""",
            {"sha256": sha256},
        )
        for row in rows:
            yield _side(*row[:4]), _side(*row[4:])


def _side(sha256: str, spans: str, coverage: float, duration_s: float | None) -> Side:
    shared = json.loads(spans)
    start_s, end_s = shared[0][0], min(shared[-1][1], duration_s or 0.0)
    return Side(sha256, min(start_s, end_s), end_s, coverage)


def places_of(library: Library, sha256: str) -> list[Place]:
    with library.reading() as db:
        rows = db.execute(
            "SELECT path, item FROM places WHERE sha256 = ? ORDER BY path, item", (sha256,)
        )
        return [Place(os.fsdecode(path), item) for path, item in rows]


def repeated_content(library: Library, sha256: str | None = None) -> list[Side]:
    """The whole of each video or picture that lies in several places, or of this one if it does."""
    chosen = "WHERE sha256 = :sha256" if sha256 else ""
    with library.reading() as db:
        rows = db.execute(
            f"""SELECT sha256, 0.0, coalesce(duration_s, 0.0), 1.0 FROM videos
            WHERE frames AND sha256 IN (
                SELECT sha256 FROM places {chosen} GROUP BY sha256 HAVING count(*) > 1)
            ORDER BY id""",
            {"sha256": sha256},
        )
        return [Side(*row) for row in rows]


def whole_matches(library: Library) -> list[tuple[str, str]]:
    """The pairs that are nearly wholly the same footage."""
    with library.reading() as db:
        return db.execute(
            f"""SELECT one.sha256, two.sha256 FROM matches AS m {PAIR}
            WHERE kind = 'whole' AND m.content < m.other"""
        ).fetchall()


def rejections(library: Library) -> list[tuple[str, str]]:
    with library.reading() as db:
        return db.execute("SELECT sha256, other FROM rejected_matches").fetchall()


def set_rejected(library: Library, sha256: str, other: str, rejected: bool) -> None:
    pair = {"one": sha256, "two": other}
    with library.writing() as db:
        db.execute(
            """DELETE FROM rejected_matches
            WHERE sha256 = :one AND other = :two OR sha256 = :two AND other = :one""",
            pair,
        )
        if rejected:
            db.execute("INSERT INTO rejected_matches VALUES (:one, :two)", pair)
        db.execute(
            "INSERT INTO pending_copies SELECT id FROM hashed WHERE sha256 IN (:one, :two)", pair
        )
