"""SQLite's blobs. A long one is spread over several pages, where the carver cannot follow it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from vidfilter.errors import UnreadableError
from vidfilter.fs.files import sqlite_uri
from vidfilter.media.carving.carver import Find, as_items, carve, find_files
from vidfilter.media.containers.item import Allowance, Item
from vidfilter.media.formats import PICTURE, format_of
from vidfilter.media.pictures.frames import first_page
from vidfilter.media.source import Source

_LEAST_BYTES = 128  # shorter values are keys and hashes


def items(source: Source, allowance: Allowance) -> Iterator[Item]:
    try:
        with closing(_connect(source)) as db:
            page, pages = db.execute("SELECT * FROM pragma_page_size, pragma_page_count").fetchone()
            yield from _values(db, source)
    except sqlite3.Error as error:
        yield from carve(source)
        raise UnreadableError(f"damaged, or being written: {error}") from error

    def is_left_whole(find: Find) -> bool:
        """As what a deleted row has left within a page, or what follows the last page."""
        is_picture, part = find.format.reader == PICTURE, source.part(find.start, find.end)
        in_page = find.start // page == (find.end - 1) // page
        return find.start >= page * pages or (in_page and is_picture and first_page(part)[1])

    yield from as_items(source, filter(is_left_whole, find_files(source)))


def _connect(source: Source) -> sqlite3.Connection:
    """Immutable, so that it takes no lock and makes no side file. Its log is a file of its own."""
    if source.path:
        db = sqlite3.connect(sqlite_uri(source.path, "immutable=1"), uri=True)
    else:
        db, data = sqlite3.connect(":memory:"), bytearray(source.read_at(0, source.size))
        data[18:20] = b"\1\1"  # in memory, SQLite cannot open one that uses a log
        db.deserialize(data)
    db.execute("PRAGMA trusted_schema = OFF")
    db.text_factory = bytes
    return db


def _values(db: sqlite3.Connection, source: Source) -> Iterator[Item]:
    """Text too, since it may hold Base64. A virtual table keeps its rows in ordinary ones."""
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage ORDER BY rowid"
    for (stored,) in db.execute(tables).fetchall():
        table = stored.decode(errors="replace")
        rows = db.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
        columns = [column for column, *_ in rows.description]
        for number, row in enumerate(rows, 1):
            source.on_progress()
            for column, value in zip(columns, row, strict=True):
                if isinstance(value, bytes) and len(value) >= _LEAST_BYTES and _may_hold(value):
                    yield Item(f"{table}/row {number}/{column}", [value], role="structure")


def _may_hold(value: bytes) -> bool:
    """Or the text of a large database would be over the limit on items."""
    return not format_of(blob := Source.of(value)).is_plain or any(find_files(blob))
