"""Naming an exhibit, and moving one once its files have proved to be the same."""

import os
import re
from contextlib import suppress
from pathlib import Path

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.elsewhere import absent_exhibit, is_url, path_text
from vidfilter.fs.files import Stamp, hash_file
from vidfilter.library import Library
from vidfilter.library.exhibits import Exhibit
from vidfilter.text import counted, printable

_NAME = re.compile(r"(?!\.+\Z)[^/\\]{1,100}")


def name_exhibit(library: Library, name: str, root: Path) -> list[str]:
    """Give a root a name, or move the exhibit of that name to it. Returns what has changed."""
    if not _NAME.fullmatch(name := name.strip()) or printable(name) != name:
        raise VidfilterError("an exhibit's name has 1 to 100 characters, and no slash")
    old, notes = library.exhibit_named(name), []
    is_file = bool(root.suffix) if is_url(root) else not os.path.isdir(root)
    new = Exhibit(old.name if old else name, str(root), os.sep, is_file)
    others = [one for one in library.exhibit_paths().exhibits if one != old]
    for other in others:
        if other.path != new.path and (other.names_to(new.path) or new.names_to(other.path)):
            raise VidfilterError(
                f"the exhibit {other.name} is at {other.path}, and none may lie in another"
            )
    same: dict[Path, tuple[Stamp, str]] = {}
    if old and old != new:
        notes.append(f"The exhibit {old.name} has moved to {path_text(root)}.")
        if not is_url(root):  # where the workers' hashes will tell
            same, lacking = _proved_same(library, old, new)
            notes += [f"Missing or changed there: {counted(lacking, 'file')}."] * bool(lacking)
    with library.writing():
        for other in (one for one in others if one.path == new.path):  # as on one mount point
            absent = absent_exhibit(other.name, *other.names_to(other.path) or ())
            library.move_exhibit(other, other._replace(path=str(absent)))
            notes.append(f"The exhibit {other.name} was here before. Its results are kept.")
        library.move_exhibit(old or new, new)
        for path, (stamp, sha256) in same.items():
            library.restamp(path, stamp, sha256)
    return notes


def _proved_same(
    library: Library, old: Exhibit, new: Exhibit
) -> tuple[dict[Path, tuple[Stamp, str]], int]:
    """The files that are the same at the new place, and how many are not.

    A name that is given to another drive by mistake must not replace the first one's results.
    """
    same, sizes, files = {}, list[int](), library.files_of(old)
    for done, (path, names) in enumerate(files.items()):
        checkpoint(done / len(files))
        if not ((stored := library.stored_path(path)) and stored.sha256):
            continue
        sizes.append(size := library.stored_size_and_dates(Path(path)).size or 0)
        with suppress(UnreadableError):
            stamp = Stamp.of(place := new.place(names))
            if stamp == stored.stamp or (
                size in (0, stamp.size) and hash_file(place, checkpoint) == stored.sha256
            ):
                same[place] = stamp, stored.sha256
    same_bytes = sum(stamp.size for stamp, _ in same.values())
    is_mostly_same = 2 * len(same) > len(sizes) or 4 * same_bytes >= sum(sizes) > 0
    if old.is_file != new.is_file or (sizes and not is_mostly_same):
        raise VidfilterError(
            f"{new.path} is not the exhibit {old.name}: it holds {len(same):,} of its"
            f" {counted(len(sizes), 'file')} unchanged; give another name, or forget that exhibit"
        )
    return same, len(sizes) - len(same)
