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
from vidfilter.library.lookup import summaries
from vidfilter.library.paths import unchanged_hash
from vidfilter.library.verdicts import set_verdicts
from vidfilter.rules import Verdict


@dataclass(frozen=True)
class JudgingReport:
    files: int
    gone: int  # of `files`, those judged by their stored path
    left_out: list[Problem]  # files in the folders that could not be given the verdict
    still_explicit: list[Path]  # files without a verdict of their own that hold an explicit item
    replaced: int  # earlier verdicts that were cleared or reversed


def judge(
    library: Library,
    paths: Iterable[Path],
    verdict: Verdict | None,
    *,
    by: str | None = None,
    note: str | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> JudgingReport:
    """Set verdicts by hash: of the file, or the stored one if the file is missing.

    A folder stands for all that the library holds under it. Items keep their own verdicts. If any
    of `paths` yields nothing that the library knows, no verdict changes.
    """
    places = PathSelection(paths)
    stored = {path: sha256 for path, sha256 in current_paths(library) if places.covers(str(path))}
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
        judged.covers(str(path))
    for path in judged.unmatched:
        if path in causes:
            raise VidfilterError(f"{path}: {causes[path]}; no verdict was changed")
    judged.require_matches()
    first_paths = {sha256: path for path, sha256 in reversed(contents.items())}
    verdicts = dict.fromkeys(contents.values(), verdict)
    previous = set_verdicts(library, verdicts, by=by, note=note, paths=first_paths)
    replaced = sum(one not in (None, verdict) for one in previous.values())
    left_out = [Problem(path, cause) for path, cause in causes.items() if path not in contents]
    cleared = summaries(library, contents) if verdict is None else []
    still_explicit = [Path(file.path) for file in cleared if file.verdict == "explicit"]
    return JudgingReport(len(contents), gone, left_out, still_explicit, replaced)


def _known_content(
    library: Library, path: Path, was_scanned: bool, checkpoint: Callable[[], None]
) -> str:
    sha256 = unchanged_hash(library, path, Stamp.of(path)) or hash_file(path, checkpoint)
    if knows_content(library, sha256):
        return sha256
    if was_scanned:
        raise UnreadableError("it has changed since the scan, so scan it again")
    raise UnreadableError("it is not in the library, so scan it first")
