"""Walking folders to find videos and pictures."""

import os
import stat
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.buckets import list_objects, object_stamp
from vidfilter.fs.elsewhere import is_url, path_text
from vidfilter.fs.extensions import SKIP_REASONS, Kind, kind_by_name, may_mislead, wanted_kinds
from vidfilter.fs.files import Problem, Stamp, absolute
from vidfilter.fs.segments import first_segment

_BATCH_FILES, _BATCH_BYTES, _BATCH_OBJECTS = 500, 1 << 28, 50
_NO_FILE, _NOT_REGULAR, _NO_SIZE = -1, -2, -3


class FoundFile(NamedTuple):
    path: Path
    stamp: Stamp

    @classmethod
    def at(cls, path: Path) -> "FoundFile":
        return cls(path, object_stamp(path) if is_url(path) else Stamp.of(path))


class OtherFile(NamedTuple):
    """A file whose name is not of a wanted kind. `reason` is a key of SKIP_REASONS."""

    path: str
    size: int | None
    reason: str
    stamp: str | None = None  # of the file and the reader, once it has been looked at


class OtherFiles(NamedTuple):
    """Some of one folder's, packed, since a drive holds millions."""

    folder: str
    names: str  # joined by NULs
    sizes: "array[int]"
    stamps: Mapping[str, Stamp] = {}  # by path, for objects, whose listing tells them

    def paths(self) -> list[str]:
        prefix = self.folder.removesuffix(os.sep) + os.sep
        return [prefix + name for name in self.names.split("\0")]

    def unpacked(self) -> Iterator[OtherFile]:
        for path, size in zip(self.paths(), self.sizes, strict=True):
            kind = kind_by_name(path)
            if size in (_NO_FILE, _NOT_REGULAR):
                yield OtherFile(path, None, "link" if size == _NO_FILE else "special")
            else:
                reason = "extension" if kind in (None, "sound", "video") else f"{kind}"
                yield OtherFile(path, None if size == _NO_SIZE else size, reason)


@dataclass
class Listing:
    """`problems` may hide videos; `notes` are oddities that hide none that can be reached."""

    roots: list[Path] = field(default_factory=list)
    files: list[FoundFile] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    others: list[OtherFiles] = field(default_factory=list)
    kinds: frozenset[Kind] = frozenset()  # of the `files`, by their names


def find_files(
    paths: Iterable[str | os.PathLike[str]],
    *,
    images: bool = True,
    archives: bool = True,
    by_name_alone: bool = False,
) -> Listing:
    """Walk folders, following links, and list each path once.

    A file whose name may mislead is among the `others`, unless it is to go `by_name_alone`.
    """
    walk = _Walk(wanted_kinds(images=images, archives=archives), by_name_alone)
    walk.listing.roots = existing(paths)
    walk.run(walk.listing.roots)
    walk.listing.files.sort(key=lambda found: str(found.path))
    return walk.listing


