"""What scans have not examined in full, by reason."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from vidfilter.fs.extensions import LEFT_OUT
from vidfilter.library import Library
from vidfilter.rules import UNREAD

MOST_NAMED = 1000  # for each reason
_STATUS = {"failed": "could not be read", "partial": "was read only in part"}


@dataclass(frozen=True)
class Gap:
    path: str
    item: str | None = None
    cause: str | None = None
    size: int | None = None


@dataclass
class Group:
    """`curable` says whether a plain scan would examine these."""

    reason: str
    curable: bool
    count: int = 0
    entries: list[Gap] = field(default_factory=list)


def unexamined(library: Library, *, checkpoint: Callable[[], None] = lambda: None) -> list[Group]:
    """Stopped scans, then what was not read in full, then what was left out."""
    groups: dict[str, Group] = {}

    def count(reason: str, curable: bool) -> list[Gap] | None:
        """The group's entries, while there is room among them."""
        if not (group := groups.get(reason)):
            group = groups[reason] = Group(reason, curable)
        group.count += 1
        return group.entries if group.count <= MOST_NAMED else None

    with library.reading():
        for reason, curable, entry in (*_unfinished(library), *_unread(library)):
            if (entries := count(reason, curable)) is not None:
                entries.append(entry)
        with closing(library.all_skipped()) as skipped:
            for number, file in enumerate(skipped):
                if number % 10_000 == 0:
                    checkpoint()
                if (entries := count(file.reason, file.key in LEFT_OUT)) is not None:
                    entries.append(Gap(file.path, size=file.size))
    return list(groups.values())


def _unfinished(library: Library) -> Iterator[tuple[str, bool, Gap]]:
    left: dict[Path, None] = {}
    for scan in library.all_scans():
        if scan.ended_at:
            roots = set(scan.roots)
            left = {root: None for root in left if roots.isdisjoint((root, *root.parents))}
        elif not scan.options.get("watch"):
            left |= dict.fromkeys(scan.roots)
    for root in left:
        yield "a scan that was stopped, or is still running", True, Gap(str(root))


def _unread(library: Library) -> Iterator[tuple[str, bool, Gap]]:
    for file in library.records():
        path = str(file.path)
        for part in (file, *file.items):
            if part.status in UNREAD:
                reason = f"{'an item' if part.item else 'a file'} that {_STATUS[part.status]}"
                yield reason, False, Gap(path, part.item, part.message)
        if file.fast:
            yield "a file that a fast scan only sampled", True, Gap(path)


def scanned_roots(library: Library) -> list[Path]:
    """What scans were given and is still there, without those that lie inside another."""
    roots = {root for scan in library.all_scans() for root in scan.roots if os.path.lexists(root)}
    return sorted(root for root in roots if roots.isdisjoint(root.parents))
