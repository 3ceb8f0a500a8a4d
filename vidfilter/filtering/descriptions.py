"""Files that describe a whole data set, and must no longer speak of the samples that went."""

import csv
import io
import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, TextIO

from vidfilter.fs.extensions import suffix_of
from vidfilter.media.containers.item import as_damage
from vidfilter.media.source import Source

TEXT_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson")
CARDS = ("README.md", "dataset_infos.json")
ANYWHERE = "*/"
_JSON_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_SPLITS = re.compile(r"^( +)splits:\r?\n(?=(?:\1[- ].*\n)*?.*num_examples:)(?:\1[- ].*\n)+", re.M)


@dataclass(frozen=True)
class Gone:
    """The `names` of what went: paths from the root, keys, or ANYWHERE and a name that no file
    which stayed has."""

    names: frozenset[str] = frozenset()

    def is_among(self, values: Iterable[Any], table: str) -> bool:
        folder = posixpath.dirname(table)
        for value in values:
            if isinstance(value, str):
                path = posixpath.normpath(value.strip().replace("\\", "/"))
                spellings = [posixpath.join(folder, path), ANYWHERE + posixpath.basename(path)]
                if not self.names.isdisjoint([*spellings, *[path] * ("/" in path)]):
                    return True
            elif isinstance(value, list) and self.is_among(value, table):
                return True
        return False

    def spares(self, table: str, row: dict[str, Any]) -> bool:
        """img2dataset also lists the downloads that failed, which nobody has examined."""
        has_failed = str(row.get("status")).startswith("failed_to_")
        named = [value for column, value in row.items() if re.search("^key$|file_name", column)]
        return not (has_failed or self.is_among(named or row.values(), table))


def copy_revised(name: str, source: Source, output: BinaryIO, gone: Gone | None) -> None:
    """A file as it is; but a table without the rows that name what is `gone`, and a card without
    the sizes of its splits, by which Hugging Face's loader would refuse the data set."""
    text = io.TextIOWrapper(source.file(), "utf-8", "surrogateescape", newline="")
    if name in CARDS:
        output.write(_without_sizes(text.read()).encode(errors="surrogateescape"))
    elif gone:
        for row, values in _rows(name, text):
            source.on_progress()
            if not gone.is_among(values, name):
                output.write(row.encode(errors="surrogateescape"))
    else:
        for chunk in source.chunks():
            output.write(chunk)


def _rows(name: str, text: TextIO) -> Iterator[tuple[str, list[str]]]:
    """Each as it is written, and its values."""
    with as_damage():
        if suffix_of(name) not in (".csv", ".tsv"):
            for line in text:
                yield line, [json.loads(one, strict=False) for one in _JSON_TEXT.findall(line)]
            return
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


def _without_sizes(card: str) -> str:
    if front := re.match(r"---\s*\n.*?\n(?=---)", card, re.DOTALL):
        return _SPLITS.sub("", front[0]) + card[front.end() :]
    with suppress(ValueError, AttributeError):
        return json.dumps(
            {name: {**one, "splits": None} for name, one in json.loads(card).items()}, indent=2
        )
    return card
