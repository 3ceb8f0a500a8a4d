"""Files that describe a whole data set, and must no longer speak of the samples that went."""

import csv
import hashlib
import io
import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO, TextIO

from vidfilter.fs.extensions import names_media, suffix_of
from vidfilter.media.containers.item import as_damage
from vidfilter.media.source import Source

ROW_FILES = (".csv", ".tsv", ".jsonl", ".ndjson")
LIST_FILES = (*ROW_FILES, ".json", ".txt")
_JSON_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_SPLITS = re.compile(r"^( +)splits:\r?\n(?=(?:\1[- ].*\n)*?.*num_examples:)(?:\1[- ].*\n)+", re.M)
_NO_ID = re.compile(r"\D*|\d{1,5}")  # a word or a small number may as well be a class


def _endings(path: str) -> list[str]:
    return [path[start.end() :] for start in re.finditer("^|/", path)]


@dataclass(frozen=True)
class Gone:
    """The pictures and videos that went: their `paths` from the root, the `endings` of those that
    no path which stayed has, and the `keys` by which a list may know them."""

    paths: frozenset[str] = frozenset()
    endings: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()

    @classmethod
    def of(cls, went: Collection[str], stayed: Iterable[str]) -> "Gone":
        endings = {ending for path in went for ending in _endings(path)}
        keys = {posixpath.splitext(ending)[0] for ending in endings}
        keys -= {key for key in keys if _NO_ID.fullmatch(key)}
        for ending in (ending for path in stayed for ending in _endings(path)):
            endings.discard(ending)
            keys.discard(posixpath.splitext(ending)[0])
        return cls(frozenset(went), frozenset(endings), frozenset(keys))

    @cached_property
    def digest(self) -> str:
        names = [sorted(one) for one in (self.paths, self.endings, self.keys)]
        return hashlib.sha256(repr(names).encode()).hexdigest()

    def is_in(self, values: Iterable[Any], table: str) -> bool:
        """A row goes by the files that it names or, if it names none, by its first value."""
        flat = (one for value in values for one in (value if isinstance(value, list) else [value]))
        texts = [one.strip().replace("\\", "/") for one in flat if isinstance(one, str)]
        if not (paths := [posixpath.normpath(text) for text in texts if names_media(text)]):
            return not self.keys.isdisjoint(texts[:1])
        return any(
            posixpath.normpath(posixpath.join(posixpath.dirname(table), path)) in self.paths
            or not self.endings.isdisjoint(_endings(path))
            for path in paths
        )

    def spares(self, table: str, row: dict[str, Any]) -> bool:
        """For Parquet. img2dataset also lists downloads that failed, which nobody has examined."""
        has_failed = str(row.get("status")).startswith("failed_to_")
        return not (
            has_failed or str(row.get("key")) in self.keys or self.is_in(row.values(), table)
        )


def copy_revised(name: str, source: Source, output: BinaryIO, gone: Gone | None) -> None:
    """A file as it is; but a list without what is `gone`, and a card without the sizes of its
    splits, by which Hugging Face's loader would refuse the data set."""
    text, revised = io.TextIOWrapper(source.file(), "utf-8", "surrogateescape", newline=""), None
    if name in ("README.md", "dataset_infos.json"):
        revised = _without_sizes(text.read())
    elif gone and suffix_of(name) == ".json":
        with suppress(ValueError, RecursionError):
            whole = json.loads(text.read().removeprefix("\ufeff"))
            revised = json.dumps(rest) if (rest := _pruned(whole, gone, name)) != whole else None
    elif gone:
        for row, values in _rows(name, text):
            source.on_progress()
            if not gone.is_in(values, name):
                output.write(row.encode(errors="surrogateescape"))
        return
    for chunk in [revised.encode(errors="surrogateescape")] if revised else source.chunks():
        output.write(chunk)


def _rows(name: str, text: TextIO) -> Iterator[tuple[str, list[str]]]:
    """Each as it is written, and its values."""
    with as_damage():
        if suffix_of(name) == ".txt":  # as in "a.jpg 3" and "a.jpg#0<tab>A caption"
            for line in text:
                bare = line.removeprefix("\ufeff")
                yield line, [*re.split("[,;|#\t]", bare), *bare.split()]
        elif suffix_of(name) in (".csv", ".tsv"):
            header = next((line for line in text if re.search("[,;\t|]", line)), "")
            text.seek(0)
            csv.field_size_limit(1 << 30)
            lines: list[str] = []

            def noted() -> Iterator[str]:
                for line in text:
                    lines.append(line)
                    yield line.removeprefix("\ufeff")

            for values in csv.reader(noted(), delimiter=max("\t,;|", key=header.count)):
                yield "".join(lines), values
                lines.clear()
        else:
            for line in text:  # its first text is a field's name
                yield line, [json.loads(one, strict=False) for one in _JSON_TEXT.findall(line)][1:]


def _pruned(value: Any, gone: Gone, name: str) -> Any:
    """JSON without the entries that name what is gone, nor COCO's annotations on those."""

    def stays(one: Any) -> bool:
        return not gone.is_in(one.values() if isinstance(one, dict) else [one], name)

    if isinstance(value, list):
        return [_pruned(one, gone, name) for one in value if stays(one)]
    if not isinstance(value, dict):
        return value
    rest = {key: _pruned(one, gone, name) for key, one in value.items() if stays(key)}
    with suppress(KeyError, TypeError):
        ids = {one["id"] for one in value["images"]} - {one["id"] for one in rest["images"]}
        rest["annotations"] = [one for one in rest["annotations"] if one["image_id"] not in ids]
    return rest


def _without_sizes(card: str) -> str:
    if front := re.match(r"---\s*\n.*?\n(?=---)", card, re.DOTALL):
        return _SPLITS.sub("", front[0]) + card[front.end() :]
    with suppress(ValueError, AttributeError, TypeError):
        return json.dumps({name: {**one, "splits": None} for name, one in json.loads(card).items()})
    return card
