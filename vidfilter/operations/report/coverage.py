"""What was scanned and with what, and what was not examined."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from vidfilter.fs.extensions import SKIP_REASONS
from vidfilter.fs.path_selection import PathSelection
from vidfilter.library import Library
from vidfilter.library.scans import Scan, Skipped
from vidfilter.operations.report.scope import Scope
from vidfilter.results import VideoResult
from vidfilter.rules import UNREAD, Rule

MOST_SKIPPED = 1000
# One of these can hold any number of videos, so they are named before other skipped files.
_NAMED_FIRST = [SKIP_REASONS[key] for key in ("disk image", "archive", "document")]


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


@dataclass
class SkippedFiles:
    """`counts` are by reason. At most MOST_SKIPPED are `named`."""

    counts: Counter[str] = field(default_factory=Counter)
    named: list[Skipped] = field(default_factory=list)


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
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
            options.append(f"{flag} {os.path.basename(text)}")  # noqa: PTH119
    return options


def model_uses(scope: Scope) -> list[ModelUse]:
    """The models and rules behind the present results, which a rescore may have changed."""
    firsts = (next((part for part in file.parts if part.scores), None) for file in scope.files)
    uses = Counter((part.model, part.rule) for part in firsts if part)
    return [ModelUse(*use, files) for use, files in uses.most_common()]


def unread_files(scope: Scope) -> list[tuple[VideoResult, list[VideoResult]]]:
    """Each file that was not read in full, with such items of it."""
    return [
        (file, [item for item in file.items if item.status in UNREAD])
        for file in scope.files
        if file.status in UNREAD
    ]


def skipped_files(library: Library, scope: Scope, checkpoint: Callable[[], None]) -> SkippedFiles:
    by_reason: dict[str, list[Skipped]] = defaultdict(list)
    counts: Counter[str] = Counter()
    with closing(library.all_skipped()) as rows:
        for number, row in enumerate(rows):
            if number % 10_000 == 0:
                checkpoint()
            if scope.covers(row.path):
                counts[row.reason] += 1
                if counts[row.reason] <= MOST_SKIPPED:
                    by_reason[row.reason].append(row)
    rare_first = sorted(counts.keys() - _NAMED_FIRST, key=lambda reason: (counts[reason], reason))
    reasons = [reason for reason in (*_NAMED_FIRST, *rare_first) if reason in counts]
    named = [row for reason in reasons for row in by_reason[reason]]
    return SkippedFiles(Counter({r: counts[r] for r in reasons}), named[:MOST_SKIPPED])
