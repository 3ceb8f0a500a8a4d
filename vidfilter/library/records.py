"""The records of files and items, and the decision that is stored with each.

A container's decision follows from one item for each `state` among its items, which an index
finds. So a change to an item costs the same however many others lie beside it.
"""

import hashlib
import json
import os
import sys
from array import array
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import count, pairwise
from pathlib import Path
from typing import Any, get_args

from vidfilter.errors import VidfilterError
from vidfilter.library.database import checked
from vidfilter.library.exhibits import ExhibitPaths, Exhibits
from vidfilter.library.models import RULE, stored_rule
from vidfilter.library.readings import unpack_scores
from vidfilter.library.verdicts import Verdicts
from vidfilter.results import Keyframe, SecondOpinion, Totals, VideoResult, is_within
from vidfilter.rules import GRAVEST_FIRST, UNREAD, Decision, Rule, Status, Verdict
from vidfilter.text import timestamp

MARKED = """EXISTS (SELECT 1 FROM keyframe_verdicts
    WHERE sha256 = held.sha256 AND verdict = 'explicit')"""
_CONTENT = f"""held.sha256, readings.id, status, message, frames, shots, duration_s, fast, format,
    holds_items, scores, votes, by_score, positives, awaits_scan, verdicts.verdict, {MARKED},
    original, share, (SELECT name FROM models WHERE id = doubts.model), doubts.score,
    doubted, md5, sha1, lists.name, lists.verdict, held.metadata, models.name, {RULE}"""
_JOINS = """CROSS JOIN rule
    LEFT JOIN digests ON digests.sha256 = held.sha256
    LEFT JOIN lists ON lists.id = {}
    LEFT JOIN readings ON readings.sha256 = held.sha256 AND is_current
    LEFT JOIN models ON models.id = coalesce(readings.model, rule.model)
    LEFT JOIN scores ON scores.reading = readings.id AND scores.model = readings.model
    LEFT JOIN verdicts ON verdicts.sha256 = held.sha256
    LEFT JOIN explicit_copies ON explicit_copies.sha256 = held.sha256
    LEFT JOIN doubts ON doubts.sha256 = held.sha256"""
JOINS, ITEM_JOINS = (
    _JOINS.format("digests.list"),
    _JOINS.format("coalesce(digests.list, held.list)"),
)
_KEPT_ON_FAILURE = (
    "path",
    "model",
    "rule",
    "sha256",
    "content",
    "verdict",
    "marked",
    "md5",
    "sha1",
    "list_name",
    "list_verdict",
    "metadata",
)
_PLACE = "failure, held.size, decision, reason, changed_at"
_FILES = f"SELECT path, state, arrived_at, {_PLACE}, {_CONTENT} FROM files AS held {JOINS}"
_ITEMS = f"""SELECT container, position, state, copy_share, held.name, is_hashed, is_cover,
    {_PLACE}, (SELECT verdict FROM verdicts WHERE sha256 = container AND covers_items),
    deleted, {_CONTENT} FROM items AS held {ITEM_JOINS}"""
_ONE_OF_EACH_STATE = """container = ?1 AND position IN (
    WITH RECURSIVE states (state) AS (SELECT '' UNION ALL
        SELECT (SELECT min(state) FROM items WHERE container = ?1 AND state > states.state)
        FROM states WHERE state NOT NULL)
    SELECT (SELECT position FROM items WHERE container = ?1 AND state = states.state
        ORDER BY copy_share DESC, position DESC) FROM states)"""
_NOT_READ = "it has not been read yet"
# So that records share their strings.
_WORDS = {word: word for word in (*get_args(Status), *get_args(Decision))}
_DECISIONS = {pair: pair for pair in GRAVEST_FIRST}


