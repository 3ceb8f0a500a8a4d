"""Which files a report is about, and which paths it may name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vidfilter.errors import VidfilterError
from vidfilter.fs.files import absolute
from vidfilter.library import Library
from vidfilter.operations.record_filter import RecordFilter
from vidfilter.results import VideoResult


class Scope:
    """The files at or under some paths, or all. One in quarantine counts where it came from too."""

    def __init__(self, library: Library, under: Sequence[Path]) -> None:
        self.under = [str(absolute(path)) for path in under]
        self._filter = RecordFilter(library, under)
        self.covers = self._filter.covers
        self._origins = {str(e.quarantined): str(e.original) for e in library.journal()}
        self._partly: set[str] = set()
        files = (self._within(file) for file in library.records())
        self.files = sorted(filter(None, files), key=lambda file: self.name(file) or "")
        self._holders: dict[str, list[VideoResult]] = defaultdict(list)
        for file in self.files:
            for part in file.parts:
                if part.sha256:
                    self._holders[part.sha256].append(part)

    def _within(self, file: VideoResult) -> VideoResult | None:
        """A file, or as much of it as lies under the paths."""
        if self.name(file):
            return file
        items = [item for item in file.items if self.covers(str(file.path), item.item)]
        self._partly.update([str(file.path)] * bool(items))
        return replace(file.own.holding(items), arrived_at=file.arrived_at) if items else None

    def name(self, part: VideoResult) -> str | None:
        """Where a file was found, or else where it is. None if both lie outside."""
        if (path := str(part.path)) in self._partly:
            return path
        places = [one for one in (self._origins.get(path), path) if one and self.covers(one)]
        return places[0] if places else None

    def require_matches(self) -> None:
        """A mistyped folder must not give a report that nothing was found in it.

        Call it when `covers` has been asked about the skipped files too, and nothing else.
        """
        if missing := self._filter.under.unmatched:
            raise VidfilterError(f"the library has no results under {', '.join(map(str, missing))}")

    def is_quarantined(self, path: Path) -> bool:
        return str(path) in self._origins

    def holders(self, sha256: str | None) -> Sequence[VideoResult]:
        """The files and items that have this content."""
        return self._holders.get(sha256 or "", ())
