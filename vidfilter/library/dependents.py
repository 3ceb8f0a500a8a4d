"""The files whose records change with a verdict on other content."""

import os
from collections.abc import Iterable
from pathlib import Path

from vidfilter.library.database import Library

Findings = set[tuple[str, str | None, float | None]]


def derived_findings(library: Library) -> Findings:
    """What follows from the verdicts so far: copies and second opinions."""
    with library.reading() as db:
        return set(
            db.execute(
                """SELECT sha256, original, share FROM explicit_copies
                UNION ALL SELECT sha256, NULL, NULL FROM second_opinions"""
            )
        )


def dependent_paths(library: Library, judged: Iterable[str], before: Findings) -> list[Path]:
    """The files that hold judged content as an item, or whose derived findings have changed."""
    holders = "SELECT path FROM items JOIN files ON files.sha256 = container WHERE items.sha256 = ?"
    with library.reading() as db:
        changed = {sha256 for sha256, *_ in before ^ derived_findings(library)}
        queries = [("SELECT path FROM files WHERE sha256 = ?", sha256) for sha256 in changed]
        queries += [(holders, sha256) for sha256 in {*changed, *judged}]
        paths = {path for query, sha256 in queries for (path,) in db.execute(query, (sha256,))}
    return [Path(os.fsdecode(path)) for path in sorted(paths)]
