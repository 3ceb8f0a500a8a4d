"""A worker's task: one shard, from its source to its output."""

import gzip
import hashlib
import io
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, NamedTuple

from vidfilter.checkpoint import checkpoint, watched_by
from vidfilter.errors import PassingError, UnreadableError, VidfilterError
from vidfilter.filtering.descriptions import ANYWHERE, Gone, copy_revised
from vidfilter.filtering.judge import Judge, Part, Row, Sample, names_media
from vidfilter.filtering.output import STATE, Output
from vidfilter.filtering.parquet import filter_parquet
from vidfilter.filtering.shards import Shard
from vidfilter.filtering.tar import filter_tar
from vidfilter.fs.elsewhere import is_url
from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import FoundFile
from vidfilter.media.source import OnDisk, Source, locator_of
from vidfilter.scan.given import Placeless
from vidfilter.scan.tasks import carver_ready
from vidfilter.workers.tasks import Context

_REPORT_EVERY_S = 1.0


class Counts(NamedTuple):
    """Of samples. Those `unread` are among the `review`, and the `unscored` among the `allow`."""

    block: int = 0
    review: int = 0
    allow: int = 0
    unread: int = 0
    unscored: int = 0

    @classmethod
    def of(cls, row: Row) -> "Counts":
        is_unscored = row.decision == "allow" and row.peak is None
        decided = (row.decision == one for one in cls._fields[:3])
        return cls(*decided, row.reason == "unread", is_unscored)  # type: ignore[call-arg]

    @classmethod
    def total(cls, counts: Iterable["Counts"]) -> "Counts":
        total = cls()
        for one in counts:
            total = cls(*map(sum, zip(total, one, strict=True)))
        return total

    @property
    def samples(self) -> int:
        return self.block + self.review + self.allow


class Filtered(NamedTuple):
    """`rows` are JSON arrays, a line each, in gzip. With a `problem` it is not finished."""

    counts: Counts
    rows: bytes = b""
    problem: str | None = None


class _Reversed(BaseException):
    """No Exception, so that it passes through file systems."""


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]


def outputs_digest(shard: Shard, written: Mapping[str, Stamp]) -> str:
    """Without the inode, which the machines of a cluster may not agree on."""
    stamps = ((name, written[name]) for name in shard.files if name in written)
    return digest([(name, one.size, one.modified_ns or one.changed_ns) for name, one in stamps])


def packed_rows(shard: Shard, rows: Iterable[Row]) -> bytes:
    with gzip.open(packed := io.BytesIO(), "wt", 3, encoding="ascii") as file:
        file.writelines(json.dumps([shard.name, *row[:-1]]) + "\n" for row in rows)
    return packed.getvalue()


@dataclass(frozen=True)
class FilterShard:
    """Streams how many samples it has done, and what share of the shard. The pool shares a scanner.

    At its end it leaves a receipt: an empty file, whose name has all that a later run needs.
    """

    shard: Shard
    output: Output
    job: str
    column: str | None
    wants_rows: bool

    def __call__(self, context: Context) -> Filtered | str | VidfilterError:
        """Text is why the shard cannot be read. An error, such as a full disk, ends the run."""
        carver_ready(context)
        reported = time.monotonic()

        def on_progress(samples: int, fraction: float) -> None:
            nonlocal reported
            if time.monotonic() - reported > _REPORT_EVERY_S:
                reported = time.monotonic()
                context.send((samples, fraction))

        judge = Judge(context.shared, on_progress)
        try:
            with watched_by(context.progress):
                rows = self._filter(judge)
                counts = Counts.total(map(Counts.of, rows))
                if not judge.damage:
                    self._leave_receipt(counts)
        except UnreadableError as error:
            return str(error)
        except VidfilterError as error:
            return error
        return Filtered(counts, packed_rows(self.shard, rows * self.wants_rows), judge.damage)

    def _filter(self, judge: Judge) -> list[Row]:
        if self.shard.kind == "files":
            self._loose_files(judge)
            return list(judge.rows.values())
        name, *beside = self.shard.files
        if self.shard.kind == "tar":
            self._rewrite(name, filter_tar, judge)
        else:
            self._table(name, self.shard.gone, judge)
        rows = list(judge.rows.values())
        for table in beside:
            keys = (str(row.key).rpartition("/")[2] for row in rows if row.decision != "allow")
            self._table(table, Gone(frozenset(ANYWHERE + key for key in keys)), judge)
        return list(judge.rows.values())

    def _table(self, name: str, gone: Gone | None, judge: Judge) -> None:
        spares = partial(gone.spares, name) if gone else None
        self._rewrite(name, partial(filter_parquet, column=self.column, still_lists=spares), judge)

    def _rewrite(
        self, name: str, rewrite: Callable[[Source, BinaryIO, Judge], None], judge: Judge
    ) -> None:
        file = self.shard.files[name]
        while True:
            with suppress(_Reversed), self.output.create(name, file) as output:
                with _opened(file) as source:
                    rewrite(source, output, judge)
                if judge.has_reversed:
                    raise _Reversed
                return

    def _loose_files(self, judge: Judge) -> None:
        files, samples = self.shard.files, self.shard.samples

        def part(name: str) -> Part:
            try:
                with _opened(files[name]) as source:
                    kept = source.locator if isinstance(source.locator, OnDisk) else None
                    return Part(name, Placeless(source.chunks(), name, kept), names_media(name))
            except UnreadableError as error:
                judge.damage = (
                    f"{name}: {error}" if isinstance(error, PassingError) else judge.damage
                )
                return Part(name, str(error), True)

        found = (
            Sample(key, key, list(map(part, names)), done / len(samples), is_extra=key in files)
            for done, (key, names) in enumerate(samples.items(), 1)
        )
        for sample, stays in judge.answers(found):
            for name, content, _ in sample.parts:
                if stays and isinstance(content, Placeless):
                    self._copy(name, content)
                else:
                    self.output.remove(name)  # an earlier run may have kept it

    def _copy(self, name: str, content: Placeless) -> None:
        file, target = self.shard.files[name], self.output.path(name)
        with self.output.create(name, file) as output, content.locator.open(checkpoint) as source:
            copy_revised(name, source, output, self.shard.gone)
            if not is_url(file.path):
                file.stamp.confirm(file.path)
        if file.stamp.modified_ns and not is_url(target):
            with suppress(OSError):
                os.utime(target, ns=(file.stamp.modified_ns,) * 2)

    def _leave_receipt(self, counts: Counts) -> None:
        written = {}
        for name in self.shard.files:
            checkpoint()
            with suppress(UnreadableError):
                written[name] = FoundFile.at(self.output.path(name)).stamp
        facts = self.job, outputs_digest(self.shard, written), *map(int, counts)
        self.output.write(f"{STATE}/{'-'.join(map(str, facts))}", b"")


@contextmanager
def _opened(file: FoundFile) -> Iterator[Source]:
    with locator_of(*file).open(checkpoint) as source:
        yield source
    if not is_url(file.path):
        file.stamp.confirm(file.path)
