"""The client of `filter`: it hands out the shards that are not finished, and gathers the scores."""

import gzip
import json
import math
import os
import uuid
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from vidfilter.errors import VidfilterError
from vidfilter.filtering.output import STATE, Output
from vidfilter.filtering.shards import DataSet, Shard, files_by_name, is_hidden
from vidfilter.filtering.task import (
    Counts,
    Filtered,
    FilterShard,
    Row,
    digest,
    outputs_digest,
    packed_rows,
)
from vidfilter.fs.arrow import require_pyarrow
from vidfilter.fs.elsewhere import is_url, path_text
from vidfilter.fs.files import absolute
from vidfilter.fs.folders import real_name
from vidfilter.fs.walk import every_file
from vidfilter.media.source import locator_of
from vidfilter.operations.export import check_records_file, write_records_file
from vidfilter.operations.export_records import SCORE_FIELDS, Record
from vidfilter.results import READER_VERSION
from vidfilter.scan.scanner import SampleScanner
from vidfilter.workers.local import LocalPool
from vidfilter.workers.scheduler import run_tasks
from vidfilter.workers.tasks import Limits, Pool, TaskFailure

_MARK = f"{STATE}/made-by-filter"
_CORES_PER_SHARD = 4  # what one process can feed with samples


@dataclass
class Outcome:
    """So far. `fraction` is of the bytes that this run has to read."""

    counts: Counts = field(default_factory=Counts)
    samples_done: int = 0
    fraction: float = 0.0
    finished_before: int = 0  # samples
    problems: list[tuple[str, str]] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)  # copied, though they belong to no sample
    extras_gone: list[str] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)  # in the output, and in none of the sources


