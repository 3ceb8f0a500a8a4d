"""Erasing some paths from the library, so that none of their bytes stay in its file."""

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import LibraryError, UnreadableError, VidfilterError
from vidfilter.fs.elsewhere import why_elsewhere
from vidfilter.fs.files import hash_file
from vidfilter.fs.folders import is_absent, nearest_existing
from vidfilter.fs.log import clear_log
from vidfilter.fs.path_selection import PathSelection
from vidfilter.fs.volumes import is_mounted
from vidfilter.fs.walk import find_files
from vidfilter.library import Library
from vidfilter.library.journal import JournalEntry
from vidfilter.operations.quarantine.transfer import has_content, locked_and_recovered
from vidfilter.operations.record_filter import split_item
from vidfilter.training.cache import cache_folder

_PathsByContent = dict[str | None, set[str]]


@dataclass
class ForgetReport:
    """`kept` maps a forgotten path to another that holds its content, which therefore stays.

    `kept_items` counts, for such a pair of paths, the items that stay when the file itself goes.
    `in_quarantine` are files whose two paths and hash stay in the journal, for `restore`.
    """

    paths: int
    kept: dict[str, str] = field(default_factory=dict)
    kept_items: Counter[tuple[str, str]] = field(default_factory=Counter)
    bans: set[str] = field(default_factory=set)  # those that were lifted, or stay by hash alone
    lifted_elsewhere: list[str] = field(default_factory=list)  # other files that held those
    in_quarantine: list[Path] = field(default_factory=list)


def forget(library: Library, paths: Iterable[Path], *, lift_bans: bool = False) -> ForgetReport:
    """Erase every trace of all that is or was at `paths`, and of the items in it.

    The hashes of a ban stay, unless it is lifted.
    """
    selection = PathSelection(paths)
    for given in selection.given:
        if inside := split_item(library, given):
            raise VidfilterError(f"an item cannot be forgotten alone; forget {inside[0]}")
    with locked_and_recovered(library):
        to_erase: _PathsByContent = defaultdict(set)
        for path in filter(selection.covers, library.recorded_paths()):
            checkpoint()
            stored = library.stored_path(path)
            to_erase[stored.sha256 if stored else None].add(path)
        for path, sha256 in library.former_paths():
            checkpoint()
            if selection.covers(path):
                to_erase[sha256].add(path)
        report = ForgetReport(len(set().union(*to_erase.values())))
        entries = [
            entry
            for entry in library.journal()
            if selection.includes(entry.original) | selection.includes(entry.quarantined)
        ]
        for entry in entries:
            to_erase[entry.sha256] |= {str(entry.original), str(entry.quarantined)}
        report.paths += _add_renamed(library, selection, to_erase, lift_bans)
        as_item = _add_items(library, to_erase)
        deleted = {entry for entry in entries if _was_deleted(entry)}
        report.in_quarantine = [entry.quarantined for entry in entries if entry not in deleted]

        # All or nothing: a second try would be refused for the paths that had already gone.
        with library.temp_files_beside(), library.writing():
            report.paths += library.erase_scanned(selection.covers)
            selection.require_matches()
            _clear_training_cache()
            clear_log()  # a traceback may name any file
            bans = [sha256 for sha256 in to_erase if sha256 and library.is_banned(sha256)]
            library.set_verdicts(dict.fromkeys(bans if lift_bans else ()))
            holders = library.erase(to_erase)
            report.bans = {sha256 for sha256 in bans if lift_bans or sha256 not in holders}
            report.lifted_elsewhere = sorted({holders[one] for one in report.bans & holders.keys()})
            for entry in deleted:
                library.drop_move(entry)
        for sha256, holder in holders.items():
            if as_file := to_erase[sha256] - as_item[sha256]:
                report.kept[min(as_file)] = holder
        for sha256, holder in holders.items():
            if as_item[sha256] and min(as_item[sha256]) not in report.kept:
                report.kept_items[min(as_item[sha256]), holder] += 1
        try:
            library.compact()
        except LibraryError as error:
            raise LibraryError(
                f"the records are erased, but their bytes may linger until the next forget: {error}"
            ) from error
    return report


def _add_items(library: Library, to_erase: _PathsByContent) -> _PathsByContent:
    """Add each file's items under its paths, and return these."""
    inside: _PathsByContent = defaultdict(set)
    for sha256, paths in to_erase.items():
        for item in library.items_in(sha256).union(library.banned_through(sha256 or "")):
            inside[item] |= paths
    for sha256, paths in inside.items():
        to_erase[sha256] |= paths
    return inside


def _was_deleted(entry: JournalEntry) -> bool:
    """Whether a quarantined file is gone, and not on an unplugged disk or in a renamed folder."""
    path = entry.quarantined
    try:
        if entry.temp_name or not is_absent(path) or not is_mounted(entry.mount):
            return False
        nearest = nearest_existing(path)
        if nearest == path.parent or not nearest.is_dir():
            return True
        rest = path.relative_to(nearest).parts[1:]
        renamed = {folder.joinpath(*rest) for folder in nearest.iterdir()} - {entry.original}
        return not any(has_content(other, entry.sha256) for other in renamed)
    except (OSError, UnreadableError):
        return False


def _clear_training_cache() -> None:
    """All of it, since its keys are digests that cannot be traced back to a path."""
    folder = cache_folder()
    try:
        if os.path.exists(folder):
            shutil.rmtree(folder.resolve())
    except OSError as error:
        raise VidfilterError(
            f"cannot clear the training cache in {folder}: {error.strerror}; no record was erased"
        ) from error


def _add_renamed(
    library: Library,
    selection: PathSelection,
    to_erase: _PathsByContent,
    any_size: bool,  # a forgotten ban has left no size
) -> int:
    """Add, by their content, the files at given paths that the library lacks. Count them."""
    renamed = 0
    unknown = list(filter(os.path.exists, selection.unmatched))
    sizes = library.known_sizes() if unknown else set()
    listing = find_files(unknown, images=False, archives=False)
    others = (other for batch in listing.others for other in batch.unpacked())
    likely = [Path(other.path) for other in others if any_size or other.size in sizes]
    for path in [found.path for found in listing.files] + likely:
        with suppress(UnreadableError):
            sha256 = hash_file(path, checkpoint)
            if library.knows_content(sha256) and selection.includes(path):
                names = (str(one.path) for one in library.paths_with(sha256))
                old_names = {
                    one for one in names if not (os.path.lexists(one) or why_elsewhere(one))
                }
                to_erase[sha256] |= {str(path), *old_names}
                renamed += 1
    return renamed
