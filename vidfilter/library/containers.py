"""The items of containers, and how far each container has been opened."""

from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from typing import NamedTuple

from vidfilter.library.lists import LISTED_SAFE, Lists
from vidfilter.library.schema import stand_in
from vidfilter.results import Reach, Unexamined
from vidfilter.text import printable

UNFINISHED = "its scan has not finished; scan it again to go on"
_BATCH_BITS = 32
_IN_BATCH = "container = ? AND position BETWEEN ? AND ?"


class Opening(NamedTuple):
    """How a container was opened; see the table `containers`."""

    reach: Reach
    failure: str | None = None
    retry: bool = False
    note: str | None = None


class Item(NamedTuple):
    """Without a `failure`, a reading of it is stored. `sha256` is None if it gave no bytes."""

    name: str
    sha256: str | None
    failure: str | None = None
    is_cover: bool = False
    size: int | None = None
    deleted: bool = False
    metadata: str | None = None  # JSON


class Batch(NamedTuple):
    """Some of a disk's entries. It has to be read again if its `key` changes."""

    number: int
    key: str


class Containers(Lists):
    def opening_of(self, sha256: str) -> Opening | None:
        with self.reading() as db:
            query = "SELECT reach, failure, retry, note FROM containers WHERE sha256 = ?"
            row = db.execute(query, (sha256,)).fetchone()
        return row and Opening(*row)

    def disk_note(self, sha256: str | None) -> str | None:
        return self._value("SELECT note FROM containers WHERE sha256 = ?", sha256)

    def items_of(self, sha256: str, batch: Batch | None = None) -> list[Item]:
        with self.reading() as db:
            query = f"""SELECT name, iif(is_hashed, sha256, NULL), failure, is_cover, size, deleted,
                metadata FROM items WHERE {_IN_BATCH} ORDER BY position"""
            return [Item(*row) for row in db.execute(query, (sha256, *_positions(batch)))]

    def readable_in(self, sha256: str, batch: Batch | None) -> Generator[str, None, None]:
        """The content of its items, but for those that could not be read at all."""
        with self.reading() as db:
            query = f"""SELECT DISTINCT sha256 FROM items WHERE {_IN_BATCH} AND (failure IS NULL
                OR EXISTS (SELECT 1 FROM readings WHERE sha256 = items.sha256 AND is_current))"""
            yield from (content for (content,) in db.execute(query, (sha256, *_positions(batch))))

    def unexamined_in(self, sha256: str) -> list[Unexamined]:
        with self.reading() as db:
            query = "SELECT name, size, reason FROM skipped_items WHERE container = ?"
            return [Unexamined(*row) for row in db.execute(query, (sha256,))]

    def count_unexamined(self, sha256: str | None) -> Counter[str]:
        """Its items in which nothing was found, by the keys of SKIP_REASONS."""
        with self.reading() as db:
            query = "SELECT reason, count(*) FROM skipped_items WHERE container = ? GROUP BY 1"
            return Counter(dict(db.execute(query, (sha256,))))

    def containers_of(self, sha256: str) -> list[str]:
        return self._column("SELECT DISTINCT container FROM items WHERE sha256 = ?", sha256)

    def lacks_readings(self, sha256: str) -> bool:
        """Whether some content or an item in it has no reading, as after `forget` in mid-scan."""
        query = f"""SELECT 1 FROM (SELECT ?1 AS sha256 UNION ALL SELECT sha256 FROM items
                WHERE container = ?1 AND failure IS NULL AND list IS NULL) AS held
            WHERE NOT EXISTS (SELECT 1 FROM readings WHERE sha256 = held.sha256)
                AND NOT EXISTS ({LISTED_SAFE} AND sha256 = held.sha256)"""
        return bool(self._value(query, sha256))

    def record_items(
        self,
        sha256: str,
        opening: Opening,
        items: Sequence[Item],
        unexamined: Iterable[Unexamined] = (),
        batch: Batch | None = None,
    ) -> None:
        """In the place of all that it had, or of all that this batch had."""
        (first, last), number = _positions(batch), batch.number if batch else 0
        opening = opening._replace(failure=_text(opening.failure))
        with self.writing() as db:
            if batch:
                self.begin_disk(sha256, opening.reach)  # it may have been forgotten meanwhile
                self._drop_batches(sha256, number, number)
                row = sha256, *batch, *opening[1:]
                db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?)", row)
            else:
                db.execute("DELETE FROM containers WHERE sha256 = ?", (sha256,))
                self._set_opening(sha256, opening)
            db.executemany(
                """INSERT INTO items (container, position, name, sha256, is_hashed, failure,
                    is_cover, size, deleted, metadata) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                [
                    (sha256, at, name, own or stand_in(sha256, name), bool(own), _text(why), *rest)
                    for at, (name, own, why, *rest) in enumerate(items, first)
                ],
            )
            rows = ((sha256, number, *one) for one in unexamined)
            db.executemany("REPLACE INTO skipped_items VALUES (?, ?, ?, ?, ?)", rows)
            self._cover_items(_IN_BATCH, sha256, first, last)
            self._touched.grown.add(sha256)

    def has_batch(self, sha256: str, batch: Batch) -> bool:
        query = "SELECT NOT retry FROM batches WHERE container = ? AND number = ? AND key = ?"
        return bool(self._value(query, sha256, *batch))

    def begin_disk(self, sha256: str, reach: Reach) -> None:
        """It is unread until `end_disk`."""
        with self.writing():
            self._set_opening(sha256, Opening(reach, UNFINISHED, retry=True))

    def end_disk(self, sha256: str, opening: Opening, count: int) -> None:
        """Its listing gave so many batches. A deleted item that is also a live one goes."""
        with self.writing() as db:
            if not opening.retry:
                self._drop_batches(sha256, count, (1 << _BATCH_BITS - 1) - 1)
            query = "SELECT failure, retry, note FROM batches WHERE container = ? AND number < ?"
            batches = db.execute(query, (sha256, count)).fetchall()
            if len(batches) < count:
                batches.append((UNFINISHED, True, None))
            failures, retries, notes = zip(opening[1:], *batches, strict=True)
            failure, note = (next(filter(None, one), None) for one in (failures, notes))
            self._set_opening(sha256, Opening(opening.reach, _text(failure), any(retries), note))
            db.execute(
                """DELETE FROM items WHERE container = ?1 AND deleted AND EXISTS (
                    SELECT 1 FROM items AS live INDEXED BY items_by_content
                    WHERE sha256 = items.sha256 AND container = ?1 AND NOT deleted)""",
                (sha256,),
            )

    def _set_opening(self, sha256: str, opening: Opening) -> None:
        self._write(
            """INSERT INTO containers VALUES (?, ?, ?, ?, ?) ON CONFLICT (sha256)
            DO UPDATE SET (reach, failure, retry, note) = (?2, ?3, ?4, ?5)""",
            *(sha256, *opening),
        )
        self._touched.grown.add(sha256)

    def _drop_batches(self, sha256: str, first: int, last: int) -> None:
        positions = first << _BATCH_BITS, (last + 1 << _BATCH_BITS) - 1
        self._write(f"DELETE FROM items WHERE {_IN_BATCH}", sha256, *positions)
        for table, column in ("batches", "number"), ("skipped_items", "batch"):
            delete = f"DELETE FROM {table} WHERE container = ? AND {column} BETWEEN ? AND ?"
            self._write(delete, sha256, first, last)


def _positions(batch: Batch | None) -> tuple[int, int]:
    """The first and the last that it may have."""
    if not batch:
        return 0, (1 << 63) - 1
    return batch.number << _BATCH_BITS, (batch.number + 1 << _BATCH_BITS) - 1


def _text(failure: str | None) -> str | None:
    return failure and printable(failure)
