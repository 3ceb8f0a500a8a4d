"""Which items each container holds."""

from collections.abc import Sequence
from typing import NamedTuple

from vidfilter.library.database import Library
from vidfilter.text import printable


class Opening(NamedTuple):
    """How a container was opened; see the table `containers`."""

    archives: bool
    failure: str | None = None
    retry: bool = False


class Item(NamedTuple):
    """`sha256` is None unless a reading of it is stored."""

    name: str
    sha256: str | None
    failure: str | None = None
    is_cover: bool = False


def opening_of(library: Library, sha256: str) -> Opening | None:
    with library.reading() as db:
        query = "SELECT archives, failure, retry FROM containers WHERE sha256 = ?"
        row = db.execute(query, (sha256,)).fetchone()
    return Opening(*row) if row else None


def items_of(library: Library, sha256: str) -> list[Item]:
    with library.reading() as db:
        rows = db.execute(
            """SELECT name, sha256, failure, is_cover FROM items WHERE container = ?
            ORDER BY position""",
            (sha256,),
        )
        return [Item(*row) for row in rows]


def record_items(library: Library, sha256: str, opening: Opening, items: Sequence[Item]) -> None:
    with library.writing() as db:
        db.execute("DELETE FROM containers WHERE sha256 = ?", (sha256,))
        row = (sha256, opening.archives, _text(opening.failure), opening.retry)
        db.execute("INSERT INTO containers VALUES (?, ?, ?, ?)", row)
        db.executemany(
            "INSERT INTO items VALUES (?, ?, ?, ?, ?, ?)",
            [
                (sha256, position, name, content, _text(failure), is_cover)
                for position, (name, content, failure, is_cover) in enumerate(items)
            ],
        )


def _text(failure: str | None) -> str | None:
    return failure and printable(failure)
