"""The files that a scan itself writes, which may lie in a folder that it reads."""

import os
from collections.abc import Callable
from pathlib import Path

from vidfilter.fs import temporary
from vidfilter.fs.folders import real_name
from vidfilter.library import Library


def own_files(library: Library) -> Callable[[str], bool]:
    """A test for the library's files and unpacked items, by their place: uploaders choose names."""
    bases = real_name(library.path), library.path.resolve()
    files = {f"{base}{end}" for base in bases for end in ("", "-wal", "-shm", "-journal", "-lock")}
    names = tuple(base.name for base in bases)
    unpacked = str(temporary.parent_folder().resolve() / temporary.PREFIX)

    def is_ours(path: str) -> bool:
        if not (path.rpartition(os.sep)[2].startswith(names) or temporary.PREFIX in path):
            return False
        real = str(real_name(Path(path)))
        return real in files or real.startswith(unpacked)

    return is_ours
