"""SQLite's blobs. A long one is spread over several pages, where the carver cannot follow it."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from vidfilter.errors import UnreadableError
from vidfilter.fs.files import sqlite_uri
from vidfilter.fs.temporary import temporary_folder
from vidfilter.media.carving.carver import Find, as_items, carve, finds_in, may_hold
from vidfilter.media.containers.item import Allowance, Item
from vidfilter.media.formats import PICTURE
from vidfilter.media.pictures.frames import first_page
from vidfilter.media.source import OnDisk, Source

_LEAST_BYTES = 128  # shorter values are keys and hashes
_LOG_HEADER, _FRAME_HEADER = 32, 24


def items(source: Source, allowance: Allowance) -> Iterator[Item]:
    try:
        with closing(_connect(source)) as db:
            page, pages = db.execute("SELECT * FROM pragma_page_size, pragma_page_count").fetchone()
            yield from _values(db, source)
    except sqlite3.Error as error:
        yield from carve(source)
        raise UnreadableError(f"damaged, or being written: {error}") from error
    yield from _left_in_pages(source.part(0, page * pages), 0, page)
    yield from carve(source, [(0, page * pages)])


def log_items(source: Source, allowance: Allowance) -> Iterator[Item]:
    """A write-ahead log has the newest rows. SQLite reads it only beside its database."""
    database = Path(str(source.path).removesuffix("-wal"))
    if not (source.path and database != source.path and database.is_file()):
        yield from carve(source)
        if any(finds_in(source)):
            raise UnreadableError("the pictures in a log cannot be joined without its database")
        return
    with temporary_folder() as folder:  # opening a log may write to it, or delete it
        for original, name in (database, "db"), (source.path, "db-wal"):
            with (
                OnDisk(original).open(source.on_progress) as whole,
                (folder / name).open("wb") as copy,
            ):
                copy.writelines(whole.chunks())
        with closing(sqlite3.connect(sqlite_uri(folder / "db", "immutable=1"), uri=True)) as db:
            older = set()
            with suppress(sqlite3.Error):  # its tables may all be in the log
                older = {hash(*item.chunks or ()) for item in _values(db, source)}
        with closing(sqlite3.connect(folder / "db")) as db:
            yield from (
                item for item in _values(db, source) if hash(*item.chunks or ()) not in older
            )
    yield from _left_in_pages(
        source, _LOG_HEADER, _FRAME_HEADER + int.from_bytes(source.read_at(8, 4))
    )


def _connect(source: Source) -> sqlite3.Connection:
    """Immutable, so that it takes no lock and makes no side file."""
    if source.path:
        return sqlite3.connect(sqlite_uri(source.path, "immutable=1"), uri=True)
    db, data = sqlite3.connect(":memory:"), bytearray(source.read_at(0, source.size))
    data[18:20] = b"\1\1"  # in memory, SQLite cannot open one that uses a log
    db.deserialize(data)
    return db


def _left_in_pages(source: Source, first: int, page: int) -> Iterator[Item]:
    """The pictures of deleted rows, if they are whole."""

    def is_whole(find: Find) -> bool:
        in_page = (find.start - first) // page == (find.end - 1 - first) // page
        is_picture = in_page and find.format.reader == PICTURE
        return is_picture and first_page(source.part(find.start, find.end))[1]

    return as_items(source, filter(is_whole, finds_in(source)))


def _values(db: sqlite3.Connection, source: Source) -> Iterator[Item]:
    """Text too, since it may hold Base64. A virtual table keeps its rows in ordinary ones."""
    db.execute("PRAGMA trusted_schema = OFF")
    db.text_factory = lambda data: data.decode(errors="surrogateescape")
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND rootpage ORDER BY rowid"
    for table, definition in db.execute(query).fetchall():
        # Its program's own collations and functions are missing here, and no order matters.
        for collation in re.findall(r"(?i)COLLATE\W+(\w+)", definition):
            db.create_collation(collation, lambda one, other: 0)
        stored = db.execute("SELECT name FROM pragma_table_xinfo(?) WHERE hidden != 2", (table,))
        columns = [name for (name,) in stored]
        rows = db.execute(f"SELECT {', '.join(map(_quoted, columns))} FROM {_quoted(table)}")
        for number, row in enumerate(rows, 1):
            source.on_progress()
            for column, value in zip(columns, row, strict=True):
                data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
                if isinstance(data, bytes) and len(data) >= _LEAST_BYTES and may_hold(data):
                    yield Item(f"{table}/row {number}/{column}", [data], role="structure")


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