def _own_record(
    path: Path, row: Sequence[Any], container_verdict: Verdict | None = None
) -> tuple[VideoResult, bool]:
    """What is stored of some content, and whether it holds items."""
    sha256, reading, status, message, frames, shots, duration_s, fast, format = row[:9]
    holds_items, packed, votes, by_score, positives, awaits_scan, verdict, marked = row[9:17]
    original, share, doubter, doubt, doubted, md5, sha1, on_list, listed_as = row[17:26]
    metadata, model, *rule = row[26:]
    record = VideoResult(
        path=path,
        status="failed",
        message=_NOT_READ,
        model=sys.intern(model or "starter"),
        rule=stored_rule(*rule) if model or reading else Rule(1.0),
        sha256=checked(sha256, str | None),
        content=sha256,
        verdict=verdict,
        container_verdict=container_verdict,
        marked=bool(marked),
        md5=md5,
        sha1=sha1,
        list_name=on_list,
        list_verdict=listed_as,
    )
    if metadata:
        record.metadata = checked(json.loads(metadata), dict)
    if listed_as == "safe" and not reading:
        record.status, record.message = "ok", "it is on a safe list, and was not decoded"
    if reading:
        if not (status in _WORDS and by_score in _WORDS) or (frames and not packed):
            raise ValueError("a file has no valid result")
        record.reading, record.status = reading, _WORDS[status]
        record.message, record.format = checked(message, str | None), format and sys.intern(format)
        record.frames, record.shots, record.fast = int(frames), int(shots), bool(fast)
        record.duration_s = checked(duration_s, float | None)
        record.scores, record.positive_keyframes = unpack_scores(packed), positives
        record.votes = checked(votes, bytes)
        record.by_score, record.awaits_scan = _WORDS[by_score], bool(awaits_scan)
        record.copy_of, record.copy_share = original, share or 0.0
        record.second_opinion = doubter and SecondOpinion(doubter, doubt, doubted)
    return record.decide(), bool(holds_items)


