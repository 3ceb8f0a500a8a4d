"""Every picture and video of the library, as arrays.

Half a million records would take too much memory, and a pass over them would make each key lag.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import islice
from typing import NamedTuple, get_args

import numpy as np

from vidfilter.checkpoint import checkpoint
from vidfilter.fs.elsewhere import is_upload
from vidfilter.fs.extensions import Kind, kind_by_name, kind_of_format
from vidfilter.library import Brief
from vidfilter.standings import CONFIRMED, Standing

SHORTEST_SPAN_S = 0.5  # anything shorter is shown without times
STANDINGS: tuple[Standing, ...] = get_args(Standing)
KINDS: tuple[Kind | None, ...] = (*get_args(Kind), None)

_CHUNK = 5000
_NO_HASH = bytes(32)
# What a verdict or a threshold can change.
_DECIDED = ("standing", "unjudged", "is_copy", "peak_keyframe")
_kind_of_format = cache(kind_of_format)


class Thumbnail(NamedTuple):
    """Names a stored keyframe. `reading` tells it from one that a rescan has put in its place."""

    sha256: str
    keyframe: int
    reading: int = 0


class Row(NamedTuple):
    """A picture or a video at one place, or something there that could not be read."""

    id: int
    name: str
    size: int  # -1 if unknown
    modified: datetime | None  # the file's, in UTC
    reading: int
    fast: bool
    duration_s: float
    keyframes: int
    peak: float
    peak_keyframe: int
    is_unread: bool
    is_copy: bool
    content: str  # empty if it could not be opened
    path: str
    item: str  # empty for the file itself
    folder: str
    kind: Kind | None
    standing: Standing

    @property
    def file_name(self) -> str:
        return self.path.rpartition(os.sep)[2] or self.path

    @property
    def location(self) -> str:
        """As commands take it."""
        return f"{self.path}/{self.item}" if self.item else self.path

    @property
    def is_moving(self) -> bool:
        """A still picture is given the length of one frame."""
        return self.duration_s >= SHORTEST_SPAN_S

    @property
    def awaits_verdict(self) -> bool:
        return bool(self.content) and self.standing not in CONFIRMED

    def thumbnail(self, keyframe: int) -> Thumbnail | None:
        return Thumbnail(self.content, keyframe, self.reading) if self.keyframes else None


class Folder(NamedTuple):
    """What the rows in it have in common. For items, `shown` runs on into their container."""

    shown: str
    container: str  # empty for files
    prefix: str  # of their paths, or of the items' names

    def place(self, name: str) -> tuple[str, str]:
        """A path and an item."""
        return (self.container, self.prefix + name) if self.container else (self.prefix + name, "")


def place_id(path: str, item: str | None = None) -> int:
    """It holds within this process."""
    return hash((path, item or ""))


def as_prefix(folder: str) -> str:
    """What the paths under a folder start with."""
    return folder and folder.rstrip(os.sep) + os.sep


def is_one_of(standings: np.ndarray, wanted: Iterable[Standing]) -> np.ndarray:
    return np.logical_or.reduce([standings == STANDINGS.index(one) for one in wanted])


class Overview:
    """Making one is slow, and any thread may do so. Rows have numbers, which the next one changes.

    `copy_groups` is by hash: what has the same key shows the same footage.
    """

    def __init__(
        self,
        briefs: Iterable[Brief] = (),
        copy_groups: Mapping[str, str] = {},
        earlier: "Overview | None" = None,
        most: int | None = None,
    ) -> None:
        """Given how many there are at `most`, it need not hold all the briefs at once."""
        if most is None:
            most = len(briefs := list(briefs))
        self._folders: dict[tuple[str, str], int] = {}
        briefs = iter(briefs)
        empty, count = self._columns([], copy_groups), 0
        arrays = {name: np.empty(most, column.dtype) for name, column in empty.items()}
        while chunk := list(islice(briefs, _CHUNK)):
            checkpoint()
            columns = self._columns(chunk, copy_groups)
            if earlier:  # share its texts, or reading again would double their memory
                numbers = earlier.numbers_of(columns["id"])
                columns["name"][numbers >= 0] = earlier["name"][numbers[numbers >= 0]]
            for name, column in columns.items():
                arrays[name][count : count + len(chunk)] = column
            count += len(chunk)
        self._arrays = {name: array[:count] for name, array in arrays.items()}
        self.folders = [_folder(*one) for one in self._folders]
        self._by_id = np.argsort(self["id"]).astype(np.int32)
        self._sorted_ids = self["id"][self._by_id]
        footage = np.sort(self["footage"])
        self.has_copies = np.isin(self["footage"], footage[1:][footage[1:] == footage[:-1]])

    def _columns(self, briefs: Sequence[Brief], groups: Mapping[str, str]) -> dict[str, np.ndarray]:
        of = dict(zip(Brief._fields, zip(*briefs, strict=True), strict=False))

        def column(name: str, kind: type | str, missing: object = 0) -> np.ndarray:
            return np.array([missing if one is None else one for one in of.get(name, ())], kind)

        def times(name: str, kind: str, digits: int) -> np.ndarray:
            return np.array([one[:digits] if one else "NaT" for one in of.get(name, ())], kind)

        ids = [place_id(brief.path, brief.item) for brief in briefs]
        names = [_name(brief) for brief in briefs]
        contents = of.get("content", ())
        hashes = b"".join(bytes.fromhex(one) if one else _NO_HASH for one in contents)
        footage = (one and hash(groups.get(one, one)) for one in contents)
        flags = ("fast", "is_unread", "is_copy")
        return {
            "id": np.array(ids, np.int64),
            "footage": np.array(
                [one or id for one, id in zip(footage, ids, strict=True)], np.int64
            ),
            "content": np.frombuffer(hashes, "S32"),
            "folder": np.array(list(map(self._folder_number, briefs, names)), np.int32),
            "name": np.array(names, object),
            "kind": np.array([KINDS.index(_kind(brief)) for brief in briefs], np.int8),
            "size": column("size", np.int64, -1),
            "modified": times("modified_at", "datetime64[s]", 19),
            "arrived": times("arrived_at", "datetime64[us]", 26),
            "duration_s": column("duration_s", np.float32),
            "peak": column("peak", float),
            **{name: column(name, np.int32) for name in ("reading", "keyframes", "peak_keyframe")},
            **{name: column(name, bool) for name in flags},
            **{
                name: np.array(list(map(STANDINGS.index, of.get(name, ()))), np.int8)
                for name in ("standing", "unjudged")
            },
        }

    def _folder_number(self, brief: Brief, name: str) -> int:
        key = brief.path if brief.item else "", (brief.item or brief.path).removesuffix(name)
        return self._folders.setdefault(key, len(self._folders))

    def __len__(self) -> int:
        return len(self["id"])

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def row(self, number: int, standing: int) -> Row:
        *plain, content = (self[name].item(number) for name in Row._fields[:-5])
        sha256 = content.ljust(32, b"\0").hex() if content else ""  # NumPy drops zeros at its end
        folder, kind = self.folders[self["folder"][number]], KINDS[self["kind"][number]]
        place = *folder.place(self["name"][number]), folder.shown
        return Row._make((*plain, sha256, *place, kind, STANDINGS[standing]))

    def named(self, chosen: np.ndarray) -> Iterator[tuple[Folder, str]]:
        """The folder and the name of each row in a mask, or in an array of numbers."""
        folders = map(self.folders.__getitem__, self["folder"][chosen])
        return zip(folders, self["name"][chosen], strict=True)

    def paths(self, chosen: np.ndarray) -> Iterator[str]:
        return (folder.place(name)[0] for folder, name in self.named(chosen))

    def numbers_of(self, ids: Sequence[int] | np.ndarray) -> np.ndarray:
        """-1 for each that is not here."""
        if not len(self):
            return np.full(len(ids), -1)
        places = np.searchsorted(self._sorted_ids, ids).clip(max=len(self) - 1)
        return np.where(self._sorted_ids[places] == ids, self._by_id[places], -1)

    def same_rows(self, other: "Overview") -> np.ndarray:
        """For each row of the other, the number here of that place with that content, or -1."""
        numbers = self.numbers_of(other["id"])
        for start in range(0, len(numbers) if len(self) else 0, _CHUNK):  # to spare memory
            some = numbers[start : start + _CHUNK]
            some[self["content"][some] != other["content"][start : start + _CHUNK]] = -1
        return numbers

    def holding(self, hashes: Iterable[str]) -> np.ndarray:
        """A mask of the rows that have this content."""
        wanted = np.frombuffer(b"".join(map(bytes.fromhex, hashes)), "S32")
        # Comparing the first bytes as numbers is far quicker, and leaves few rows.
        found = np.isin(self["content"].view(np.int64)[::4], wanted.view(np.int64)[::4])
        found[found] = np.isin(self["content"][found], wanted)
        return found

    def under(self, places: Iterable[str]) -> np.ndarray:
        """A mask of the rows in these folders, containers or files."""
        places = list(places)
        prefixes = tuple(map(as_prefix, places))
        inside = np.array([as_prefix(one.shown).startswith(prefixes) for one in self.folders], bool)
        return inside[self["folder"]] | np.isin(self["id"], list(map(place_id, places)))

    def update(self, changed: "Overview") -> None:
        """Take the decisions of the rows that are here."""
        numbers = self.same_rows(changed)
        for name in _DECIDED:
            self[name][numbers[numbers >= 0]] = changed[name][numbers >= 0]


def _name(brief: Brief) -> str:
    return brief.item.rpartition("/")[2] if brief.item else brief.path.rpartition(os.sep)[2]


def _folder(container: str, prefix: str) -> Folder:
    if is_upload(prefix) and not container:
        return Folder("Uploads", container, prefix)
    inside = container + os.sep + prefix.replace("/", os.sep) if container else prefix
    return Folder(inside.removesuffix(os.sep) or os.sep, container, prefix)


def _kind(brief: Brief) -> Kind | None:
    """By its name if its format is unknown, as for what could not be read."""
    return _kind_of_format(brief.format) or kind_by_name(brief.item or brief.path)
