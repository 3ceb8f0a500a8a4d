"""What the user chooses: what is listed, in what order, and how it is shown."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from vidfilter.media.blur import DEFAULT_STRENGTH
from vidfilter.standings import GUESSES, WORDS, Standing


class Group(NamedTuple):
    title: str
    meaning: str
    standings: tuple[Standing, ...]


_ALONE: tuple[Standing, ...] = ("unexamined", "nothing", "explicit", "safe")
GROUPS: dict[str, Group] = {
    "all": Group("All", "Every picture and video.", get_args(Standing)),
    "look": Group(
        "Needs a look", "Listed, suspected or possible. No person has confirmed it.", GUESSES
    ),
    **{standing: Group(*WORDS[standing], (standing,)) for standing in _ALONE},
}
KIND_FILTERS = {"": "Any kind", "picture": "Pictures", "video": "Videos"}
SIZE_FILTERS = {  # from, and up to, in bytes
    "Any size": (-math.inf, math.inf),
    "Under 10 kB": (0, 1e4),
    "10 kB or more": (1e4, math.inf),
    "100 kB or more": (1e5, math.inf),
    "1 MB or more": (1e6, math.inf),
    "100 MB or more": (1e8, math.inf),
}
ORDERS = {
    "likeliest": "Likeliest first",
    "unsure": "Least sure first",
    "similar": "Similar together",
    "arrival": "Newest first",
}
NO_FILTERS: dict[str, Any] = {
    "group": "all",
    "kind": "",
    "size": "Any size",
    "search": "",
    "folder": "",
}
CELL_WIDTHS = (18, 23, 30, 42)  # in characters, so that they follow the font
THEMES = ("system", "light", "dark")


@dataclass(frozen=True)
class Layout:
    """The part of the view that outlasts a search, and the window."""

    wall: bool = True
    collapse: bool = True  # copies share one cell of the wall
    cell_width: int = 18


class Hit(NamedTuple):
    """In a ranked list, `keyframe` is shown in place of the most suspicious one."""

    keyframe: int | None = None
    caption: str = ""


class RankedList(NamedTuple):
    """Some rows in a given order, by id, such as the results of a search."""

    title: str
    hits: Mapping[int, Hit]


@dataclass(frozen=True)
class View:
    """Each word of `search` is in a name. `order` is one of ORDERS, or a column of the list."""

    group: str = "all"
    kind: str = ""
    size: str = "Any size"
    search: str = ""
    folder: str = ""
    order: str = "likeliest"
    reverse: bool = False
    ranked: RankedList | None = None


@dataclass(frozen=True)
class Preferences:
    """What the Settings dialog sets."""

    blur: int = DEFAULT_STRENGTH
    greyscale: bool = False
    theme: str = "system"
    reviewer: str = ""  # the name on verdicts; empty until it has been asked for
