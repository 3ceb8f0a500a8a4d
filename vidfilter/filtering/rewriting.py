"""In a worker: one shard, from its source to its output."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import PassingError, UnreadableError
from vidfilter.filtering.descriptions import Gone, copy_revised
from vidfilter.filtering.judge import Judge, Part, Sample
from vidfilter.filtering.output import Output
from vidfilter.filtering.parquet import filter_parquet
from vidfilter.filtering.shards import Shard
from vidfilter.filtering.tar import filter_tar
from vidfilter.fs.elsewhere import is_url
from vidfilter.fs.extensions import names_media
from vidfilter.fs.walk import FoundFile
from vidfilter.media.source import OnDisk, Source, locator_of
from vidfilter.scan.given import Placeless


class _Reversed(BaseException):
    """No Exception, so that it passes through file systems."""


def rewrite(shard: Shard, output: Output, judge: Judge, column: str | None) -> None:
    def whole(name: str, write: Callable[[Source, BinaryIO, Judge], None]) -> None:
        while True:
            with suppress(_Reversed), output.create(name, shard.files[name]) as file:
                with _opened(shard.files[name]) as source:
                    write(source, file, judge)
                if judge.has_reversed:
                    raise _Reversed
                return

    def table(name: str, gone: Gone | None, is_list: bool = False) -> None:
        spares = partial(gone.spares, name) if gone else None
        whole(
            name, partial(filter_parquet, name=name, column=column, spares=spares, is_list=is_list)
        )

    if shard.kind == "files":
        _loose_files(shard, output, judge)
    elif shard.kind == "parquet":
        table(shard.name, shard.gone)
    else:
        whole(shard.name, filter_tar)
        went = (str(row.key) for row in judge.rows.values() if row.decision != "allow")
        gone = Gone(keys=frozenset(key.rpartition("/")[2] for key in went))
        for beside in shard.files.keys() - {shard.name}:
            table(beside, gone, is_list=True)


def _loose_files(shard: Shard, output: Output, judge: Judge) -> None:
    files, count = shard.files, len(shard.samples)

    def part(name: str) -> Part:
        try:
            with _opened(files[name]) as source:
                kept = source.locator if isinstance(source.locator, OnDisk) else None
                return Part(name, Placeless(source.chunks(), name, kept), names_media(name))
        except UnreadableError as error:
            if isinstance(error, PassingError):
                judge.damage = f"{name}: {error}"
            return Part(name, str(error), True)

    samples = (
        Sample(key, key, list(map(part, names)), done / count, is_extra=key in files)
        for done, (key, names) in enumerate(shard.samples.items(), 1)
    )
    for sample, stays in judge.answers(samples):
        for name, content, _ in sample.parts:
            if not (stays and isinstance(content, Placeless)):
                output.remove(name)  # an earlier run may have kept it
                continue
            with (
                output.create(name, files[name]) as file,
                content.locator.open(checkpoint) as source,
            ):
                copy_revised(name, source, file, shard.gone)
                _confirm(files[name])
            if (modified_ns := files[name].stamp.modified_ns) and not is_url(output.root):
                with suppress(OSError):
                    os.utime(output.path(name), ns=(modified_ns, modified_ns))


@contextmanager
def _opened(file: FoundFile) -> Iterator[Source]:
    with locator_of(*file).open(checkpoint) as source:
        yield source
    _confirm(file)


def _confirm(file: FoundFile) -> None:
    """An object's locator does that itself."""
    if not is_url(file.path):
        file.stamp.confirm(file.path)
