"""Restoring quarantined videos."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.files import hash_file
from vidfilter.fs.folders import make_folder, real_name
from vidfilter.fs.moving import is_temp_name
from vidfilter.fs.path_selection import PathSelection
from vidfilter.fs.volumes import is_mounted, looks_unmounted, mount_point
from vidfilter.fs.walk import existing, paths_under
from vidfilter.library import Library
from vidfilter.library.journal import JournalEntry
from vidfilter.operations.quarantine.transfer import (
    GONE,
    Move,
    MoveReport,
    Refused,
    has_content,
    locked_and_recovered,
    move_each,
    transfer,
    verified_stamp,
)


def plan_restore(library: Library, paths: Iterable[Path] = ()) -> list[Move]:
    """The moves back, for all files or for those whose either path is at or under `paths`.

    Files that are missing from the quarantine are also looked for in `paths`, by hash.
    """
    return list(_select(library, paths))


def restore(
    library: Library,
    paths: Iterable[Path] = (),
    *,
    on_move: Callable[[Move], None] = lambda move: None,
) -> MoveReport:
    """Put quarantined files back, the newest first; see `plan_restore`."""

    def move_back(move: Move) -> Move:
        entry = entries[move]
        _require_disk(entry)
        if move.source != entry.quarantined:
            found = entry._replace(quarantined=move.source, mount=mount_point(move.source.parent))
            library.update_move(entry, found)
            entry = found
        try:
            _move_back(library, entry)
        except (UnreadableError, OSError):
            if not _is_back(entry):
                raise
            library.end_move(entry, entry.original)
        return move

    before = [entry for entry in library.journal() if entry.temp_name]
    with locked_and_recovered(library):
        entries = _select(library, paths, also_known=before)
        return move_each(list(entries), move_back, on_move)


def banned(library: Library, moves: Iterable[Move]) -> list[Move]:
    """Those of a file that is banned, holds something that is, or is blocked as a copy of it."""
    records = ((move, library.record_of(move.sha256)) for move in moves)
    return [move for move, one in records if one.decision == "block" and one.reason != "score"]


def _move_back(library: Library, entry: JournalEntry) -> None:
    source, target = entry.quarantined, entry.original
    if not os.path.lexists(source):
        if not is_mounted(entry.mount):
            raise Refused(
                f"the quarantine's disk is not mounted at {entry.mount}; mount it, or run"
                " `vidfilter restore FOLDER` with the folder's new path"
            )
        raise Refused(
            f"{GONE}; if its folder was renamed, run `vidfilter restore FOLDER` with the new name;"
            " if it was deleted, `forget` clears its record"
        )
    if os.path.lexists(target):
        raise Refused(f"something is already at {target}")
    stamp = None
    if not source.is_symlink():  # a link may dangle while it is in quarantine
        stamp = verified_stamp(library, source, entry.sha256, "it was quarantined")
    make_folder(target.parent)
    transfer(library, entry, stamp, back=True)


def _is_back(entry: JournalEntry) -> bool:
    """Whether a person or another library has already moved the file back."""
    return (
        has_content(entry.original, entry.sha256)
        and is_mounted(entry.mount)
        and not os.path.islink(entry.quarantined)
        and not has_content(entry.quarantined, entry.sha256)
    )


def _require_disk(entry: JournalEntry) -> None:
    """Refuse to write under an empty mount point, where the disk would later hide the file."""
    folder = entry.original.parent
    if entry.source_mount:
        if not is_mounted(entry.source_mount) and not _is_back(entry):
            raise Refused(
                f"its disk is not mounted at {entry.source_mount}; mount it and restore again"
            )
    elif looks_unmounted(folder):
        raise Refused(
            f"the disk of {folder} seems not to be mounted; mount it or, if no disk is missing,"
            " make that folder and put any file in it"
        )
    if entry.temp_name:
        raise Refused("an interrupted move of it cannot be cleaned up; check both of its disks")


def _select(
    library: Library, paths: Iterable[Path], also_known: Iterable[JournalEntry] = ()
) -> dict[Move, JournalEntry]:
    """The entries to restore. A path may also name `also_known`, which need no restoring."""
    entries, selection = library.journal(), PathSelection(paths)
    chosen = {e for e in entries if not selection.given or selection.includes(e.original)}
    to_search = list(filter(os.path.exists, selection.unmatched))
    chosen |= {e for e in entries if selection.given and selection.includes(e.quarantined)}
    found = {}
    if to_search:
        missing = [e for e in entries if e not in chosen and not os.path.lexists(e.quarantined)]
        in_use = {real_name(entry.quarantined) for entry in entries}
        found = _find_moved(missing, to_search, in_use)
    for path in (*found.values(), *(p for e in also_known for p in (e.original, e.quarantined))):
        selection.includes(path)
    if selection.unmatched:
        raise VidfilterError(f"nothing in quarantine is at or came from {selection.unmatched[0]}")
    return {
        Move(found.get(entry, entry.quarantined), entry.original, entry.sha256): entry
        for entry in entries
        if entry in chosen or entry in found
    }


def _find_moved(
    missing: list[JournalEntry], roots: list[Path], in_use: set[Path]
) -> dict[JournalEntry, Path]:
    """Where under `roots` these entries' files are now. A file of the same name is tried first."""
    found: dict[JournalEntry, Path] = {}
    by_hash: dict[str, list[JournalEntry]] = defaultdict(list)
    for entry in missing:
        checkpoint()
        for path in (root / entry.quarantined.name for root in roots):
            with suppress(UnreadableError, OSError):
                if real_name(path) not in in_use and (
                    os.path.islink(path) or has_content(path, entry.sha256)
                ):
                    found[entry] = path
                    in_use.add(real_name(path))
                    break
        else:
            by_hash[entry.sha256].append(entry)
    for path in map(Path, sorted(paths_under(existing(roots) if by_hash else ()))):
        if len(found) == len(missing):
            break
        if path.is_symlink() or is_temp_name(path.name) or real_name(path) in in_use:
            continue
        with suppress(UnreadableError):
            if waiting := by_hash.get(hash_file(path, checkpoint)):
                found[waiting.pop()] = path
    return found
