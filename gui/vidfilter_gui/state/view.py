"""Which files are listed, in what order, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

GROUPS = ("all", "block", "review", "allow", "unreadable")
ORDERS = (
    *("likeliest", "unsure", "similar", "arrival"),
    *("name", "decision", "verdict", "score", "peak", "length", "cause"),
)
RANKED = "ranked"  # the order of a RankedList
CELL_WIDTHS = (12, 15, 18, 23, 30, 42)  # in characters, so that they follow the font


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
