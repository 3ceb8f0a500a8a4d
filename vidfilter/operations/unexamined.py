"""What scans have not examined in full, by reason."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vidfilter.checkpoint import checkpoint
from vidfilter.fs.extensions import LEFT_OUT, SKIP_REASONS
from vidfilter.library import Library

MOST_NAMED = 1000  # for each reason
_STATUS = {"failed": "could not be read", "partial": "was read only in part"}
# One of these can hold any number of videos, so they come before other skipped files.
_FIRST = [SKIP_REASONS[key] for key in ("disk image", "free space", "archive", "document")]


class Gap(NamedTuple):
    reason: str
    curable: bool  # whether a plain scan would examine it
    path: str
    item: str | None = None
    cause: str | None = None
    size: int | None = None


@dataclass
class Group:
    reason: str
    curable: bool
    count: int = 0
    entries: list[Gap] = field(default_factory=list)


def unexamined(library: Library) -> list[Group]:
    """Stopped scans, then what was not read in full, then what was skipped."""
    with library.reading():
        unread = _grouped((*_unfinished(library), *_unread(library)))
        return unread + skipped_groups(library, lambda path: True)


def skipped_groups(library: Library, chosen: Callable[[str], bool]) -> list[Group]:
    """Those that can hide most first, and then the rare before the common."""
    with closing(library.all_skipped()) as files:
        skipped = (one for one in files if chosen(one.path))
        gaps = (
            Gap(
                "an item: " * bool(one.item) + one.reason,
                one.key in LEFT_OUT,
                one.path,
                one.item,
                size=one.size,
            )
            for one in skipped
        )
        groups = _grouped(gaps)
    return sorted(groups, key=lambda one: ([*_FIRST, one.reason].index(one.reason), one.count))


def _grouped(gaps: Iterable[Gap]) -> list[Group]:
    groups: dict[str, Group] = {}
    for number, gap in enumerate(gaps):
        if number % 10_000 == 0:
            checkpoint()
        group = groups.get(gap.reason) or groups.setdefault(gap.reason, Group(*gap[:2]))
        group.count += 1
        if group.count <= MOST_NAMED:
            group.entries.append(gap)
    return list(groups.values())


def _unfinished(library: Library) -> Iterator[Gap]:
    left: dict[Path, None] = {}
    for scan in library.all_scans():
        if scan.ended_at:
            roots = set(scan.roots)
            left = {root: None for root in left if roots.isdisjoint((root, *root.parents))}
        elif not scan.options.get("watch"):
            left |= dict.fromkeys(scan.roots)
    for root in left:
        yield Gap("a scan that was stopped, or is still running", True, str(root))


def _unread(library: Library) -> Iterator[Gap]:
    for brief in library.briefs():
        what = "an item" if brief.item else "a file"
        if brief.is_unread and (part := library.part_at(brief.path, brief.item)):
            reason = f"{what} that {_STATUS[part.status]}"
            yield Gap(reason, False, brief.path, part.item, part.message)
        if brief.fast:
            yield Gap(f"{what} that a fast scan only sampled", True, brief.path, brief.item or None)


def scanned_roots(library: Library) -> list[Path]:
    """What scans were given and is still there, without those that lie inside another."""
    roots = {root for scan in library.all_scans() for root in scan.roots if os.path.lexists(root)}
    return sorted(root for root in roots if roots.isdisjoint(root.parents))
