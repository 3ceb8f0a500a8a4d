"""What the user chooses: which files are listed, in what order, and how they are shown."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vidfilter.media.blur import DEFAULT_STRENGTH

GROUPS = ("all", "block", "review", "allow", "unreadable")
ORDERS = (
    *("likeliest", "unsure", "similar", "arrival"),
    *("name", "decision", "verdict", "score", "peak", "length", "cause"),
)
RANKED = "ranked"  # the order of a RankedList
CELL_WIDTHS = (12, 15, 18, 23, 30, 42)  # in characters, so that they follow the font

THEMES = ("system", "light", "dark")


@dataclass(frozen=True)
class View:
    """`verdict` is "any", "none", "explicit" or "safe"; each word of `search` is in a name."""

    group: str = "all"
    verdict: str = "any"
    search: str = ""
    folder: str = ""
    order: str = "likeliest"
    reverse: bool = False
    wall: bool = True
    collapse: bool = True  # copies share one cell of the wall
    cell_width: int = 18

    @property
    def is_filtered(self) -> bool:
        return (self.group, self.verdict, self.search, self.folder) != ("all", "any", "", "")


class Hit(NamedTuple):
    """A file in a ranked list. `sha256`, which may be an item's, and `keyframe` choose the picture
    in place of the most suspicious one."""

    path: Path | str
    sha256: str | None = None
    keyframe: int = 0
    caption: str = ""


class RankedList:
    """Some files in a given order, such as the results of a search."""

    def __init__(self, title: str, hits: Sequence[Hit]) -> None:
        self.title = title
        self.hits: dict[str, Hit] = {}
        for hit in hits:
            self.hits.setdefault(str(hit.path), hit)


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


@dataclass(frozen=True)
class Preferences:
    """What the Settings dialog sets."""

    blur: int = DEFAULT_STRENGTH
    greyscale: bool = False
    theme: str = "system"
    fast: bool = False
    reviewer: str = ""  # the name on verdicts, in place of the login name
    suggest: bool = True
