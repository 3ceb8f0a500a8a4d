"""Reading the stored matches, and rejecting one."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from vidfilter.library.places import Places

NOT_REJECTED = """NOT EXISTS (SELECT 1 FROM rejected_matches AS r
    WHERE r.sha256 = one.sha256 AND r.other = two.sha256
    OR r.sha256 = two.sha256 AND r.other = one.sha256)"""
PAIR = "JOIN hashed AS one ON one.id = m.content JOIN hashed AS two ON two.id = m.other"
_SIDE = """{0}.sha256, iif({1}.kind = 'intro', {1}.intro, {1}.spans), {1}.coverage,
    (SELECT duration_s FROM readings WHERE sha256 = {0}.sha256 AND is_current)"""


class Side(NamedTuple):
    """One of two contents that match, from the start of what they share to its end."""

    sha256: str
    start_s: float
    end_s: float
    coverage: float


def _side(sha256: str, spans: str, coverage: float, duration_s: float | None) -> Side:
    shared = json.loads(spans)
    start_s, end_s = shared[0][0], min(shared[-1][1], duration_s or 0.0)
    return Side(sha256, min(start_s, end_s), end_s, coverage)


class Matches(Places):
    def matching_pairs(self, sha256: str | None = None) -> Iterator[tuple[Side, Side]]:
        """Each pair once, or those of some content with that content first."""
        with self.reading() as db:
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

    def repeated_content(self, sha256: str | None = None) -> list[Side]:
        """The whole of each video or picture that lies in several places, or of this one if so."""
        chosen = "WHERE sha256 = :sha256" if sha256 else ""
        with self.reading() as db:
            rows = db.execute(
                f"""SELECT sha256, 0.0, coalesce(duration_s, 0.0), 1.0 FROM readings
                WHERE is_current AND frames AND sha256 IN (
                    SELECT sha256 FROM places {chosen} GROUP BY sha256 HAVING count(*) > 1)
                ORDER BY id""",
                {"sha256": sha256},
            )
            return [Side(*row) for row in rows]

    def copy_groups(self) -> dict[str, str]:
        """For content that is nearly wholly the same footage as other content, the least hash of
        its group. Content whose match with a member was rejected stays out of that group."""
        with self.reading() as db:
            pairs = db.execute(
                f"""SELECT one.sha256, two.sha256 FROM matches AS m {PAIR}
                WHERE kind = 'whole' AND m.content < m.other"""
            ).fetchall()
            rejected = db.execute("SELECT sha256, other FROM rejected_matches").fetchall()
        groups = _connected(pairs)
        apart = {one for one, other in rejected if groups.get(one, one) == groups.get(other, other)}
        return _connected([pair for pair in pairs if apart.isdisjoint(pair)]) if apart else groups

    def set_rejected(self, sha256: str, other: str, rejected: bool) -> None:
        with self.writing() as db:
            db.executemany(
                "DELETE FROM rejected_matches WHERE sha256 = ? AND other = ?",
                [(sha256, other), (other, sha256)],
            )
            if rejected:
                db.execute("INSERT INTO rejected_matches VALUES (?, ?)", (sha256, other))
            self._touched.footage.update((sha256, other))


def _connected(pairs: list[tuple[str, str]]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for pair in pairs:
        small, large = sorted((groups.setdefault(one, [one]) for one in pair), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    distinct = {id(group): group for group in groups.values()}.values()
    return {member: key for group in distinct for key in [min(group)] for member in group}
