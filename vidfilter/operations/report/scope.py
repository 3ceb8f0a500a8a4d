"""Which files a report is about, and which paths it may name."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vidfilter.errors import VidfilterError
from vidfilter.fs.files import absolute
from vidfilter.library import Library, journal
from vidfilter.library.lookup import Summary, summaries
from vidfilter.operations.record_filter import RecordFilter


class Scope:
    """The files at or under some paths, or all. One in quarantine counts where it came from too."""

    def __init__(self, library: Library, under: Sequence[Path]) -> None:
        self.under = [str(absolute(path)) for path in under]
        self._filter = RecordFilter(under)
        self.covers = self._filter.covers
        self._origins = {str(e.quarantined): str(e.original) for e in journal.entries(library)}
        files = [file for file in summaries(library) if self.name(file.path)]
        self.files = sorted(files, key=lambda file: self.name(file.path) or "")
        self._holders: dict[str, list[Summary]] = defaultdict(list)
        for file in self.files:
            for part in (file, *file.items):
                if part.sha256:
                    self._holders[part.sha256].append(part)

    def name(self, path: str) -> str | None:
        """Where a file was found, or else where it is. None if both lie outside."""
        places = [one for one in (self._origins.get(path), path) if one and self.covers(one)]
        return places[0] if places else None

    def require_matches(self) -> None:
        """A mistyped folder must not give a report that nothing was found in it.

        Call it when `covers` has been asked about the skipped files too, and nothing else.
        """
        if missing := self._filter.under.unmatched:
            raise VidfilterError(f"the library has no results under {', '.join(map(str, missing))}")

    def is_quarantined(self, path: str) -> bool:
        return path in self._origins

    def holders(self, sha256: str | None) -> Sequence[Summary]:
        """The files and items that have this content."""
        return self._holders.get(sha256 or "", ())
