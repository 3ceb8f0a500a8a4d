"""Verdicts on content and on keyframes, their history, and undoing them.

A verdict is always that of the latest entry of the history that is no undo and was not undone.
Only `forget` ever removes an entry.
"""

import getpass
import json
import os
from bisect import bisect_right
from collections.abc import Container, Generator, Iterator, Mapping, Sequence
from typing import NamedTuple

from vidfilter.errors import VidfilterError
from vidfilter.library.database import checked
from vidfilter.library.readings import Readings, unpack_scores
from vidfilter.rules import Verdict
from vidfilter.text import timestamp

# The hashes of all that is banned, as SQL.
BANNED = """SELECT sha256 FROM verdicts WHERE verdict = 'explicit'
    UNION ALL SELECT sha256 FROM keyframe_verdicts WHERE verdict = 'explicit'"""
JUDGED = "SELECT sha256 FROM verdicts UNION ALL SELECT sha256 FROM keyframe_verdicts"
_REVIEWED = f"sha256 IN ({JUDGED})"
_IN_FORCE = """commands.undoes IS NULL
    AND NOT EXISTS (SELECT 1 FROM verdict_commands WHERE undoes = commands.id)"""


class HistoryEntry(NamedTuple):
    """One change of a verdict: on a keyframe if it has a `time_s`.

    `path` is where the content was at the time; for an item, the file that held it. Verdicts from
    library version 1 have no `time` or `by`, and a `note` that says so.
    """

    time: str | None
    by: str | None
    path: str | None
    sha256: str
    time_s: float | None
    verdict: Verdict | None
    previous: Verdict | None
    note: str | None
    command: int
    through: str | None  # the container with which it was banned


class Change(NamedTuple):
    """A verdict to give. Without a `path`, the history takes any that holds the content."""

    sha256: str
    verdict: Verdict | None
    time_s: float | None = None
    path: str | None = None
    through: str | None = None


class Undone(NamedTuple):
    """The entries of a command that was taken back. Later commands had replaced `overtaken`."""

    changes: list[HistoryEntry]
    overtaken: list[HistoryEntry]


class OthersVerdicts(VidfilterError):
    """A command was refused, since it would overturn these verdicts of other people."""

    def __init__(self, entries: list[HistoryEntry]) -> None:
        super().__init__("that would overturn someone else's verdict")
        self.entries = entries


class Review(NamedTuple):
    """A video with a verdict on itself or on some of its keyframes."""

    sha256: str
    verdict: Verdict | None
    own: dict[int, Verdict]  # by keyframe index
    keyframes: list[int]  # ids
    scores: Sequence[float]  # by the model asked about
    max_shot: float
    reading: int


def span_at(starts: Sequence[float], time_s: float) -> int:
    """The index of the keyframe whose span holds a time."""
    return max(bisect_right(starts, time_s) - 1, 0)


