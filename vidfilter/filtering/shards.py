"""Dividing a data set into the tasks that filter it."""

import os
import posixpath
import re
import zlib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from vidfilter.errors import VidfilterError
from vidfilter.filtering.descriptions import LIST_FILES, ROW_FILES, Gone
from vidfilter.fs.elsewhere import path_text
from vidfilter.fs.extensions import MEDIA, kind_by_name, suffix_of
from vidfilter.fs.files import NO_VERSION, Stamp
from vidfilter.fs.walk import FoundFile, Listing

_TAR = re.compile(r"\.(tar(\.(gz|bz2|xz|zst))?|tgz)\Z", re.IGNORECASE)
_PARQUET = (".parquet", ".parq", ".pq")
_OTHER_SHARDS = (".arrow", ".mds", ".tfrecord", ".tfrecords")
_MEAN_SAMPLES, _MOST_BYTES = 200, 1 << 28  # in a task of loose files


@dataclass(frozen=True)
class Shard:
    """Its `files` go by their names in the output. A tar may have the table that lists its samples.

    Loose files are in `samples`, by key. A table that lists others' samples has what is `gone`.
    """

    kind: Literal["tar", "parquet", "files"]
    files: Mapping[str, FoundFile]
    samples: Mapping[str, Sequence[str]] = field(default_factory=dict)
    gone: Gone | None = None

    @property
    def name(self) -> str:
        first = next(iter(self.files))
        return posixpath.dirname(first) or "." if self.kind == "files" else first

    @property
    def size(self) -> int:
        return sum(file.stamp.size for file in self.files.values())


def is_hidden(name: str) -> bool:
    """.git and .cache may hold the whole data set again, and Dask's _metadata indexes it."""
    return "/." in f"/{name}" or posixpath.basename(name) == "_metadata"


def files_by_name(listings: Iterable[tuple[Path, Listing]]) -> dict[str, FoundFile]:
    """By their paths from their sources, in order. One that cannot be opened fails in its task."""
    files: dict[str, FoundFile] = {}
    for root, listing in listings:
        for path, cause in listing.problems:
            if os.path.isdir(path) and not is_hidden(path.relative_to(root).as_posix() + "_"):
                raise VidfilterError(f"{path}: {cause}")
        lost = (FoundFile(path, Stamp(0, 0, NO_VERSION, 0)) for path, _ in listing.problems)
        for file in (*listing.files, *lost):
            name = root.name if file.path == root else file.path.relative_to(root).as_posix()
            if (file.path == root or not is_hidden(name)) and files.setdefault(name, file) != file:
                raise VidfilterError(
                    f"{path_text(files[name].path)} and {path_text(file.path)} would have one name"
                    " in the output; give the folder that holds both, or filter each by itself"
                )
    return dict(sorted(files.items()))


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def _starts(name: str, marks: str) -> list[str]:
    """The path up to each of these marks in its last name."""
    return [name[: mark.start()] for mark in re.finditer(rf"[{marks}](?=[^/]*\Z)", name)]


def _twins(stem: str) -> list[str]:
    """What images/train/a and labels/train/a have in common."""
    names = stem.split("/")
    return ["/".join([*names[:at], "", *names[at + 1 :]]) for at in range(len(names) - 1)]


class DataSet:
    """Its `shards` come first. What describes loose files follows, once it is known which went.

    `extras` are the loose files that are no picture or video, and lie beside none of their name.
    """

    def __init__(self, files: Mapping[str, FoundFile]) -> None:
        self._files = files
        if unread := next((name for name in files if suffix_of(name) in _OTHER_SHARDS), None):
            raise VidfilterError(
                f"the samples in {unread} cannot be told apart; save it as Parquet or WebDataset"
            )
        tars = {name: _TAR.sub(".parquet", name) for name in files if _TAR.search(name)}
        parquets = {name for name in files if suffix_of(name) in _PARQUET}
        loose = [name for name in files if name not in tars and name not in parquets]
        self._media = [name for name in loose if kind_by_name(name) in MEDIA]
        stems = {*map(_stem, self._media), *(name for name in loose if not suffix_of(name))}
        samples: dict[str, list[str]] = defaultdict(list)
        self.extras: list[str] = []
        for name in loose:
            # a.txt, a.jpg.json and a.mask.png belong to a.jpg, but a.1.jpg does not.
            keys = [start for start in (*_starts(name, "."), name) if start in stems]
            keys = [key for key in keys[::-1] if re.search(r"\.\d+\Z", key)] or keys
            (samples[keys[0]] if keys else self.extras).append(name)
        self.has_parquet, self._parquets = bool(parquets), sorted(parquets - {*tars.values()})
        self.shards = [
            self._shard("tar", [tar, *parquets.intersection([beside])])
            for tar, beside in tars.items()
        ]
        if not self._media:
            self.shards += [self._shard("parquet", [name]) for name in self._parquets]
            self._parquets = []
        self.shards += self._batches(samples)

    def last_shards(self, written: Container[str]) -> list[Shard]:
        """Given the names in the output. An extra is left out if it is named after what went."""
        if not (self.extras or self._parquets):
            return []
        went = [name for name in self._media if name not in written]
        stayed = [name for name in self._media if name in written]
        gone, stems, kept = Gone.of(went, stayed), set(map(_stem, went)), set(map(_stem, stayed))
        twins = {twin for stem in stems for twin in _twins(stem)}
        named = {posixpath.basename(stem) for stem in (*stems, *kept)}
        lists, others = {}, {}
        for name in self.extras:
            starts = (one for one in _starts(name, "_-")[::-1] if one in stems or one in kept)
            bare, suffix = posixpath.basename(_stem(name)), suffix_of(name)
            is_twin = bare in gone.keys or not twins.isdisjoint(_twins(_stem(name)))
            if suffix in ROW_FILES or (suffix in LIST_FILES and bare not in named):
                lists[name] = [name]
            elif not is_twin and next(starts, None) not in stems:
                others[name] = [name]
        keys = defaultdict(set)  # img2dataset lists a folder's samples beside it
        for folder, key in map(posixpath.split, stems):
            keys[folder].add(key)
        last = [*self._batches(others), *(replace(one, gone=gone) for one in self._batches(lists))]
        for name in self._parquets:
            its = Gone(keys=frozenset(keys[_stem(name)])) if _stem(name) in keys else gone
            last.append(replace(self._shard("parquet", [name]), gone=its))
        return last

    def _shard(self, kind: Literal["tar", "parquet", "files"], names: Iterable[str]) -> Shard:
        return Shard(kind, {name: self._files[name] for name in names})

    def _batches(self, samples: Mapping[str, list[str]]) -> Iterator[Shard]:
        """They end by their keys' hashes, so that one more file changes one batch alone."""
        keys, size = sorted(samples, key=posixpath.split), 0
        batch: dict[str, list[str]] = {}
        for key, following in zip(keys, [*keys[1:], "/"], strict=False):
            batch[key] = samples[key]
            size += sum(self._files[name].stamp.size for name in samples[key])
            is_full = size > _MOST_BYTES or not zlib.crc32(os.fsencode(key)) % _MEAN_SAMPLES
            if is_full or posixpath.dirname(key) != posixpath.dirname(following):
                names = (name for names in batch.values() for name in names)
                yield replace(self._shard("files", names), samples=batch)
                batch, size = {}, 0
