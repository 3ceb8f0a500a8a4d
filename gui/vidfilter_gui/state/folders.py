"""The folders that the folder filter offers."""

import os
from collections import Counter
from collections.abc import Iterable


def as_prefix(folder: str) -> str:
    """What the paths under a folder start with."""
    return folder and folder.rstrip(os.sep) + os.sep


def subfolders(paths: Iterable[str], folder: str) -> dict[str, int]:
    """The folders just inside one, with the number of files under each, in order of name.

    A folder that holds nothing but another is passed through. The empty name is above all others.
    """
    prefix = as_prefix(folder)
    counts = Counter(path.rpartition(os.sep)[0] for path in paths if path.startswith(prefix))
    if not counts:
        return {}
    shared = os.path.commonprefix([name + os.sep for name in counts]).rfind(os.sep) + 1  # noqa: RUF071
    found: Counter[str] = Counter()
    for name, count in counts.items():
        end = name.find(os.sep, shared)
        found[name if end < 0 else name[:end]] += count
    return {
        name: found[name] for name in sorted(found, key=str.casefold) if name and name != folder
    }
