"""Every path that the library mentions, and removing paths and content for good."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from vidfilter.library.database import Library

# Readings come last, since triggers on them erase the rest, whatever the others' triggers added.
_BY_CONTENT = ("verdicts", "keyframe_verdicts", "history", "containers", "former_files", "readings")


def recorded_paths(library: Library) -> Iterator[str]:
    """Each path that has a record, in order."""
    with library.reading() as db:
        for (path,) in db.execute("SELECT path FROM files ORDER BY path"):
            yield os.fsdecode(path)


def current_paths(library: Library) -> Iterator[tuple[Path, str | None]]:
    """Each path that has a record, with the hash of what it held when it was scanned."""
    return _pairs(library, "SELECT path, sha256 FROM files")


def former_paths(library: Library) -> Iterator[tuple[Path, str | None]]:
    """Paths at which some content once lay, with that content's hash."""
    query = """SELECT path, sha256 FROM former_files
        UNION ALL SELECT first_path, sha256 FROM readings
        UNION ALL SELECT path, sha256 FROM history WHERE path NOT NULL"""
    return _pairs(library, query)


def _pairs(library: Library, query: str) -> Iterator[tuple[Path, str | None]]:
    with library.reading() as db:
        for path, sha256 in db.execute(query):
            yield Path(os.fsdecode(path)), sha256


def knows_content(library: Library, sha256: str) -> bool:
    with library.reading() as db:
        found = db.execute(
            """SELECT 1 FROM videos WHERE sha256 = :hash
            UNION ALL SELECT 1 FROM files WHERE sha256 = :hash
            UNION ALL SELECT 1 FROM items WHERE sha256 = :hash""",
            {"hash": sha256},
        )
        return found.fetchone() is not None


def paths_holding(library: Library, sha256: str) -> list[Path]:
    """The files that are this content, and then those that hold it as an item."""
    with library.reading() as db:
        query = "SELECT DISTINCT path FROM places WHERE sha256 = ? ORDER BY item NOT NULL, path"
        return [Path(os.fsdecode(path)) for (path,) in db.execute(query, (sha256,))]


def known_sizes(library: Library) -> set[int]:
    """The size of every file that has a record. A stamp begins with it."""
    with library.reading() as db:
        rows = db.execute("SELECT CAST(stamp AS INTEGER) FROM files WHERE stamp NOT NULL")
        return {size for (size,) in rows}


def items_in(library: Library, sha256: str | None) -> set[str]:
    """The content of all that some content holds, however deeply."""
    with library.reading() as db:
        rows = db.execute(
            """WITH RECURSIVE held (sha256) AS (
                SELECT ?1 UNION SELECT items.sha256 FROM held JOIN items ON container = held.sha256)
            SELECT sha256 FROM held WHERE sha256 != ?1""",
            (sha256,),
        )
        return {item for (item,) in rows}


def erase(
    library: Library,
    paths: Mapping[str | None, Collection[Path]],
    on_progress: Callable[[float], None],
) -> dict[str, Path]:
    """Remove these paths of each content, and the content too unless something else holds it.

    Returns a path of such a holder for all that stays. Bytes linger until `Library.compact`.
    """
    rows = [(os.fsencode(path), sha256) for sha256, its in paths.items() for path in its]
    contents = [sha256 for sha256 in paths if sha256 is not None]
    with library.writing() as db:
        for table in ("files", "former_files"):  # in this order: the first feeds the second
            db.executemany(f"DELETE FROM {table} WHERE path = ? AND sha256 IS ?", rows)
        holders = _holders(library, contents)
        moved = [(os.fsencode(holders[row[1]]), *row) for row in rows if row[1] in holders]
        for table, column in (("readings", "first_path"), ("history", "path")):
            update = f"UPDATE {table} SET {column} = ? WHERE {column} = ? AND sha256 = ?"
            db.executemany(update, moved)
        for done, sha256 in enumerate(contents):
            on_progress(done / len(contents))
            for table in () if sha256 in holders else _BY_CONTENT:
                db.execute(f"DELETE FROM {table} WHERE sha256 = ?", (sha256,))
        db.execute(
            """DELETE FROM verdict_commands WHERE undoes IS NULL
            AND NOT EXISTS (SELECT 1 FROM history WHERE command = verdict_commands.id)"""
        )
    return holders


def _holders(library: Library, contents: Collection[str]) -> dict[str, Path]:
    """For each content that is still needed, a file that holds it.

    That may be the former path of a container that stays, whose list of items must remain whole.
    """
    holders, going = {}, set(contents)
    with library.reading() as db:
        for sha256 in contents:
            if paths := paths_holding(library, sha256):
                holders[sha256] = paths[0]
                continue
            former = db.execute(
                """SELECT container, coalesce(
                    (SELECT min(path) FROM former_files WHERE sha256 = container),
                    (SELECT min(first_path) FROM readings WHERE sha256 = container)) AS path
                FROM items WHERE sha256 = ? AND path NOT NULL""",
                (sha256,),
            )
            for container, path in former:
                if container not in going:
                    holders[sha256] = Path(os.fsdecode(path))
    for container, path in list(holders.items()):
        for item in items_in(library, container) & going:
            holders.setdefault(item, path)
    return holders


def erase_skipped(library: Library, chosen: Callable[[str], bool]) -> int:
    """Remove the chosen paths from those that scans passed over, and count them."""
    with library.writing() as db:
        rows = _chosen(library, "skipped", chosen)
        db.executemany("DELETE FROM skipped WHERE path = ?", rows)
    return len(rows)


def erase_scan_roots(library: Library, chosen: Callable[[str], bool]) -> None:
    """Remove the chosen paths from the scans' records, and each scan that is left with none."""
    with library.writing() as db:
        rows = set(_chosen(library, "scan_roots", chosen))
        keys = [row for row in db.execute("SELECT scan, path FROM scan_roots") if row[1:] in rows]
        db.executemany("DELETE FROM scan_roots WHERE scan = ? AND path = ?", keys)
        db.execute("DELETE FROM scans WHERE id NOT IN (SELECT scan FROM scan_roots)")


def _chosen(library: Library, table: str, chosen: Callable[[str], bool]) -> list[tuple[bytes]]:
    with library.reading() as db:
        rows = db.execute(f"SELECT DISTINCT path FROM {table}")
        return [row for row in rows if chosen(os.fsdecode(row[0]))]
