"""Walking folders to find videos and pictures."""

import os
import stat
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.extensions import SKIP_REASONS, Kind, kind_by_name, wanted_kinds
from vidfilter.fs.files import Problem, Stamp, absolute

_BATCH_FILES = 500
_NO_FILE, _NOT_REGULAR = -1, -2


class FoundFile(NamedTuple):
    path: Path
    stamp: Stamp


class OtherFile(NamedTuple):
    """A file whose name is not of a wanted kind. `reason` is a key of SKIP_REASONS."""

    path: str
    size: int | None
    reason: str


class OtherFiles(NamedTuple):
    """Some of one folder's, packed, since a drive holds millions."""

    folder: str
    names: str  # joined by NULs
    sizes: "array[int]"

    def unpacked(self) -> Iterator[OtherFile]:
        for name, size in zip(self.names.split("\0"), self.sizes, strict=True):
            path, kind = os.path.join(self.folder, name), kind_by_name(name)  # noqa: PTH118
            if size < 0:
                yield OtherFile(path, None, "link" if size == _NO_FILE else "special")
            else:
                yield OtherFile(path, size, "extension" if kind in (None, "sound") else f"{kind}")


@dataclass
class Listing:
    """`problems` may hide videos; `notes` are oddities that hide none that can be reached.

    With `all_files`, a scan looks at the content of the `others`.
    """

    roots: list[Path] = field(default_factory=list)
    files: list[FoundFile] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    others: list[OtherFiles] = field(default_factory=list)
    all_files: bool = False

    @property
    def passed_over(self) -> int:
        return sum(len(batch.sizes) for batch in self.others)

    def every_path(self) -> Iterator[Path]:
        yield from (found.path for found in self.files)
        yield from (Path(other.path) for batch in self.others for other in batch.unpacked())


def find_files(
    paths: Iterable[str | os.PathLike[str]],
    *,
    images: bool = False,
    archives: bool = False,
    all_files: bool = False,
    checkpoint: Callable[[], None] = lambda: None,
) -> Listing:
    """Walk folders by extension, following links, and list each path once."""
    walk = _Walk(wanted_kinds(images=images, archives=archives))
    walk.listing.all_files = all_files
    for given in paths:
        if not os.path.lexists(given):
            raise VidfilterError(f"no such file or folder: {os.fspath(given)}")
        path = absolute(given)
        walk.listing.roots.append(path)
        if os.path.isdir(path):
            walk.folders.append(path)
        else:
            walk.add_file(path)
    while walk.folders:
        checkpoint()
        walk.enter(walk.folders.popleft())
    walk.listing.files.sort(key=lambda found: str(found.path))
    return walk.listing


class _Walk:
    def __init__(self, kinds: frozenset[Kind]) -> None:
        self.listing = Listing()
        self.folders: deque[Path] = deque()
        self._added: set[str] = set()
        self._entered: set[tuple[int, int] | str] = set()
        self._kinds = kinds

    def enter(self, folder: Path) -> None:
        others: list[tuple[str, int]] = []
        try:
            info = folder.stat()
            # Some network file systems give every folder inode 0.
            identity = (info.st_dev, info.st_ino) if info.st_ino else os.path.realpath(folder)
            if identity in self._entered:
                if folder.is_symlink():
                    note = "a link that loops back or repeats a folder; not followed again"
                    self.listing.notes.append(Problem(folder, note))
                return
            self._entered.add(identity)
            with os.scandir(folder) as entries:
                for entry in entries:
                    if not self._takes(entry):
                        others.append((entry.name, self._size(entry)))
                    if len(others) == _BATCH_FILES:
                        self._add_others(folder, others)
        except OSError as error:
            self.listing.problems.append(Problem(folder, f"cannot list folder: {error.strerror}"))
        if others:
            self._add_others(folder, others)

    def _takes(self, entry: os.DirEntry[str]) -> bool:
        if entry.is_dir(follow_symlinks=False):
            self.folders.appendleft(Path(entry.path))
        elif entry.is_symlink() and os.path.isdir(entry.path):
            # Last, so that a folder goes by its real name if it can.
            self.folders.append(Path(entry.path))
        elif kind_by_name(entry.name) in self._kinds:
            self.add_file(Path(entry.path))
        else:
            return entry.path in self._added
        return True

    def _size(self, entry: os.DirEntry[str]) -> int:
        try:
            info = entry.stat()
            return info.st_size if stat.S_ISREG(info.st_mode) else _NOT_REGULAR
        except OSError:
            if not entry.is_symlink():
                return 0
            self.listing.notes.append(Problem(Path(entry.path), SKIP_REASONS["link"]))
            return _NO_FILE

    def _add_others(self, folder: Path, others: list[tuple[str, int]]) -> None:
        names, sizes = zip(*others, strict=True)
        self.listing.others.append(OtherFiles(str(folder), "\0".join(names), array("q", sizes)))
        others.clear()

    def add_file(self, path: Path) -> None:
        if str(path) in self._added:
            return
        self._added.add(str(path))
        try:
            self.listing.files.append(FoundFile(path, Stamp.of(path)))
        except UnreadableError as error:
            link = "a link that leads to no file: " if os.path.islink(path) else ""
            self.listing.problems.append(Problem(path, f"{link}{error}"))
