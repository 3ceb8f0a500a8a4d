"""Giving a verdict to files and folders."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.files import Problem, Stamp, hash_file
from vidfilter.fs.path_selection import PathSelection
from vidfilter.fs.walk import find_files
from vidfilter.library import Library, journal
from vidfilter.library.erasing import current_paths, knows_content
from vidfilter.library.paths import unchanged_hash
from vidfilter.library.verdicts import set_verdicts
from vidfilter.rules import Verdict


@dataclass(frozen=True)
class JudgingReport:
    files: int
    gone: int  # of `files`, those judged by their stored path
    left_out: list[Problem]  # files in the folders that could not be given the verdict


def judge(
    library: Library,
    paths: Iterable[Path],
    verdict: Verdict | None,
    *,
    checkpoint: Callable[[], None] = lambda: None,
) -> JudgingReport:
    """Set verdicts by hash: of the file, or the stored one if the file is missing.

    If any of `paths` yields no known video, no verdict changes.
    """
    places = PathSelection(paths)
    stored = {path: sha256 for path, sha256 in current_paths(library) if places.includes(path)}
    named = set(places.given)
    for entry in journal.entries(library):
        if entry.original in named:
            stored.setdefault(entry.original, entry.sha256)
    listing = find_files(filter(os.path.exists, places.given), checkpoint=checkpoint)

    contents, causes, gone = {}, dict(listing.problems), 0
    for path in sorted({*stored, *(found.path for found in listing.files)}):
        checkpoint()
        try:
            if os.path.exists(path):
                contents[path] = _known_content(library, path, path in stored, checkpoint)
            elif sha256 := stored.get(path):
                contents[path] = sha256
                gone += 1
        except UnreadableError as error:
            causes[path] = str(error)

    judged = PathSelection(places.given)
    for path in contents:
        judged.includes(path)
    for path in judged.unmatched:
        if path in causes:
            raise VidfilterError(f"{path}: {causes[path]}; no verdict was changed")
    judged.require_matches()
    set_verdicts(library, dict.fromkeys(contents.values(), verdict))
    left_out = [Problem(path, cause) for path, cause in causes.items() if path not in contents]
    return JudgingReport(len(contents), gone, left_out)


def _known_content(
    library: Library, path: Path, was_scanned: bool, checkpoint: Callable[[], None]
) -> str:
    sha256 = unchanged_hash(library, path, Stamp.of(path)) or hash_file(path, checkpoint)
    if knows_content(library, sha256):
        return sha256
    if was_scanned:
        raise UnreadableError("it has changed since the scan, so scan it again")
    raise UnreadableError("it is not in the library, so scan it first")
