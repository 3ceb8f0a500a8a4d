"""Matching the paths that a user gives with those that the library holds."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from vidfilter.errors import VidfilterError
from vidfilter.fs.elsewhere import why_elsewhere
from vidfilter.fs.files import absolute


class PathSelection:
    """Files and folders, existing or not. Paths match whichever links lead to their folders."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.given = list(dict.fromkeys(map(absolute, paths)))
        self._real_folder = lru_cache(maxsize=1024)(os.path.realpath)
        self._by_spelling: dict[str, set[Path]] = {}
        self._matched: set[Path] = set()
        for path in self.given:
            real = os.path.realpath(path) if os.path.isdir(path) else self._real(path)
            for spelling in map(os.path.normcase, (str(path), real)):
                self._by_spelling.setdefault(spelling, set()).add(path)
        self._names = {Path(spelling).name for spelling in self._by_spelling}
        # A null byte is in no real name, so only the folder can match.
        self._has_folder = lru_cache(1024)(lambda folder: self.includes(Path(folder, "\0")))

    def _real(self, path: Path) -> str:
        if why_elsewhere(path):  # it lies in no folder, not even the current one
            return str(path)
        folder, name = os.path.split(path)
        return f"{self._real_folder(folder).rstrip(os.sep)}{os.sep}{name}"

    def includes(self, path: Path) -> bool:
        """Whether a path is at or under any given path, which then counts as matched."""
        found: set[Path] = set()
        for spelling in map(os.path.normcase, {str(path), self._real(path)}):
            name = spelling
            while name:
                found.update(self._by_spelling.get(spelling, ()))
                spelling, name = os.path.split(spelling)
        self._matched |= found
        return bool(found)

    def names(self, path: Path) -> bool:
        """Whether a path is itself one of those given."""
        spellings = map(os.path.normcase, (str(path), self._real(path)))
        return not self._by_spelling.keys().isdisjoint(spellings)

    def covers(self, path: str) -> bool:
        """As `includes`, and quick for millions of paths, since it tests each folder once."""
        folder, separator, name = path.rpartition(os.sep)
        if os.path.normcase(name) in self._names or not name:
            return self.includes(Path(path))
        return self._has_folder(folder + separator)

    @property
    def unmatched(self) -> list[Path]:
        """The given paths that no call of `includes` has matched."""
        return [path for path in self.given if path not in self._matched]

    def require_matches(self) -> None:
        if missing := self.unmatched:
            others = f" (nor for {len(missing) - 1:,} more of the paths)" if missing[1:] else ""
            raise VidfilterError(
                f"the library has no results for {missing[0]}{others}; nothing was changed"
            )
