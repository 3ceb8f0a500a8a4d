"""What was scanned, and with what."""

import os
from collections import Counter
from typing import NamedTuple

from vidfilter.fs.path_selection import PathSelection
from vidfilter.library import Library
from vidfilter.library.scans import Scan
from vidfilter.operations.report.scope import Scope
from vidfilter.rules import Rule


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
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
            options.append(f"{flag} {os.path.basename(text)}")  # noqa: PTH119
    return options


def model_uses(scope: Scope) -> list[ModelUse]:
    """The models and rules behind the present results, which a rescore may have changed."""
    firsts = (next((part for part in file.parts if part.scores), None) for file in scope.files)
    uses = Counter((part.model, part.rule) for part in firsts if part)
    return [ModelUse(*use, files) for use, files in uses.most_common()]
