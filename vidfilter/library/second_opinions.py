"""Content that a second opinion doubts.

A keyframe that reaches a second opinion's review threshold is explained if it resembles one of that
model's false alarms: a keyframe that also reaches it, and that is judged safe. Other safe keyframes
do not count, since the dressed scene before an explicit one resembles it closely.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from vidfilter.library.models import StoredModel
from vidfilter.library.readings import unpack_scores
from vidfilter.library.vectors import Vectors
from vidfilter.library.verdicts import Verdicts

# The highest score counts, and any score comes before the lack of one.
_STRONGEST = """SELECT sha256, model, doubted, score FROM findings
    WHERE sha256 = ? AND NOT is_explained ORDER BY score DESC, model LIMIT 1"""
# Content that the library's model has not scored keeps its decision, whoever gave it.
_IS_LEFT = """SELECT 1 FROM doubts JOIN readings USING (sha256), rule
    WHERE sha256 = ? AND is_current AND readings.model != rule.model
    AND doubts.model NOT IN (SELECT model FROM second_opinions WHERE model != rule.model)"""


class _Positive(NamedTuple):
    keyframe: int  # its id
    number: int  # its index in its reading
    score: float


class _Opinion(NamedTuple):
    """What one second opinion found in some content."""

    false_alarms: list[int]  # keyframe ids
    positives: list[_Positive]  # those without a verdict, the highest first
    is_missing: bool = False


class SecondOpinions(Vectors, Verdicts):
    def count_unscored_by(self, second_opinion: int) -> int:
        """How many pictures and videos without a verdict are doubted for lack of its scores."""
        query = """SELECT count(*) FROM findings WHERE model = ? AND score IS NULL
            AND NOT is_explained
            AND (sha256 IN (SELECT sha256 FROM files) OR sha256 IN (SELECT sha256 FROM items))"""
        return self._value(query, second_opinion)

    def has_false_alarms(self) -> bool:
        return bool(self._value("SELECT 1 FROM false_alarms"))

    def second_scores(self, reading: int) -> dict[StoredModel, Sequence[float]]:
        """Each second opinion's scores, which are empty if it has given none."""
        query = "SELECT scores FROM scores WHERE reading = ? AND model = ?"
        with self.reading():
            models = self.second_opinions()
            return {one: unpack_scores(self._value(query, reading, one.id)) for one in models}

    def _refresh_second_opinions(self) -> None:
        db, stale = self._connection, self._touched.opinions
        if not (
            stale and self._value("SELECT 1 FROM second_opinions UNION ALL SELECT 1 FROM doubts")
        ):
            return
        found = [self._refresh_findings(model, stale) for model in self.second_opinions()]
        for sha256 in sorted(stale.union(*found)):
            before = db.execute("SELECT * FROM doubts WHERE sha256 = ?", (sha256,)).fetchone()
            now = db.execute(_STRONGEST, (sha256,)).fetchone()
            if now == before or self._value(_IS_LEFT, sha256):
                continue
            if now:
                db.execute("REPLACE INTO doubts VALUES (?, ?, ?, ?)", now)
            else:
                db.execute("DELETE FROM doubts WHERE sha256 = ?", (sha256,))
            if not (now and before):
                self._touched.contents.add(sha256)

    def _refresh_findings(self, model: StoredModel, stale: set[str]) -> set[str]:
        """Returns the content that was looked at again, of which `stale` is a part."""
        db, opinions = self._connection, self._opinions(model, stale)
        opinions |= self._opinions(model, self._store_false_alarms(model.id, opinions) - stale)
        positives = {sha256: one.positives for sha256, one in opinions.items() if one.positives}
        rows = [
            (sha256, model.id, one is None, *(one or [None] * 3))
            for sha256, one in self._unexplained(model.id, positives).items()
        ]
        rows += [
            (sha256, model.id, False, None, None, None)
            for sha256, one in opinions.items()
            if one.is_missing
        ]
        dropped = ((sha256, model.id) for sha256 in opinions)
        db.executemany("DELETE FROM findings WHERE sha256 = ? AND model = ?", dropped)
        db.executemany("INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?)", rows)
        return set(opinions)

    def _opinions(self, model: StoredModel, hashes: Collection[str]) -> dict[str, _Opinion]:
        opinions, level = dict.fromkeys(hashes, _Opinion([], [])), model.rule.held_from
        query = """SELECT readings.id, scores, verdict,
                scores IS NULL AND EXISTS (SELECT 1 FROM keyframes WHERE reading = readings.id)
            FROM readings LEFT JOIN scores ON reading = readings.id AND scores.model = ?
            LEFT JOIN verdicts USING (sha256) WHERE sha256 = ? AND is_current"""
        with self.reading() as db:
            for sha256 in sorted(hashes):
                for reading, packed, verdict, unscored in db.execute(query, (model.id, sha256)):
                    scores = unpack_scores(packed)
                    high = [index for index, score in enumerate(scores) if score >= level]
                    if unscored:
                        opinions[sha256] = _Opinion([], [], is_missing=verdict is None)
                    elif high:
                        high.sort(key=scores.__getitem__, reverse=True)
                        ids, own = self.keyframe_ids(reading), self.keyframe_verdicts(sha256)
                        said = {index: own.get(index, verdict) for index in high}
                        opinions[sha256] = _Opinion(
                            [ids[i] for i in high if said[i] == "safe"],
                            [_Positive(ids[i], i, scores[i]) for i in high if said[i] is None],
                        )
        return opinions

    def _store_false_alarms(self, model: int, opinions: Mapping[str, _Opinion]) -> set[str]:
        """Returns the content whose findings they may change."""
        db, affected = self._connection, set[str]()
        now = {alarm: sha256 for sha256, one in opinions.items() for alarm in one.false_alarms}
        dropped = "DELETE FROM false_alarms WHERE sha256 = ? AND model = ? RETURNING keyframe"
        before = [alarm for sha256 in opinions for alarm in self._column(dropped, sha256, model)]
        added = ((sha256, model, alarm) for alarm, sha256 in now.items())
        db.executemany("INSERT INTO false_alarms VALUES (?, ?, ?)", added)
        if any(alarm not in now for alarm in before):
            explained = "SELECT sha256 FROM findings WHERE model = ? AND is_explained"
            affected.update(self._column(explained, model))
        if now:  # also those that were false alarms before, which may have gained embeddings
            query = "SELECT keyframe, sha256 FROM findings WHERE model = ? AND keyframe NOT NULL"
            rows = db.execute(query, (model,))
            doubted = {one: sha256 for one, sha256 in rows if sha256 not in opinions}
            affected.update(doubted[one] for one in self.resembling(list(doubted), list(now)))
        return affected

    def _unexplained(
        self, model: int, positives: Mapping[str, list[_Positive]]
    ) -> dict[str, _Positive | None]:
        """For each hash, the highest of its keyframes that resembles no false alarm."""
        if not positives:
            return {}
        false_alarms = self._column("SELECT keyframe FROM false_alarms WHERE model = ?", model)
        ranked = [[one.keyframe for one in found] for found in positives.values()]
        # Most content is settled by its highest keyframe, so the others are read only if need be.
        explained = self.resembling([ids[0] for ids in ranked], false_alarms)
        others = [one for ids in ranked if ids[0] in explained for one in ids[1:]]
        explained |= self.resembling(others, false_alarms)
        return {
            sha256: next((one for one in found if one.keyframe not in explained), None)
            for sha256, found in positives.items()
        }
