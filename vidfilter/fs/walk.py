"""Walking folders to find videos and pictures."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.files import Problem, Stamp, absolute

_VIDEO = """264 265 3g2 3gp 3gpp amv apng asf av1 avi bik dav divx dv dvr-ms f4v flv gif h263 h264
    h265 hevc ivf lrv m1v m2p m2t m2ts m2v m4v mjpeg mjpg mk3d mkv mod mov mp2v mp4 mpe mpeg mpg mpv
    mts mxf nsv nut obu ogm ogv qt rm rmvb tod ts vob vro webm wmv wtv xvid y4m"""
_IMAGE = "avif bmp heic heif jfif jp2 jpe jpeg jpg pgm png ppm tif tiff webp"
VIDEO_SUFFIXES = frozenset(f".{suffix}" for suffix in _VIDEO.split())
IMAGE_SUFFIXES = frozenset(f".{suffix}" for suffix in _IMAGE.split())


class FoundFile(NamedTuple):
    path: Path
    stamp: Stamp
    by_content: bool = False  # its name does not say that it is a video


@dataclass
class Listing:
    """`problems` may hide videos; `notes` are oddities that hide none that can be reached."""

    roots: list[Path] = field(default_factory=list)
    files: list[FoundFile] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    passed_over: int = 0


def find_files(
    paths: Iterable[str | os.PathLike[str]],
    *,
    images: bool = False,
    all_files: bool = False,
    checkpoint: Callable[[], None] = lambda: None,
) -> Listing:
    """Walk folders by extension, following links, and list each path once."""
    walk = _Walk(VIDEO_SUFFIXES | IMAGE_SUFFIXES if images else VIDEO_SUFFIXES, all_files)
    for given in paths:
        if not os.path.lexists(given):
            raise VidfilterError(f"no such file or folder: {os.fspath(given)}")
        path = absolute(given)
        walk.listing.roots.append(path)
        if os.path.isdir(path):
            walk.folders.append(path)
        else:
            walk.named.add(path)
            walk.add_file(path)
    while walk.folders:
        checkpoint()
        walk.enter(walk.folders.popleft())
    walk.listing.files.sort(key=lambda found: str(found.path))
    return walk.listing


class _Walk:
    def __init__(self, suffixes: frozenset[str], all_files: bool) -> None:
        self.listing = Listing()
        self.folders: deque[Path] = deque()
        self.named: set[Path] = set()
        self._added: set[Path] = set()
        self._entered: set[tuple[int, int] | str] = set()
        self._suffixes, self._all_files = suffixes, all_files

    def enter(self, folder: Path) -> None:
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
                    self._add_entry(folder / entry.name, entry)
        except OSError as error:
            self.listing.problems.append(Problem(folder, f"cannot list folder: {error.strerror}"))

    def _add_entry(self, path: Path, entry: os.DirEntry[str]) -> None:
        if entry.is_dir(follow_symlinks=False):
            self.folders.appendleft(path)
        elif entry.is_symlink() and os.path.isdir(path):
            self.folders.append(path)  # last, so that a folder goes by its real name if it can
        elif path.suffix.lower() in self._suffixes or path in self.named:
            self.add_file(path)
        elif self._all_files:
            self.add_file(path, by_content=True)
        else:
            self.listing.passed_over += 1
            if entry.is_symlink() and not os.path.exists(path):
                self.listing.notes.append(Problem(path, "a broken or looping link"))

    def add_file(self, path: Path, *, by_content: bool = False) -> None:
        if path in self._added:
            return
        self._added.add(path)
        try:
            self.listing.files.append(FoundFile(path, Stamp.of(path), by_content))
        except UnreadableError as error:
            link = "a link that leads to no file: " if os.path.islink(path) else ""
            self.listing.problems.append(Problem(path, f"{link}{error}"))
