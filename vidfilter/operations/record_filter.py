"""Choosing files by their place, their decision, or when their record changed."""

import os
from collections.abc import Collection, Generator, Iterable
from pathlib import Path

from vidfilter.fs.path_selection import PathSelection
from vidfilter.library import Library
from vidfilter.library.changes import changed_since
from vidfilter.library.erasing import recorded_paths
from vidfilter.library.lookup import Summary, summaries
from vidfilter.rules import Decision


class RecordFilter:
    """A file passes if it meets every condition that is given.

    `since` is in the form of `text.timestamp`, and lets only later times pass.
    """

    def __init__(
        self,
        under: Collection[Path] = (),
        decisions: Collection[Decision] = (),
        since: str | None = None,
    ) -> None:
        self.under, self.decisions, self.since = PathSelection(under), decisions, since

    @property
    def is_empty(self) -> bool:
        return not (self.under.given or self.decisions or self.since)

    def covers(self, path: str) -> bool:
        return not self.under.given or self.under.covers(path)

    def is_recent(self, time: str | None) -> bool:
        return self.since is None or (time is not None and time > self.since)

    def has_decision(self, file: Summary) -> bool:
        return not self.decisions or file.decision in self.decisions

    def accepts(self, file: Summary) -> bool:
        return (
            self.covers(file.path) and self.is_recent(file.changed_at) and self.has_decision(file)
        )

    def summaries(self, library: Library) -> Generator[Summary, None, None]:
        """The files that pass, in order of path, one at a time and in one transaction."""
        with library.reading():
            if self.since is None:
                paths: Iterable[str] = recorded_paths(library)
            else:
                paths = sorted(map(str, changed_since(library, self.since)), key=os.fsencode)
            for path in filter(self.covers, paths):
                yield from filter(self.has_decision, summaries(library, [Path(path)]))
