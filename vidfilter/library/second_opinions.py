"""Content that a second opinion doubts.

A keyframe that reaches the second model's review threshold is explained if it resembles one of that
model's false alarms: a keyframe that also reaches it, and that is judged safe. Other safe keyframes
do not count, since the dressed scene before an explicit one resembles it closely.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from vidfilter.library.readings import unpack_scores
from vidfilter.library.vectors import Vectors
from vidfilter.library.verdicts import Verdicts

_SECOND_SCORES = """readings JOIN models ON models.id = readings.model AND is_current
    JOIN models AS second ON second.id = models.fallback
    LEFT JOIN scores ON reading = readings.id AND scores.model = second.id"""
_UNSCORED = "scores IS NULL AND EXISTS (SELECT 1 FROM keyframes WHERE reading = readings.id)"


class _Opinion(NamedTuple):
    """What the second model found in some content, by keyframe id."""

    false_alarms: list[int]
    positives: list[int]  # those without a verdict, the highest first
    is_missing: bool = False


class SecondOpinions(Vectors, Verdicts):
    def count_without_second_opinion(self) -> int:
        """How many videos without a verdict are doubted for lack of the second model's scores."""
        return self._value(
            f"""SELECT count(*) FROM {_SECOND_SCORES} WHERE {_UNSCORED}
            AND sha256 NOT IN (SELECT sha256 FROM verdicts)
            AND (sha256 IN (SELECT sha256 FROM files) OR sha256 IN (SELECT sha256 FROM items))"""
        )

    def _refresh_second_opinions(self) -> None:
        db, stale = self._connection, self._touched.opinions
        if not (stale and self._value("SELECT 1 FROM models WHERE fallback NOT NULL")):
            return
        opinions = self._opinions(stale)
        opinions |= self._opinions(self._store_false_alarms(opinions) - stale)
        unexplained = self._unexplained(
            {sha256: one.positives for sha256, one in opinions.items() if one.positives}
        )
        db.executemany("DELETE FROM fallback_findings WHERE sha256 = ?", zip(opinions))
        db.executemany("INSERT INTO fallback_findings VALUES (?, ?)", unexplained.items())
        for sha256, opinion in opinions.items():
            if opinion.is_missing or unexplained.get(sha256):
                change = "INSERT OR IGNORE INTO second_opinions VALUES (?)"
            else:
                change = "DELETE FROM second_opinions WHERE sha256 = ?"
            if db.execute(change, (sha256,)).rowcount:
                self._touched.contents.add(sha256)

    def _opinions(self, hashes: Collection[str]) -> dict[str, _Opinion]:
        opinions = dict.fromkeys(hashes, _Opinion([], []))
        query = f"""SELECT readings.id, scores, {_UNSCORED}, verdict, min(
                coalesce(second.threshold, second.default_threshold),
                coalesce(second.review_threshold, second.default_review_threshold))
            FROM {_SECOND_SCORES} LEFT JOIN verdicts USING (sha256) WHERE sha256 = ?"""
        with self.reading() as db:
            for sha256 in sorted(hashes):
                for reading, packed, unscored, verdict, level in db.execute(query, (sha256,)):
                    scores = unpack_scores(packed)
                    high = [index for index, score in enumerate(scores) if score >= level]
                    if unscored:
                        opinions[sha256] = _Opinion([], [], is_missing=verdict is None)
                    elif high:
                        high.sort(key=scores.__getitem__, reverse=True)
                        ids, own = self.keyframe_ids(reading), self.keyframe_verdicts(sha256)
                        said = [(ids[index], own.get(index, verdict)) for index in high]
                        opinions[sha256] = _Opinion(
                            [keyframe for keyframe, one in said if one == "safe"],
                            [keyframe for keyframe, one in said if one is None],
                        )
        return opinions

    def _store_false_alarms(self, opinions: Mapping[str, _Opinion]) -> set[str]:
        """Returns the content whose second opinion they may change."""
        db, affected = self._connection, set[str]()
        now = {alarm: sha256 for sha256, one in opinions.items() for alarm in one.false_alarms}
        dropped = "DELETE FROM false_alarms WHERE sha256 = ? RETURNING keyframe"
        before = [alarm for sha256 in opinions for alarm in self._column(dropped, sha256)]
        db.executemany("INSERT INTO false_alarms VALUES (?, ?)", now.items())
        if any(alarm not in now for alarm in before):
            explained = "SELECT sha256 FROM fallback_findings WHERE unexplained IS NULL"
            affected.update(self._column(explained))
        if now:  # also those that were false alarms before, which may have gained embeddings
            query = "SELECT unexplained, sha256 FROM fallback_findings WHERE unexplained NOT NULL"
            doubted = {one: sha256 for one, sha256 in db.execute(query) if sha256 not in opinions}
            affected.update(doubted[one] for one in self.resembling(list(doubted), list(now)))
        return affected

    def _unexplained(self, positives: Mapping[str, list[int]]) -> dict[str, int | None]:
        """For each hash, one of its keyframes that resembles no false alarm."""
        if not positives:
            return {}
        false_alarms = self._column("SELECT keyframe FROM false_alarms")
        # Most content is settled by its highest keyframe, so the others are read only if need be.
        explained = self.resembling([ids[0] for ids in positives.values()], false_alarms)
        others = [one for ids in positives.values() if ids[0] in explained for one in ids[1:]]
        explained |= self.resembling(others, false_alarms)
        return {
            sha256: next((one for one in ids if one not in explained), None)
            for sha256, ids in positives.items()
        }