def existing(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The paths as the library knows them. Raises VidfilterError if one is missing."""
    roots = []
    for given in paths:
        if not (is_url(given) or os.path.lexists(given)):
            raise VidfilterError(f"no such file or folder: {os.fspath(given)}")
        root = absolute(given)
        roots.append(root if os.path.isdir(root) else Path(first_segment(str(root))))
    return list(dict.fromkeys(roots))


def paths_under(roots: Iterable[Path]) -> Iterator[str]:
    """Every file's path, whatever its name, and that of each folder that cannot be listed."""
    walk = _Walk(frozenset())
    walk.run(roots)
    yield from (str(found.path) for found in walk.listing.files)
    yield from (str(path) for path, _ in walk.listing.problems if os.path.isdir(path))
    yield from (path for batch in walk.listing.others for path in batch.paths())


def every_file(root: Path) -> Listing:
    """With all of them among the `files`, whatever their names."""
    walk = _Walk(None)
    walk.run(existing([root]))
    return walk.listing


def listing_of(files: Iterable[Path], like: Listing) -> Listing:
    """Some files under the roots of a listing, sorted as its walk would have sorted them."""
    walk = _Walk(like.kinds)
    for path in dict.fromkeys(Path(first_segment(str(file))) for file in files):
        if os.path.isdir(path):
            walk.check_folder(path)
        elif walk.is_wanted(path.name) or path in like.roots:
            walk.add_file(path)
        else:
            walk.add_others(path.parent, [(path.name, walk.size_of(path))])
    return walk.listing


class _Walk:
    def __init__(self, kinds: frozenset[Kind] | None, by_name_alone: bool = False) -> None:
        self._by_name_alone, self._wants_all = by_name_alone, kinds is None
        self.listing = Listing(kinds=kinds or frozenset())
        self.folders: deque[Path] = deque()
        self._added: set[str] = set()
        self._entered: set[tuple[int, int] | str] = set()

    def run(self, roots: Iterable[Path]) -> None:
        for path in roots:
            if is_url(path):
                self.add_objects(path)
            elif os.path.isdir(path):
                self.folders.append(path)
            else:
                self.add_file(path)
        while self.folders:
            checkpoint()
            self.enter(self.folders.popleft())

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
                    if self._takes(entry):
                        continue
                    others.append((entry.name, size := self.size_of(entry)))
                    if len(others) == _BATCH_FILES or size > _BATCH_BYTES:
                        self.add_others(folder, others)
        except OSError as error:
            self._cannot_list(folder, error)
        if others:
            self.add_others(folder, others)

    def add_objects(self, root: Path) -> None:
        try:
            objects = list_objects(root)
        except UnreadableError as error:
            raise VidfilterError(f"{path_text(root)}: {error}") from None
        if objects is None:
            raise VidfilterError(f"no such file or folder: {path_text(root)}")
        others: list[FoundFile] = []
        for path, stamp in (pair for pair in objects.items() if str(pair[0]) not in self._added):
            self._added.add(str(path))
            is_wanted = path == root or self.is_wanted(path.name)
            (self.listing.files if is_wanted else others).append(FoundFile(path, stamp))
        for (folder, _), batch in groupby(
            enumerate(others), lambda pair: (pair[1].path.parent, pair[0] // _BATCH_OBJECTS)
        ):
            stamps = {str(path): stamp for _, (path, stamp) in batch}
            self.add_others(folder, [(Path(one).name, stamps[one].size) for one in stamps], stamps)

    def check_folder(self, folder: Path) -> None:
        try:
            os.scandir(folder).close()
        except OSError as error:
            self._cannot_list(folder, error)

    def _cannot_list(self, folder: Path, error: OSError) -> None:
        self.listing.problems.append(Problem(folder, f"cannot list folder: {error.strerror}"))

    def is_wanted(self, name: str) -> bool:
        """Whether the name alone gets a file read."""
        return self._wants_all or (
            kind_by_name(name) in self.listing.kinds
            and (self._by_name_alone or not may_mislead(name))
        )

    def _takes(self, entry: os.DirEntry[str]) -> bool:
        if entry.is_dir(follow_symlinks=False):
            self.folders.appendleft(Path(entry.path))
        elif entry.is_symlink() and os.path.isdir(entry.path):
            # Last, so that a folder goes by its real name if it can.
            self.folders.append(Path(entry.path))
        elif not self._wants_all and first_segment(entry.path) != entry.path:
            pass  # it is read with the first
        elif self.is_wanted(entry.name):
            self.add_file(Path(entry.path))
        else:
            return entry.path in self._added
        return True

    def size_of(self, entry: os.DirEntry[str] | Path) -> int:
        try:
            info = entry.stat()
            return info.st_size if stat.S_ISREG(info.st_mode) else _NOT_REGULAR
        except OSError as error:
            if not os.path.islink(entry):
                return 0 if isinstance(error, FileNotFoundError) else _NO_SIZE
            self.listing.notes.append(Problem(Path(entry), SKIP_REASONS["link"]))
            return _NO_FILE

    def add_others(
        self, folder: Path, others: list[tuple[str, int]], stamps: Mapping[str, Stamp] = {}
    ) -> None:
        names, sizes = zip(*others, strict=True)
        packed = "\0".join(names), array("q", sizes)
        self.listing.others.append(OtherFiles(str(folder), *packed, stamps))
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
