"""Each picture and video by itself, wherever it lies, and briefly enough to list them all."""

import os
from collections.abc import Generator, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from vidfilter.library.places import UPLOADED
from vidfilter.library.readings import unpack_scores
from vidfilter.library.records import ITEM_JOINS, JOINS, MARKED, Records
from vidfilter.results import SecondOpinion, VideoResult
from vidfilter.rules import UNREAD, Decision, Rule, Status, Verdict
from vidfilter.standings import Standing, standing_of

_CONTENT = f"""held.sha256, held.size, readings.id, format, fast,
    duration_s, scores, iif(by_score = 'allow', doubted, NULL), holds_items, held.failure NOT NULL,
    coalesce(status, 'failed'), coalesce(by_score, 'allow'), awaits_scan, verdicts.verdict,
    {MARKED}, share, doubts.sha256 NOT NULL, lists.verdict"""
_DATES = f"iif({UPLOADED}, arrived_at, modified_at), arrived_at"
_FILES = f"SELECT path, '', {_DATES}, {_CONTENT}, NULL FROM files AS held {JOINS}"
_ITEMS = f"""SELECT path, held.name, {_DATES}, {_CONTENT}, whole.verdict
    FROM items AS held CROSS JOIN files ON files.sha256 = container
    LEFT JOIN verdicts AS whole ON whole.sha256 = container AND whole.covers_items {ITEM_JOINS}"""
# As in a file's record, a failed read leaves the items of an earlier finding, and no others.
_ALL_ITEMS = f"""{_ITEMS}
    WHERE files.failure IS NULL OR files.decision != 'allow' AND files.reason != 'unread'
    ORDER BY container, position"""
# A container's record can stay the same when its own picture is judged.
_CHANGED_FILES = """path IN (SELECT path FROM files WHERE changed_at > ?1
    UNION SELECT files.path FROM verdict_commands AS commands CROSS JOIN history
        ON command = commands.id CROSS JOIN files USING (sha256) WHERE time > ?1)"""


class Brief(NamedTuple):
    """A file without its items, or an item. The dates are the file's."""

    path: str
    item: str  # empty for the file itself
    modified_at: str | None
    arrived_at: str | None
    content: str | None
    size: int | None
    reading: int | None
    format: str | None
    fast: bool
    duration_s: float | None
    keyframes: int
    peak: float  # -1 without keyframes
    peak_keyframe: int  # or, if the model found nothing, the one that a second opinion doubts
    standing: Standing
    unjudged: Standing  # what it would be without a verdict
    is_unread: bool
    is_copy: bool


class Briefs(Records):
    def briefs(self, changed_after: str | None = None) -> Generator[Brief, None, None]:
        """Files and then items. What has no keyframe is left out, unless it is banned or unread.

        With a time, or the empty string, only those whose decision or verdict has since changed.
        """
        with self.reading() as db:
            if changed_after is None:
                db.execute("PRAGMA cache_size = -32000")  # in KB; hashes lead all over their index
                for query in (f"{_FILES} ORDER BY path", _ALL_ITEMS):
                    listed = self._briefs(db.execute(query))
                    yield from (brief for brief in listed if _shows_something(brief))
                db.execute("PRAGMA shrink_memory")
                return
            for query in (
                f"{_FILES} WHERE {_CHANGED_FILES}",
                f"{_ITEMS} WHERE held.changed_at > ?",
            ):
                yield from self._briefs(db.execute(query, (changed_after,)))

    def most_briefs(self) -> int:
        """No fewer than `briefs` gives in this transaction."""
        return self._value("SELECT count(*) FROM places")

    def _briefs(self, rows: Iterable[Any]) -> Iterator[Brief]:
        encoded, path = b"", ""
        for row in rows:
            if row[0] != encoded:
                encoded, path = row[0], os.fsdecode(row[0])
            packed, doubted, holds_items, failed = row[10:14]
            if holds_items and not row[1]:
                failed = failed or bool(self.why_items_are_missing(row[4]))
            scores = unpack_scores(packed)
            peak = max(scores) if scores else -1.0
            highest = scores.index(peak) if scores else 0
            keyframes = len(scores), peak, highest if doubted is None else doubted
            yield Brief._make((path, *row[1:10], *keyframes, *_answers(failed, *row[14:])))


def _shows_something(brief: Brief) -> bool:
    is_held = (
        brief.unjudged not in ("nothing", "no_picture", "known") or brief.standing == "explicit"
    )
    return is_held or brief.keyframes > 0


@lru_cache(1024)
def _answers(
    failed: bool,
    status: Status,
    by_score: Decision,
    awaits_scan: bool,
    verdict: Verdict | None,
    marked: bool,
    share: float | None,
    second_opinion: bool,
    list_verdict: Verdict | None,
    container_verdict: Verdict | None,
) -> tuple[Standing, Standing, bool, bool]:
    """The last fields of a Brief. Few sets of facts occur, and a record for each is slow."""
    record = VideoResult(
        path=Path(),
        model="",
        rule=Rule(1.0),
        status="failed" if failed else status,
        by_score=by_score,
        awaits_scan=awaits_scan,
        verdict=verdict,
        marked=marked,
        copy_share=share or 0.0,
        second_opinion=SecondOpinion("") if second_opinion else None,
        list_verdict=list_verdict,
        container_verdict=container_verdict,
    ).decide()
    unjudged = standing_of(*record.unjudged_decision())
    return record.standing, unjudged, record.status in UNREAD and unjudged != "known", bool(share)