class Filter:
    def __init__(
        self,
        sources: Sequence[Path],
        to: Path,
        scanner: SampleScanner,
        *,
        scores: Path | None = None,
        column: str | None = None,
        scheduler: str | None = None,
        on_progress: Callable[[Outcome], None] = lambda outcome: None,
    ) -> None:
        """It refuses what it cannot do before it writes anything."""
        self._scanner, self._column, self._scheduler = scanner, column, scheduler
        self._on_progress, self._outcome, self._cores = on_progress, Outcome(), scanner.jobs
        self._output, self._scores = Output(absolute(to)), scores and absolute(scores)
        roots = list(dict.fromkeys(map(absolute, sources)))
        for root in roots:
            _refuse_overlap(root, self._output.root, self._scores)
        self._files = files_by_name((root, every_file(root)) for root in roots)
        self._data = DataSet(self._files)
        if not self._files:
            raise VidfilterError("there is no file to filter; hidden ones are left out")
        if self._data.has_parquet:
            require_pyarrow()
        elif column is not None:
            raise VidfilterError("--column goes with Parquet files, and there is none")
        self._written = self._output.listing()
        # The scores name what went, so they lie where the user wants them, and not in the output.
        self._rows = self._scores and Output(
            self._scores.with_name(f".{self._scores.stem}-rows"), ""
        )
        if _MARK not in self._written and (theirs := self._strays(())):
            raise VidfilterError(
                f"will not write to {path_text(self._output.root)}, which holds other files, such"
                f" as {theirs[0]}; choose an empty or new folder"
            )
        if self._scores and self._scores.parent != self._output.root:
            check_records_file(self._scores)
        self._has_rows = set(self._rows.listing() if self._rows else ())
        self._jobs: dict[str, str] = {}  # in order, each with the name of its rows
        self._shares: dict[str, tuple[int, float]] = {}  # of running jobs: samples, and bytes
        self._bytes_done, self._bytes_total = 0, sum(one.stamp.size for one in self._files.values())
        self._writers: set[str] = set()

    def run(self) -> Outcome:
        output, data, outcome = self._output, self._data, self._outcome
        if _MARK not in self._written:  # its bytes tell a cluster's workers this folder from others
            output.write(_MARK, uuid.uuid4().hex.encode())
        if self._scores:
            check_records_file(self._scores)
        try:
            self._filter(data.shards)
            self._filter(last := data.last_shards(self._written))
        finally:
            self._remove_unfinished()
        planned = {name for shard in last for name in shard.files}
        for name in (self._written.keys() - planned).intersection(data.extras):  # an earlier run's
            output.remove(name)
        if self._scores and self._rows:
            write_records_file(self._scores, SCORE_FIELDS, self._all_rows(self._rows))
            for name in self._has_rows.difference(self._jobs.values()):
                self._rows.remove(name)
        for name in filter(planned.__contains__, data.extras):
            (outcome.extras if name in self._written else outcome.extras_gone).append(name)
        outcome.strays = self._strays(self._files)
        return outcome

    def _strays(self, ours: Container[str]) -> list[str]:
        names = (name for name in self._written if not (is_hidden(name) or name in ours))
        return [name for name in names if self._output.path(name) != self._scores]

    def _filter(self, shards: list[Shard]) -> None:
        receipts = {
            tuple(facts[:2]): Counts(*map(int, facts[2:]))
            for name in self._written
            if len(facts := name.removeprefix(f"{STATE}/").split("-")) == 7
            and name.startswith(STATE)
        }
        todo = {}
        for shard in shards:
            job = self._job(shard)
            self._jobs[job] = job
            counts = receipts.get((job, outputs_digest(shard, self._written)))
            if counts and (job in self._has_rows or not self._rows):
                self._outcome.finished_before += counts.samples
                self._bytes_total -= shard.size
                self._count(counts)
            else:
                todo[job] = shard
        if not todo:
            return
        with closing(self._pool(len(todo))) as pool:
            for is_last in (False, True):  # a worker may have been killed from outside
                tasks = [(job, self._task(job, shard)) for job, shard in todo.items()]
                for job, outcome in run_tasks(pool, tasks, partial(self._on_value, todo)):
                    if is_last or not isinstance(outcome, TaskFailure):
                        self._finish(job, todo.pop(job), outcome)
        self._written = self._output.listing()

    def _job(self, shard: Shard) -> str:
        """It changes with all that the shard's output depends on."""
        stamps = [(name, *file.stamp) for name, file in shard.files.items()]
        is_unsure = any(file.stamp.is_unsure for file in shard.files.values())
        ours = version("vidfilter"), READER_VERSION, self._scanner.digest, self._column
        return digest(ours, stamps, shard.gone and shard.gone.digest, is_unsure and uuid.uuid4())

    def _task(self, job: str, shard: Shard) -> FilterShard:
        output = replace(self._output, writer=digest(next(iter(shard.files))))
        self._writers.add(output.writer)
        return FilterShard(shard, output, job, self._column, bool(self._rows))

    def _pool(self, shards: int) -> Pool:
        if self._scheduler is None:
            width = min(math.ceil(self._cores / _CORES_PER_SHARD), shards)
            self._scanner.jobs = round(self._cores / width)
            return LocalPool(width, self._scanner, Limits())
        from vidfilter.workers.cluster import ClusterPool

        self._scanner.jobs = 1
        paths = [file.path for file in self._files.values()]
        return ClusterPool(
            self._scheduler, self._scanner, Limits(), [*paths, self._output.path(_MARK)]
        )

    def _on_value(self, todo: dict[str, Shard], job: str, value: tuple[int, float]) -> bool:
        self._shares[job] = value[0], value[1] * todo[job].size
        self._report()
        return True

    def _finish(self, job: str, shard: Shard, outcome: Filtered | TaskFailure | str) -> None:
        if not isinstance(outcome, Filtered):
            cause = outcome if isinstance(outcome, str) else outcome.cause
            for name in shard.files:  # an earlier run's may hold what is now to go
                self._output.remove(name)
            rows = packed_rows(shard, [Row(None, message=cause)])
            outcome = Filtered(Counts(), rows, f"{cause}; it has no output")
        if outcome.problem:
            self._outcome.problems.append((shard.name, outcome.problem))
            self._jobs[job] += "-unfinished"  # or these rows would pass for a later run's
        if self._rows:
            self._rows.write(self._jobs[job], outcome.rows)
        self._shares.pop(job, None)
        self._bytes_done += shard.size
        self._count(outcome.counts)

    def _count(self, counts: Counts) -> None:
        self._outcome.counts = Counts.total([self._outcome.counts, counts])
        self._report()

    def _report(self) -> None:
        outcome, shares = self._outcome, list(self._shares.values())
        outcome.samples_done = outcome.counts.samples + sum(samples for samples, _ in shares)
        done = self._bytes_done + sum(size for _, size in shares)
        outcome.fraction = done / max(self._bytes_total, 1)
        self._on_progress(outcome)

    def _remove_unfinished(self) -> None:
        """What killed workers have left of these shards. Another run may be writing others."""
        for part in () if is_url(self._output.root) else self._output.path(STATE).glob("*.part"):
            if part.name.partition(".")[0] in self._writers:
                with suppress(OSError):
                    part.unlink()

    def _all_rows(self, rows: Output) -> Iterator[Record]:
        stamps = rows.listing()
        for name in self._jobs.values():
            with locator_of(rows.path(name), stamps[name]).open() as source:
                yield from map(json.loads, gzip.GzipFile(fileobj=source.file()))


def _refuse_overlap(source: Path, to: Path, scores: Path | None) -> None:
    def real(path: Path) -> Path:
        return path if is_url(path) else Path(os.path.realpath(path))

    for target in filter(None, (to, scores)):
        if real(target).is_relative_to(real(source)):
            raise VidfilterError(
                f"will not write {path_text(target)}, which lies in the source {path_text(source)}"
            )
    if any(one.is_relative_to(real(to)) for one in (real(source), real_name(source))):
        raise VidfilterError(
            f"will not write to {path_text(to)}, which holds the source {path_text(source)}"
        )
