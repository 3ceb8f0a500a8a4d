"""Dividing a data set into the tasks that filter it."""

import os
import posixpath
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from vidfilter.errors import VidfilterError
from vidfilter.filtering.descriptions import ANYWHERE, TEXT_TABLES, Gone
from vidfilter.fs.elsewhere import path_text
from vidfilter.fs.extensions import names_media, suffix_of
from vidfilter.fs.files import NO_VERSION, Stamp
from vidfilter.fs.walk import FoundFile, Listing

_TAR = re.compile(r"\.(tar(\.(gz|bz2|xz|zst))?|tgz)\Z", re.IGNORECASE)
_PARQUET = (".parquet", ".parq", ".pq")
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
    """As .git and .cache are, which may hold the whole data set again."""
    return "/." in f"/{name}"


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


class DataSet:
    """The `tables` are filtered last, once it is known which loose files went.

    `extras` are the loose files that belong to no picture or video.
    """

    def __init__(self, files: Mapping[str, FoundFile]) -> None:
        self._files = files
        tars = {name: _TAR.sub(".parquet", name) for name in files if _TAR.search(name)}
        parquets = dict.fromkeys(name for name in files if suffix_of(name) in _PARQUET)
        self._loose = [name for name in files if name not in tars and name not in parquets]
        stems = {posixpath.splitext(name)[0] for name in self._loose if names_media(name)}
        samples, self.extras = defaultdict(list), []
        for name in self._loose:
            # The shortest, so that a.txt, a.jpg.json and a.mask.png all belong to a.jpg.
            starts = (name[: dot.start()] for dot in re.finditer(r"\.(?=[^/]*\Z)", name))
            if key := next(filter(stems.__contains__, starts), None):
                samples[key].append(name)
            else:
                self.extras.append(name)
        self.shards = [
            self._shard("tar", [tar, *[beside] * (parquets.pop(beside, False) is None)])
            for tar, beside in tars.items()
        ]
        # Hugging Face's list of a folder's files, and img2dataset's of the folder beside it.
        folders = {posixpath.dirname(stem) for stem in stems}
        lists = {
            name
            for name in (parquets if stems else ())
            if f"/{name}".endswith("/metadata.parquet") or posixpath.splitext(name)[0] in folders
        }
        texts = dict.fromkeys(one for one in self.extras if suffix_of(one) in TEXT_TABLES)
        self.shards += [self._shard("parquet", [name]) for name in parquets if name not in lists]
        self.shards += self._batches(samples)
        self.shards += self._batches({one: [one] for one in self.extras if one not in texts})
        self.tables = [self._shard("parquet", [name]) for name in sorted(lists)]
        self.tables += self._batches({name: [name] for name in texts})

    def tables_without(self, written: Collection[str]) -> list[Shard]:
        """The `tables`, given the names in the output."""
        went = [name for name in self._loose if name not in written and names_media(name)]
        stayed = {posixpath.basename(name) for name in self._loose if name in written}
        bare = {ANYWHERE + one for one in map(posixpath.basename, went) if one not in stayed}
        gone, keys = Gone(frozenset([*went, *bare])), defaultdict(set)
        for name in went:
            keys[posixpath.dirname(name)].add(ANYWHERE + Path(name).stem)

        def gone_from(table: Shard) -> Gone:
            folder = posixpath.splitext(table.name)[0] if table.kind == "parquet" else "/"
            return Gone(frozenset(keys[folder])) if folder in keys else gone

        return [replace(table, gone=gone_from(table)) for table in self.tables]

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