class Verdicts(Readings):
    def keyframe_starts(self, sha256: str) -> Sequence[float]:
        kept = "SELECT starts FROM hashed WHERE sha256 = ?"
        with self.reading():
            starts = self.passage_starts(self.current_reading(sha256))
            return list(starts) or json.loads(self._value(kept, sha256) or "[]")

    def _timed_verdicts(self, sha256: str) -> dict[float, Verdict]:
        """The explicit ones last."""
        with self.reading() as db:
            query = """SELECT time_s, verdict FROM keyframe_verdicts WHERE sha256 = ?
                ORDER BY verdict DESC"""
            return {time_s: checked(said, str) for time_s, said in db.execute(query, (sha256,))}

    def keyframe_verdicts(self, sha256: str) -> dict[int, Verdict]:
        """By keyframe index. A rescan can bring two into one span; then explicit wins."""
        with self.reading():
            timed = self._timed_verdicts(sha256)
            starts = self.keyframe_starts(sha256) if timed else []
            return {span_at(starts, time_s): verdict for time_s, verdict in timed.items()}

    def knows_content(self, sha256: str) -> bool:
        tables = ("readings", "files", "items", "verdicts", "keyframe_verdicts")
        query = " UNION ALL ".join(f"SELECT 1 FROM {table} WHERE sha256 = ?1" for table in tables)
        return bool(self._value(query, sha256))

    def is_banned(self, sha256: str | None) -> bool:
        return bool(self._value(f"SELECT 1 FROM ({BANNED}) WHERE sha256 = ?", sha256))

    def content_verdicts(self) -> dict[str, Verdict]:
        """By hash. An explicit keyframe makes a video explicit."""
        with self.reading() as db:
            verdicts = dict(db.execute("SELECT sha256, verdict FROM verdicts"))
            return verdicts | dict.fromkeys(self._column(BANNED), "explicit")

    def count_reviewed(self) -> int:
        """The pictures and videos that have a verdict on themselves or on a keyframe."""
        return self._value(f"SELECT count(*) FROM readings WHERE is_current AND {_REVIEWED}")

    def reviews(self, model: int | None = None) -> Iterator[Review]:
        """Every reviewed video that has keyframes, in order of hash."""
        with self.reading() as db:
            for reading, sha256, verdict, packed, max_shot in db.execute(
                f"""SELECT id, sha256, verdict, scores, max_shot
                FROM readings LEFT JOIN verdicts USING (sha256)
                LEFT JOIN scores ON reading = id AND scores.model = ?
                WHERE is_current AND {_REVIEWED} ORDER BY sha256""",
                (model,),
            ):
                keyframes, scores = self.keyframe_ids(reading), unpack_scores(packed)
                if scores and len(scores) != len(keyframes):
                    raise ValueError("a video has not one score for each keyframe")
                if keyframes:
                    own = self.keyframe_verdicts(sha256)
                    yield Review(sha256, verdict, own, keyframes, scores, max_shot, reading)

    def set_verdicts(
        self,
        verdicts: Mapping[str, Verdict | None],
        *,
        by: str | None = None,
        note: str | None = None,
    ) -> int | None:
        """As `give`, by hash."""
        return self.give([Change(*pair) for pair in verdicts.items()], by=by, note=note)

    def give(
        self,
        changes: Sequence[Change],
        *,
        by: str | None = None,
        note: str | None = None,
        overturn: Container[int] | None = None,
    ) -> int | None:
        """Make the changes as one command, and return its id unless it adds nothing.

        A keyframe's verdict replaces every one in its span, and any but `explicit` on the whole
        ends the bans on its keyframes. A repeated verdict needs a new note or name to count.
        Given the commands that it may `overturn`, it raises OthersVerdicts for any other
        that it contradicts, unless that was `by` the same person.
        """
        by, note = _storable(by), _storable(note)
        with self.writing():
            # A verdict would bring back the hash of what has just been forgotten.
            changes = [change for change in changes if self.knows_content(change.sha256)]
            every = (one for change in changes for one in (*self._displaced(change), change))
            news = [change for change in every if self._is_news(change, by, note)]
            if overturn is not None:
                theirs = [entry for entry in self._contradicted(news) if entry.by != by]
                if any(entry.command not in overturn for entry in theirs):
                    raise OthersVerdicts(theirs)
            return self._record(news, by, note) if news else None

    def _contradicted(self, changes: Sequence[Change]) -> Iterator[HistoryEntry]:
        for sha256, verdict, time_s, *_ in changes:
            # An explicit keyframe outranks the verdict on its video.
            for at in {time_s, None} if verdict == "explicit" else {time_s}:
                entry = self.entry_in_force(sha256, at)
                if entry and entry.verdict not in (None, verdict):
                    yield entry

    def _displaced(self, change: Change) -> list[Change]:
        timed, at = self._timed_verdicts(change.sha256), change.time_s
        if at is None:
            times = [one for one in timed if timed[one] == "explicit" != change.verdict]
        else:
            starts = self.keyframe_starts(change.sha256)
            times = [
                one for one in timed.keys() - {at} if span_at(starts, one) == span_at(starts, at)
            ]
        return [change._replace(verdict=None, time_s=time_s) for time_s in times]

    def _is_news(self, change: Change, by: str | None, note: str | None) -> bool:
        last = self.entry_in_force(change.sha256, change.time_s)
        if not (last and last.verdict and change.verdict == last.verdict):
            return change.verdict != self._verdict(change)
        if change.through:  # an item that is banned already does not come to depend on a container
            return False
        return bool(last.through) or by not in (None, last.by) or note not in (None, last.note)

    def _verdict(self, change: Change) -> Verdict | None:
        if change.time_s is None:
            return self._value("SELECT verdict FROM verdicts WHERE sha256 = ?", change.sha256)
        return self._timed_verdicts(change.sha256).get(change.time_s)

    def _record(
        self, changes: Sequence[Change], by: str | None, note: str | None, undoes: int | None = None
    ) -> int:
        with self.writing() as db:
            (command,) = db.execute(
                "INSERT INTO verdict_commands VALUES (NULL, ?, ?, ?, ?) RETURNING id",
                (timestamp(), by or login_name(), note, undoes),
            ).fetchone()
            for change in changes:
                row = change._asdict() | {"command": command, "previous": self._verdict(change)}
                row["path"] = change.path and os.fsencode(change.path)
                db.execute(
                    """INSERT INTO history
                        (command, path, sha256, time_s, verdict, previous, through)
                    VALUES (:command, coalesce(:path,
                        (SELECT path FROM places WHERE sha256 = :sha256 ORDER BY item NOT NULL, 1),
                        (SELECT first_path FROM readings WHERE sha256 = :sha256)
                    ), :sha256, :time_s, :verdict, :previous, :through)""",
                    row,
                )
                if change.time_s is None:
                    delete = "DELETE FROM verdicts WHERE sha256 = ? RETURNING covers_items"
                    if any(self._column(delete, change.sha256)):
                        self._touched.containers.add(change.sha256)
                    insert = "verdicts (sha256, verdict) SELECT :sha256, :verdict"
                else:
                    same = "sha256 = :sha256 AND time_s = :time_s"
                    db.execute(f"DELETE FROM keyframe_verdicts WHERE {same}", row)
                    insert = "keyframe_verdicts SELECT :sha256, :time_s, :verdict"
                db.execute(f"INSERT INTO {insert} WHERE :verdict NOT NULL", row)
                self._touched.add(change.sha256)
        return int(command)

    def last_command(self, by: str | None, command: int | None = None) -> list[HistoryEntry]:
        """The entries of a command that is in force: this one, or the last of `by`, or of all.

        Verdicts from library version 1 came from no command.
        """
        with self.reading():
            command = self._value(
                f"""SELECT id FROM verdict_commands AS commands WHERE time NOT NULL AND {_IN_FORCE}
                AND coalesce(id = ?, person = ?, 1) ORDER BY id DESC LIMIT 1""",
                *(command, _storable(by)),
            )
            return list(self._entries("command = ? ORDER BY history.id", command))

    def undo(
        self, *, by: str | None = None, note: str | None = None, command: int | None = None
    ) -> Undone | None:
        """Take back what `last_command` gives. None if there is no such command."""
        by = _storable(by)
        with self.writing():
            if not (entries := self.last_command(by, command)):
                return None
            command = entries[0].command
            undone, reverse = Undone([], []), []
            for entry in entries:
                latest, *earlier = self._in_force(entry.sha256, entry.time_s, 2)
                if latest.command != command:
                    undone.overtaken.append(entry)
                    continue
                before = earlier[0].verdict if earlier else None
                undone.changes.append(entry._replace(previous=before))
                reverse.append(Change(entry.sha256, before, entry.time_s, entry.path))
            what = f"Undo of the command of {entries[0].time}"
            self._record(reverse, by, _storable(f"{what}: {note}" if note else what), command)
        return undone

    def history_of(self, sha256: str) -> list[HistoryEntry]:
        """The oldest first."""
        return list(self._entries("sha256 = ? ORDER BY command, history.id", sha256))

    def all_history(self) -> Generator[HistoryEntry, None, None]:
        """The oldest first, one at a time."""
        return self._entries("1 ORDER BY command, history.id")

    def entry_in_force(self, sha256: str, time_s: float | None = None) -> HistoryEntry | None:
        """The entry behind the present verdict."""
        return next(iter(self._in_force(sha256, time_s, 1)), None)

    def bans_of(self, sha256: str) -> list[HistoryEntry]:
        """The entries behind the explicit verdicts on some content and on its keyframes."""
        with self.reading():
            times = (None, *sorted(self._timed_verdicts(sha256)))
            entries = (self.entry_in_force(sha256, time_s) for time_s in times)
            return [entry for entry in entries if entry and entry.verdict == "explicit"]

    def banned_through(self, container: str) -> list[str]:
        """The items that were ever banned with a container, even if it is forgotten."""
        return self._column("SELECT DISTINCT sha256 FROM history WHERE through = ?", container)

    def _in_force(self, sha256: str, time_s: float | None, most: int) -> list[HistoryEntry]:
        latest = f"sha256 = ? AND time_s IS ? AND {_IN_FORCE} ORDER BY command DESC LIMIT ?"
        return list(self._entries(latest, sha256, time_s, most))

    def _entries(self, condition: str, *values: object) -> Generator[HistoryEntry, None, None]:
        with self.reading() as db:
            for time, by, path, sha256, time_s, *rest, command, through in db.execute(
                f"""SELECT time, person, path, sha256, time_s, verdict, previous, note, command,
                    through
                FROM history JOIN verdict_commands AS commands ON commands.id = command
                WHERE {condition}""",
                values,
            ):
                verdict, previous, note = rest
                for text in (time, by, sha256, *rest):
                    checked(text, str | None)
                where = path and os.fsdecode(path), sha256, checked(time_s, float | None)
                yield HistoryEntry(time, by, *where, verdict, previous, note, command, through)


def _storable(text: str | None) -> str | None:
    """SQLite refuses the surrogates that stand for bytes that are not UTF-8."""
    return (text or "").strip().encode(errors="backslashreplace").decode() or None


def login_name() -> str:
    try:
        return _storable(getpass.getuser()) or "unknown"
    except (ImportError, KeyError, OSError):  # as for a container's user, who may have no name
        return "unknown"