class Records(Exhibits, Verdicts):
    def records(
        self,
        paths: Iterable[str | Path] | None = None,
        *,
        keyframes: bool = False,
        brief: bool = False,
        most_items: int | None = None,
    ) -> Generator[VideoResult, None, None]:
        """Every file's record in order of path, or those of the `paths` that have one.

        With `brief`, it has only enough of its items for its decision, status, label and verdict.
        So has one of over `most_items`, whose figures still count them all.
        """
        with self.reading() as db:
            exhibits = self.exhibit_paths()
            if paths is None:
                db.execute("PRAGMA cache_size = -32000")  # in KB; hashes lead all over their index
                rows: Iterable[Any] = db.execute(f"{_FILES} ORDER BY path")
            else:
                one = f"{_FILES} WHERE path = ?"
                rows = (row for path in paths for row in db.execute(one, (os.fsencode(path),)))
            for row in rows:
                file = self._file(row, brief=brief, most_items=most_items)
                file = _in_exhibit(_as_stored(file, row[5:7]), exhibits)
                yield self.with_keyframes(file) if keyframes else file

    def record_at(
        self, path: str | Path, *, keyframes: bool = True, most_items: int | None = None
    ) -> VideoResult | None:
        records = list(self.records([path], keyframes=keyframes, most_items=most_items))
        return records[0] if records else None

    def part_at(self, path: str | Path, item: str = "") -> VideoResult | None:
        """The record of a file or an item as if it held no items, however many it does."""
        with self.reading() as db:
            row = db.execute(f"{_FILES} WHERE path = ?", (os.fsencode(path),)).fetchone()
            if not row:
                return None
            own, holds_items = _own_record(Path(path), row[8:])
            if item:
                position = "SELECT position FROM items WHERE container = ?1 AND name = ?2"
                named = f"{_ITEMS} WHERE container = ?1 AND position = ({position})"
                found = db.execute(named, (own.content, item)).fetchone()
                return found and _in_exhibit(_item(own.path, found)[0], self.exhibit_paths())
            _in_exhibit(own, self.exhibit_paths()).size = row[4]
            missing = self.why_items_are_missing(own.content) if holds_items else None
            return own.holding((), checked(row[3], str | None) or missing)

    def part_still_at(self, path: str | Path, item: str, content: str) -> VideoResult | None:
        """None too if other content has taken its place. What has no content is given as ""."""
        part = self.part_at(path, item)
        return part if part and (part.content or "") == content else None

    def record_of(
        self,
        sha256: str | None,
        path: Path = Path(),
        failure: str | None = None,
        *,
        brief: bool = False,
    ) -> VideoResult:
        """Some content's record, as if it lay at `path`."""
        with self.reading() as db:
            query = f"SELECT {_CONTENT} FROM (SELECT ? AS sha256, NULL AS metadata) AS held {JOINS}"
            place = os.fsencode(path), None, None, failure, None, None, None, None
            return self._file((*place, *db.execute(query, (sha256,)).fetchone()), brief=brief)

    def items_under(self, file: Path, container: str, name: str) -> list[VideoResult]:
        """A container's item of this name, and those in a folder or an archive of this name."""
        named = "container = ?1 AND held.name >= ?2 AND held.name < ?2 || '0'"
        items = self._items(file, named, container, name)
        return [item for item in items if is_within(item.item, name)]

    def with_keyframes(self, record: VideoResult) -> VideoResult:
        """Fill them in, in the transaction that gave the record, and return it."""
        with self.reading():
            for part in record.parts:
                if part.reading:
                    part.keyframes = list(self._keyframes(part, part.reading))
        if record.items:
            record.keyframes = [keyframe for part in record.parts for keyframe in part.keyframes]
        return record

    def _keyframes(self, part: VideoResult, reading: int) -> Iterator[Keyframe]:
        said, positions = (
            self.keyframe_verdicts(part.sha256 or ""),
            self.keyframe_positions(reading),
        )
        edges = [*self.passage_starts(reading), *(one.end_s for one in positions[-1:])]
        rows = zip(positions, part.scores, pairwise(edges), strict=True)
        for index, (position, score, passage) in enumerate(rows):
            votes = not part.votes or bool(part.votes[index])
            resembled = None if passage == position[1:3] else passage
            yield Keyframe(*position, score, said.get(index), part.item, votes, resembled)

    def _file(
        self, row: Sequence[Any], *, brief: bool = False, most_items: int | None = None
    ) -> VideoResult:
        path, _, arrived_at, failure, size, _, _, changed_at = row[:8]
        file, holds_items = _own_record(Path(os.fsdecode(path)), row[8:])
        past_most = "SELECT 1 FROM items WHERE container = ? LIMIT 1 OFFSET ?"
        if holds_items and most_items and self._value(past_most, file.content, most_items):
            file = self._with_totals(file)
        elif holds_items:
            file = self._with_items(file, brief=brief)
        # A failed read leaves an earlier finding in place, but not an earlier `allow`.
        if checked(failure, str | None) and file.reading and file.is_finding:
            file.status, file.message = "failed", f"{failure}; an earlier scan's result stands"
        elif failure:
            known = {name: getattr(file.own, name) for name in _KEPT_ON_FAILURE}
            file = VideoResult(status="failed", message=failure, **known).decide()
        file.size, file.changed_at, file.arrived_at = size, changed_at, arrived_at
        return file

    def _with_items(self, own: VideoResult, *, brief: bool = False) -> VideoResult:
        items = self._items(own.path, _ONE_OF_EACH_STATE if brief else "container = ?", own.content)
        listed = [item for item in items if item.is_listed]
        return own.holding(listed, self.why_items_are_missing(own.content))

    def _with_totals(self, own: VideoResult) -> VideoResult:
        """A disk's items may not fit in memory."""
        scores, voting = array("d", own.scores), array("d", own.voting_scores)
        sums = Counter({"positives": own.positive_keyframes, "shots": own.shots})
        with self.reading() as db:
            rows = db.execute(f"{_ITEMS} WHERE container = ? ORDER BY position", (own.content,))
            for item in (_as_stored(_item(own.path, row)[0], row[9:11]) for row in rows):
                if item.is_listed:
                    scores.extend(item.scores)
                    voting.extend(item.voting_scores)
                    sums.update(items=1, positives=item.positive_keyframes, shots=item.shots)
                    sums.update(held=item.decision != "allow", unread=item.status in UNREAD)
        sample = self._items(own.path, _ONE_OF_EACH_STATE, own.content)
        listed = [item for item in sample if item.is_listed]
        file = own.holding(listed, self.why_items_are_missing(own.content), sums["unread"])
        file.scores, file.positive_keyframes, file.shots = scores, sums["positives"], sums["shots"]
        file.totals = Totals(sums["items"], sums["held"], voting)
        return file

    def why_items_are_missing(self, container: str | None) -> str:
        """Empty if none is."""
        query = "SELECT coalesce(failure, '') FROM containers WHERE sha256 = ?"
        failure = checked(self._value(query, container), str | None)
        return "its items have not been read yet" if failure is None else failure

    def _items(self, file: Path, condition: str, *values: object) -> list[VideoResult]:
        with self.reading() as db:
            rows = db.execute(f"{_ITEMS} WHERE {condition} ORDER BY +position", values)
            return [_as_stored(_item(file, row)[0], row[9:11]) for row in rows]

    def count_decisions(self) -> Counter[Decision]:
        with self.reading() as db:
            return Counter(dict(db.execute("SELECT decision, count(*) FROM files GROUP BY 1")))

    def changed_since(self, time: str | None, *, items: bool = False) -> list[Path]:
        """The files whose record, or with `items` an item's, changed after this time, or ever.

        The earliest change comes first.
        """
        query = """SELECT path FROM (SELECT path, changed_at FROM files WHERE changed_at > ?1
            UNION ALL SELECT path, items.changed_at FROM items CROSS JOIN files
                ON files.sha256 = container WHERE ?2 AND items.changed_at > ?1)
            GROUP BY path ORDER BY max(changed_at), path"""
        with self.reading():
            return [Path(os.fsdecode(path)) for path in self._column(query, time or "", items)]

    def page_of_changes(self, time: str, decisions: Collection[Decision], size: int) -> list[Path]:
        """The first files of `changed_since`. It never ends among files of one time, as release 2
        stored them."""
        words = ", ".join(f"'{_WORDS[decision]}'" for decision in decisions)
        chosen = "changed_at > ?1" + f" AND decision IN ({words})" * bool(words)
        last = f"SELECT changed_at FROM files WHERE {chosen} ORDER BY 1 LIMIT 1 OFFSET ?2"
        query = f"""SELECT path FROM files WHERE {chosen} AND changed_at <= coalesce(({last}), 'z')
            ORDER BY changed_at"""
        return [Path(os.fsdecode(path)) for path in self._column(query, time, size - 1)]

    def latest_change(self) -> str | None:
        """The highest `changed_at` so far. Every later commit gives a higher one."""
        with self.reading():
            return checked(self._value("SELECT changed_at FROM latest_change"), str | None)

    def _refresh_decisions(self) -> None:
        touched, db = self._touched, self._connection
        if not (touched.contents or touched.containers or touched.grown or touched.paths):
            return
        times = self._next_times()
        now = next(times)
        for container in touched.containers:
            self._decide_items("container = ?", container, now)
        for container in touched.grown:
            self._decide_items("container = ? AND state IS NULL", container, now)
        contents = pending = touched.contents | touched.containers | touched.grown
        while pending:  # an item may itself be a container
            pending = set().union(*(self._decide_items("held.sha256 = ?", c, now) for c in pending))
            contents |= pending
        latest = now if self._value("SELECT 1 FROM items WHERE changed_at = ?", now) else None
        for condition, keys in (("held.sha256 = ?", contents), ("path = ?", touched.paths)):
            for key in keys:
                for row in db.execute(f"{_FILES} WHERE {condition}", (key,)).fetchall():
                    if self._decide_file(row, now):  # a time for each, so that a page can end there
                        latest, now = now, next(times)
        if latest:
            db.execute("UPDATE latest_change SET changed_at = ?", (latest,))

    def _decide_items(self, condition: str, key: str, now: str) -> set[str]:
        """Returns the containers in which one has changed."""
        changed, db = set(), self._connection
        for row in db.execute(f"{_ITEMS} WHERE {condition}", (key,)).fetchall():
            try:
                with self.reading():
                    item, holds_items = _item(Path(), row)
                    holds_items &= item.container_verdict != "safe"  # which covers those too
                    whole = self._with_items(item, brief=True) if holds_items else item
            except VidfilterError:  # it is reported where it is read, and stops no write
                continue
            answer = whole.decision, whole.reason
            facts = (
                *answer,
                item.is_listed,
                item.status,
                item.label,
                item.verdict,
                item.marked,
                item.is_cover,
            )
            state = " ".join(map(str, (*facts, bool(item.scores)))), item.copy_share
            if state != row[2:4] or (item.copy_of and not holds_items):  # of another original?
                db.execute(
                    """UPDATE items SET decision = ?, reason = ?, state = ?3, copy_share = ?,
                    changed_at = iif(state != ?3, ?, changed_at)
                    WHERE container = ? AND position = ?""",
                    (*answer, *state, now, *row[:2]),
                )
                changed.add(row[0])
        return changed

    def _decide_file(self, row: Sequence[Any], now: str) -> bool:
        """Returns whether it has changed."""
        try:
            with self.reading():
                file = self._file(row, brief=True)
        except VidfilterError:
            return False
        fields = (file.sha256, file.status, file.label, file.verdict, file.decision, file.reason)
        state = hashlib.blake2b(repr((*fields, file.copy_of)).encode(), digest_size=8).digest()
        if (state, file.decision) != (row[1], row[5]):
            self._connection.execute(
                """UPDATE files SET decision = ?, reason = ?, state = ?3,
                changed_at = iif(state != ?3, ?, changed_at) WHERE path = ?""",
                (file.decision, file.reason, state, now, row[0]),
            )
        return row[1] not in (None, state)

    def _next_times(self) -> Iterator[str]:
        """From now, unless the clock has stood still or gone back since the latest change."""
        first, tick = datetime.fromisoformat(timestamp()), timedelta(microseconds=1)
        with self.reading():
            if latest := self.latest_change():
                first = max(first, datetime.fromisoformat(latest) + tick)
        return (timestamp(first + ticks * tick) for ticks in count())


def _item(file: Path, row: Sequence[Any]) -> tuple[VideoResult, bool]:
    item, holds_items = _own_record(file, row[14:], container_verdict=row[12])
    item.deleted = bool(row[13])
    name, is_hashed, is_cover, failure, item.size, _, _, item.changed_at = row[4:12]
    item.item, item.is_cover = checked(name, str), bool(is_cover)
    item.sha256 = item.sha256 if is_hashed else None
    return item.unread(checked(failure, str)) if failure else item, holds_items


def _in_exhibit(record: VideoResult, exhibits: ExhibitPaths) -> VideoResult:
    if found := exhibits.find(str(record.path)):
        for part in (record, *record.parts):
            part.exhibit, part.exhibit_path = found
    return record


def _as_stored(record: VideoResult, answer: Sequence[Any]) -> VideoResult:
    """One that has no decision yet, in mid-transaction, keeps what its own facts say."""
    if answer[0] is not None:
        known = _DECISIONS.get((answer[0], answer[1]))
        if known is None or (record.message is _NOT_READ and known[1] == "score"):
            raise ValueError("a file has no valid decision")
        record.decision, record.reason = known
    return record
