"""Content that the fallback detector doubts.

A keyframe that the detector finds positive is explained if it resembles one of the detector's false
alarms: a keyframe that it also finds positive, and that is judged safe. Other safe keyframes do not
count, since the dressed scene before an explicit one resembles it closely.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from vidfilter.library.database import Library
from vidfilter.library.scores import unpack_scores
from vidfilter.library.verdicts import keyframe_verdicts
from vidfilter.rules import Rule

_FALLBACK_SCORES = """videos JOIN models ON models.id = videos.model AND fallback NOT NULL
LEFT JOIN scores ON video = videos.id AND scores.model = fallback"""
_UNSCORED = "scores IS NULL AND EXISTS (SELECT 1 FROM keyframes WHERE video = videos.id)"


class _Finding(NamedTuple):
    """What the detector found in some content, by keyframe id."""

    false_alarms: list[int]
    positives: list[int]  # those without a verdict, the highest first
    doubtful: bool  # whatever they resemble


def refresh(library: Library) -> None:
    """Called before each commit."""
    with library.writing() as db:
        stale = {sha256 for (sha256,) in db.execute("SELECT sha256 FROM stale_opinions")}
        if not stale:
            return
        findings = _findings(library, stale)
        findings |= _findings(library, _store_false_alarms(library, findings) - stale)
        unexplained = _unexplained(
            library, {sha256: one.positives for sha256, one in findings.items() if one.positives}
        )
        db.executemany("DELETE FROM fallback_findings WHERE sha256 = ?", zip(findings))
        db.executemany("INSERT INTO fallback_findings VALUES (?, ?)", unexplained.items())
        doubted = {one for one, found in findings.items() if found.doubtful or unexplained.get(one)}
        db.executemany("INSERT OR IGNORE INTO second_opinions VALUES (?)", zip(doubted))
        db.executemany(
            "DELETE FROM second_opinions WHERE sha256 = ?", zip(findings.keys() - doubted)
        )
        db.execute("DELETE FROM stale_opinions")


def count_unscored(library: Library) -> int:
    """How many videos without a verdict are doubted because the detector has not scored them."""
    with library.reading() as db:
        return db.execute(
            f"""SELECT count(*) FROM {_FALLBACK_SCORES} WHERE {_UNSCORED}
            AND sha256 NOT IN (SELECT sha256 FROM verdicts)
            AND (sha256 IN (SELECT sha256 FROM files) OR sha256 IN (SELECT sha256 FROM items))"""
        ).fetchone()[0]


def _findings(library: Library, hashes: Collection[str]) -> dict[str, _Finding]:
    findings = dict.fromkeys(hashes, _Finding([], [], doubtful=False))
    query = f"""SELECT videos.id, fallback_threshold, scores, {_UNSCORED}, verdict
        FROM {_FALLBACK_SCORES} LEFT JOIN verdicts USING (sha256) WHERE sha256 = ?"""
    with library.reading() as db:
        for sha256 in sorted(hashes):
            for reading, threshold, packed, unscored, verdict in db.execute(query, (sha256,)):
                scores, rule = unpack_scores(packed), Rule(threshold)
                if unscored:
                    findings[sha256] = _Finding([], [], doubtful=verdict is None)
                elif scores and rule.is_positive(max(scores)):
                    positive = [i for i, score in enumerate(scores) if rule.is_positive(score)]
                    positive.sort(key=scores.__getitem__, reverse=True)
                    findings[sha256] = _finding(library, sha256, reading, positive, verdict)
    return findings


def _finding(
    library: Library, sha256: str, reading: int, positive: list[int], verdict: str | None
) -> _Finding:
    with library.reading() as db:
        query = "SELECT id, start_s FROM keyframes WHERE video = ? ORDER BY id"
        ids, starts = zip(*db.execute(query, (reading,)), strict=True)
        own = keyframe_verdicts(library, sha256, starts)
    said = [(ids[index], own.get(index, verdict)) for index in positive]
    return _Finding(
        [keyframe for keyframe, one in said if one == "safe"],
        [keyframe for keyframe, one in said if one is None],
        doubtful=verdict is None and any(one == "explicit" for _, one in said),
    )


def _store_false_alarms(library: Library, findings: Mapping[str, _Finding]) -> set[str]:
    """Returns the content whose second opinion they may change."""
    now = {keyframe: sha256 for sha256, one in findings.items() for keyframe in one.false_alarms}
    with library.writing() as db:
        before = db.execute(
            """DELETE FROM false_alarms WHERE sha256 IN (SELECT sha256 FROM stale_opinions)
            RETURNING keyframe"""
        ).fetchall()
        db.executemany("INSERT INTO false_alarms VALUES (?, ?)", now.items())
        affected: set[str] = set()
        if any(keyframe not in now for (keyframe,) in before):
            rows = db.execute("SELECT sha256 FROM fallback_findings WHERE unexplained IS NULL")
            affected.update(sha256 for (sha256,) in rows)
        if now:  # also those that were false alarms before, which may have gained embeddings
            rows = db.execute(
                """SELECT unexplained, sha256 FROM fallback_findings WHERE unexplained NOT NULL
                AND sha256 NOT IN (SELECT sha256 FROM stale_opinions)"""
            )
            doubted = dict(rows)
            affected.update(doubted[one] for one in _resembling(library, doubted, now))
    return affected


def _unexplained(library: Library, positives: Mapping[str, list[int]]) -> dict[str, int | None]:
    """For each hash, one of its keyframes that resembles no false alarm."""
    if not positives:
        return {}
    with library.reading() as db:
        false_alarms = [keyframe for (keyframe,) in db.execute("SELECT keyframe FROM false_alarms")]
    # Most content is settled by its highest keyframe, so the others are read only if need be.
    explained = _resembling(library, [ids[0] for ids in positives.values()], false_alarms)
    others = [one for ids in positives.values() if ids[0] in explained for one in ids[1:]]
    explained |= _resembling(library, others, false_alarms)
    return {
        sha256: next((one for one in ids if one not in explained), None)
        for sha256, ids in positives.items()
    }


def _resembling(library: Library, keyframes: Collection[int], others: Collection[int]) -> set[int]:
    if not (keyframes and others):
        return set()
    from vidfilter.library.resemblance import resembling  # late: NumPy takes time to import

    return resembling(library, sorted(keyframes), sorted(others))
