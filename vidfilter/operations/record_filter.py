"""Choosing files and items by their place, decision or verdict, or by when they changed."""

import os
from collections.abc import Collection, Generator, Sequence
from pathlib import Path

from vidfilter.errors import VidfilterError
from vidfilter.fs.elsewhere import place_of
from vidfilter.fs.files import absolute
from vidfilter.fs.folders import real_name
from vidfilter.fs.path_selection import PathSelection
from vidfilter.library import Library
from vidfilter.results import VideoResult, is_within
from vidfilter.rules import Decision
from vidfilter.text import printable


def named_places(library: Library, texts: Sequence[str], *, only_one: bool = False) -> list[Path]:
    """For each text, the uploads that have it as their id, or else the path that it stands for.

    With `only_one`, for a verdict, a known hash stays one, and an id must have one content.
    """
    uploads = library.uploads_with_ids(
        text for text in texts if not (only_one and library.knows_content(printable(text).lower()))
    )
    as_paths = PathSelection(map(Path, uploads))
    for path in library.recorded_paths() if uploads else ():
        as_paths.covers(path)
    unscanned = set(as_paths.unmatched)
    for text, found in uploads.items():
        is_scanned = absolute(text) not in unscanned
        if is_scanned or (only_one and found[1:]):
            others = ", ".join([*map(str, found[:5]), *[f"{text}{os.sep}."] * is_scanned])
            raise VidfilterError(f"{text} names several things; give one of these: {others}")
    resolved = library.exhibit_paths().resolved
    return [path for text in texts for path in uploads.get(text) or [resolved(place_of(text))]]


def split_item(library: Library, path: Path) -> tuple[Path, str] | None:
    """The recorded file and the name in it, for a path such as `a.zip/b.jpg`."""
    if os.path.lexists(path) or library.stored_path(path):
        return None
    moved = {entry.original: entry.quarantined for entry in library.journal()}
    for file in path.parents:
        for spelling in (file, real_name(file), moved.get(file, file)):
            if not os.path.isdir(file) and (stored := library.stored_path(spelling)):
                name = printable(path.relative_to(file).as_posix())
                # Some archives begin their names so, which a path does not keep.
                names = (start + name for start in ("", "./", "/"))
                known = (n for n in names if library.items_under(spelling, stored.sha256 or "", n))
                return spelling, next(known, name)
    return None


class RecordFilter:
    """A file or an item passes if it meets every condition that is given.

    `verdict` may be "none". `since` is in the form of `text.timestamp`, and lets later times pass.
    """

    def __init__(
        self,
        library: Library,
        under: Collection[Path] = (),
        decisions: Collection[Decision] = (),
        since: str | None = None,
        verdict: str | None = None,
    ) -> None:
        self.decisions, self.since, self.verdict = decisions, since, verdict
        self._library = library
        self.under = PathSelection(map(library.exhibit_paths().resolved, under))
        self._items: dict[str, dict[str, Path]] = {}  # by file: the names in it, as they were given
        for path in self.under.given:
            if inside := split_item(library, path):
                self._items.setdefault(str(inside[0]), {})[inside[1]] = path

    @property
    def is_empty(self) -> bool:
        return not (self.under.given or self.decisions or self.since or self.verdict)

    def covers(self, path: str, item: str | None = None) -> bool:
        """Whether a file as a whole, or an item in it, lies under the paths."""
        if not self.under.given or self.under.covers(path):
            return True
        names = self._items.get(path, {}).items() if item else ()
        return any(self.under.includes(given) for name, given in names if is_within(item, name))

    def is_recent(self, time: str | None) -> bool:
        return self.since is None or (time is not None and time > self.since)

    def has_result(self, part: VideoResult) -> bool:
        verdict = "explicit" if part.is_banned else part.verdict or "none"
        return self.verdict in (None, verdict) and part.decision in (
            self.decisions or [part.decision]
        )

    def parts(self, file: VideoResult) -> list[VideoResult]:
        """Of a file's own picture and its items, those that pass, each by its own decision."""
        is_recent = self.is_recent(file.changed_at)
        return [
            part
            for part in file.parts
            if self.covers(str(file.path), part.item) and self.has_result(part)
            if is_recent or self.is_recent(part.changed_at)
        ]

    def files(self) -> Generator[VideoResult, None, None]:
        """Those under the paths, or that hold an item that is, unless they are too old.

        They come in order of path, one at a time and in one transaction.
        """
        library = self._library
        with library.reading():
            if self.since is None:
                paths = library.recorded_paths()
            else:
                changed = library.changed_since(self.since, items=True)
                paths = iter(sorted(map(str, changed), key=os.fsencode))
            for file in library.records(p for p in paths if self.covers(p) or p in self._items):
                path = str(file.path)
                if self.covers(path) or any(self.covers(path, one.item) for one in file.items):
                    yield file
