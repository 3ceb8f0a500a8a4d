"""What scans have not examined in full, by reason."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from vidfilter.library import Library
from vidfilter.library.lookup import summaries
from vidfilter.library.scans import all_scans
from vidfilter.library.skipped import all_skipped
from vidfilter.rules import UNREAD

MOST_NAMED = 1000  # for each reason
_OPTION = "; see --"  # how a reason names the option that would end it
_STATUS = {"failed": "could not be read", "partial": "was read only in part"}


@dataclass(frozen=True)
class Entry:
    path: str
    item: str | None = None
    cause: str | None = None
    size: int | None = None


@dataclass
class Group:
    """`curable` says whether a full scan with `--everything` would examine these."""

    reason: str
    curable: bool
    count: int = 0
    entries: list[Entry] = field(default_factory=list)


def unexamined(library: Library, *, checkpoint: Callable[[], None] = lambda: None) -> list[Group]:
    """Stopped scans, then what was not read in full, then what was passed over."""
    groups: dict[str, Group] = {}

    def count(reason: str, curable: bool) -> list[Entry] | None:
        """The group's entries, while there is room among them."""
        if not (group := groups.get(reason)):
            group = groups[reason] = Group(reason.partition(_OPTION)[0], curable)
        group.count += 1
        return group.entries if group.count <= MOST_NAMED else None

    with library.reading():
        for reason, curable, entry in (*_unfinished(library), *_unread(library)):
            if (entries := count(reason, curable)) is not None:
                entries.append(entry)
        with closing(all_skipped(library)) as skipped:
            for number, file in enumerate(skipped):
                if number % 10_000 == 0:
                    checkpoint()
                if (entries := count(file.reason, _OPTION in file.reason)) is not None:
                    entries.append(Entry(file.path, size=file.size))
    return list(groups.values())


def _unfinished(library: Library) -> Iterator[tuple[str, bool, Entry]]:
    left: dict[Path, None] = {}
    for scan in all_scans(library):
        if scan.ended_at:
            roots = set(scan.roots)
            left = {root: None for root in left if roots.isdisjoint((root, *root.parents))}
        elif not scan.options.get("watch"):
            left |= dict.fromkeys(scan.roots)
    for root in left:
        yield "a scan that was stopped, or is still running", True, Entry(str(root))


def _unread(library: Library) -> Iterator[tuple[str, bool, Entry]]:
    for file in summaries(library):
        if file.status in UNREAD:
            yield f"a file that {_STATUS[file.status]}", False, Entry(file.path, cause=file.message)
        for item in file.items:
            if item.status in UNREAD:
                entry = Entry(file.path, item.item, item.message)
                yield f"an item that {_STATUS[item.status]}", False, entry
        if any(part.fast for part in (file, *file.items)):
            yield "a file that a fast scan only sampled", True, Entry(file.path)


def scanned_roots(library: Library) -> list[Path]:
    """What scans were given and is still there, without those that lie inside another."""
    roots = {root for scan in all_scans(library) for root in scan.roots if os.path.lexists(root)}
    return sorted(root for root in roots if roots.isdisjoint(root.parents))
