"""Exhibits: scanned roots with names, by which their files are known wherever they now lie."""

import os
from pathlib import Path
from typing import NamedTuple

from vidfilter.fs.elsewhere import path_text
from vidfilter.library.database import Database

# The columns that say where something was found.
_PATHS = [(table, "path") for table in ("files", "skipped", "former_files", "scan_roots")]
_PATHS += [("history", "path"), ("readings", "first_path")]


class Exhibit(NamedTuple):
    name: str
    path: str
    separator: str
    is_file: bool

    def names_to(self, path: str) -> list[str] | None:
        """Those of the folders and the file that lead to a path, if it lies in the exhibit."""
        prefix = self.path.removesuffix(self.separator) + self.separator
        if path == self.path:
            return [path.rpartition(self.separator)[2]] * self.is_file
        return path[len(prefix) :].split(self.separator) if path.startswith(prefix) else None

    def place(self, names: list[str]) -> Path:
        """The reverse of `names_to`."""
        return Path(self.path, *names[self.is_file :])


class ExhibitPaths(NamedTuple):
    exhibits: list[Exhibit]

    def find(self, path: str) -> tuple[str, str] | None:
        """The name of the exhibit in which a path lies, and the path from that name on."""
        for exhibit in self.exhibits:
            if (names := exhibit.names_to(path)) is not None:
                return exhibit.name, "/".join([exhibit.name, *names])
        return None

    def shown(self, path: str | Path) -> str:
        return found[1] if (found := self.find(str(path))) else path_text(path)

    def resolved(self, typed: Path) -> Path:
        """Where a shown path leads, unless something has that very path."""
        first, *names = typed.parts or [""]
        for exhibit in () if os.path.lexists(typed) else self.exhibits:
            own = exhibit.names_to(exhibit.path) or []
            if exhibit.name == first and names[: len(own)] in (own, []):
                return exhibit.place(names)
        return typed


class Exhibits(Database):
    def exhibit_paths(self) -> ExhibitPaths:
        with self.reading() as db:
            rows = db.execute("SELECT * FROM exhibits")
            return ExhibitPaths([Exhibit(name, os.fsdecode(at), *rest) for name, at, *rest in rows])

    def exhibit_named(self, name: str) -> Exhibit | None:
        """In any letter case."""
        stored = self._value("SELECT name FROM exhibits WHERE name = ?", name)
        return next((one for one in self.exhibit_paths().exhibits if one.name == stored), None)

    def files_of(self, exhibit: Exhibit) -> dict[str, list[str]]:
        """The `names_to` each path that has a record."""
        stored = self._stored_under(exhibit, "files", "path")
        return {os.fsdecode(path): names for path, names in stored.items()}

    def _stored_under(self, old: Exhibit, table: str, column: str) -> dict[bytes, list[str]]:
        query = f"SELECT DISTINCT {column} FROM {table} WHERE {column} BETWEEN ? AND ?"
        paths = self._column(query, start := os.fsencode(old.path), start + b"\xff")
        found = ((path, old.names_to(os.fsdecode(path))) for path in paths)
        return {path: names for path, names in found if names is not None}

    def move_exhibit(self, old: Exhibit, new: Exhibit) -> None:
        """A record that the new place has already gives way. The new may lie inside the old."""
        with self.writing() as db:
            for table, column in _PATHS if old != new else ():
                stored = self._stored_under(old, table, column).items()
                rows = [(os.fsencode(new.place(names)), path) for path, names in stored]
                # In this order, none takes the place of one that has yet to move.
                rows.sort(key=lambda row: len(row[1]), reverse=len(new.path) > len(old.path))
                update = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?"
                db.execute(f"CREATE INDEX moving ON {table} ({column})")
                db.executemany(update, rows)
                db.execute("DROP INDEX moving")
            row = new.name, os.fsencode(new.path), os.sep, new.is_file
            db.execute("REPLACE INTO exhibits VALUES (?, ?, ?, ?)", row)
