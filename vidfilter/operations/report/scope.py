"""Which files, scans and models a report is about, and which paths it may name."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vidfilter.errors import VidfilterError
from vidfilter.fs.path_selection import PathSelection
from vidfilter.library import Library
from vidfilter.library.scans import Scan
from vidfilter.operations.record_filter import RecordFilter
from vidfilter.results import VideoResult
from vidfilter.rules import Rule


class Scope:
    """The files at or under some paths, or all. One in quarantine counts where it came from too."""

    def __init__(self, library: Library, under: Sequence[Path]) -> None:
        self._filter, self.exhibit_paths = RecordFilter(library, under), library.exhibit_paths()
        self.under = list(map(str, self._filter.under.given))
        self.covers = self._filter.covers
        self._origins = {str(e.quarantined): str(e.original) for e in library.journal()}
        self.trashed = library.trashed()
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


class ScanSeries(NamedTuple):
    """Scans with the same folders, options, model and version."""

    first: Scan
    last: Scan
    times: int
    roots: list[str]
    options: list[str]


class ModelUse(NamedTuple):
    name: str
    rule: Rule
    files: int


def scan_series(library: Library, scope: Scope) -> list[ScanSeries]:
    """The scans that reached into the scope, the latest first."""
    series: dict[object, ScanSeries] = {}
    for scan in library.all_scans():
        roots = [str(root) for root in scan.roots if scope.covers(str(root))]
        if scope.under and len(roots) < len(scan.roots):
            roots += filter(PathSelection(scan.roots).covers, scope.under)
        if roots or not scope.under:
            roots, options = sorted(set(roots)), _as_typed(scan)
            key = (*roots, None, *options, scan.fingerprint, scan.version)
            earlier = series.pop(key, None) or ScanSeries(scan, scan, 0, roots, options)
            series[key] = earlier._replace(last=scan, times=earlier.times + 1)
    return list(reversed(series.values()))


def _as_typed(scan: Scan) -> list[str]:
    options = []
    for name, value in scan.options.items():
        flag = f"--{name.lstrip('-').replace('_', '-')}"
        if value is True:
            options.append(flag)
        elif value is not False and value is not None:
            for one in value if isinstance(value, list) else [value]:
                options.append(f"{flag} {os.path.basename(str(one))}")  # noqa: PTH119
    return options


def model_uses(scope: Scope) -> list[ModelUse]:
    """The models and rules behind the present results, which a rescore may have changed."""
    firsts = (next((part for part in file.parts if part.scores), None) for file in scope.files)
    uses = Counter((part.model, part.rule) for part in firsts if part)
    return [ModelUse(*use, files) for use, files in uses.most_common()]
