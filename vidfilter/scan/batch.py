"""Scanning many files: skip what is known, dispatch the rest, record each outcome."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vidfilter.errors import UnreadableError
from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import FoundFile, Listing
from vidfilter.library import Library
from vidfilter.results import VideoResult
from vidfilter.scan.library_rule import current_model, library_rule
from vidfilter.scan.needs import Needs
from vidfilter.scan.options import Progress, ScanOptions
from vidfilter.scan.plan import Plan
from vidfilter.scan.record import ModelChanged, Recorder
from vidfilter.scan.tasks import Identify, ReadFile, ReadThumbnails
from vidfilter.workers.local import LocalPool, usable_cores
from vidfilter.workers.tasks import Limits, Pool, Task, TaskFailure, TaskQueue

_MOST_DECODER_THREADS = 8
_CLUSTER_SAMPLE = 20


def scan_files(
    library: Library,
    listing: Listing,
    options: ScanOptions,
    *,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    checkpoint: Callable[[], None] = lambda: None,
) -> Generator[VideoResult, None, None]:
    """A result for each file, already recorded, as soon as there is one.

    Both callbacks run several times a second, on the caller's thread. Closing the generator, or
    raising from either, stops every worker. After a rescore, it goes on with that model and rule.
    """
    progress = Progress(len(listing.files) + len(listing.problems), bytes_total=0)
    done: set[Path] = set()

    def tick() -> None:
        checkpoint()
        on_progress(progress)

    def scan_remaining() -> Generator[VideoResult, None, None]:
        recorder = Recorder(library, options)
        recorder.clear_old_failures([] if done else listing.roots)
        progress.files_done, progress.bytes_total, progress.passed_over = len(done), 0, 0
        unknown: list[FoundFile] = []
        for path, cause in listing.problems:
            if path not in done:
                progress.files_done += 1
                yield recorder.failed(path, None, cause)
        for found in listing.files:
            if found.path in done:
                continue
            if result := recorder.unchanged(found):
                progress.files_done += 1
                yield result
            else:
                unknown.append(found)
                progress.bytes_total += found.stamp.size
            tick()
        if unknown:
            with closing(_pool(options, recorder.needs, unknown)) as pool:
                yield from _Dispatch(recorder, pool, options, progress).run(unknown, tick)

    while True:
        try:
            with closing(scan_remaining()) as results:
                for result in results:
                    done.add(result.path)
                    yield result
            return tick()
        except ModelChanged:
            model = current_model(library)
            options = replace(options, model=model, rule=library_rule(library, model))


def _pool(options: ScanOptions, needs: Needs, files: list[FoundFile]) -> Pool:
    limits = Limits(timeout_s=options.timeout_s)
    if options.scheduler is None:
        return LocalPool(min(options.jobs or usable_cores(), len(files)), needs, limits)
    from vidfilter.workers.cluster import ClusterPool

    sample = [*files[:: len(files) // _CLUSTER_SAMPLE + 1], files[-1]]
    return ClusterPool(options.scheduler, needs, limits, [found.path for found in sample])


@dataclass(eq=False)
class _Job:
    found: FoundFile
    sha256: str | None = None
    thumbnails_of: int | None = None
    copies: list["_Job"] = field(default_factory=list)  # same content, waiting on this one


class _Dispatch:
    def __init__(
        self, recorder: Recorder, pool: Pool, options: ScanOptions, progress: Progress
    ) -> None:
        self._recorder, self._options, self._progress = recorder, options, progress
        self._tasks: TaskQueue[_Job] = TaskQueue(pool)
        self._decoding: dict[str, _Job] = {}
        self._bytes_finished = 0

    def run(self, files: list[FoundFile], tick: Callable[[], None]) -> Iterator[VideoResult]:
        def report() -> None:
            partly = sum(job.found.stamp.size * done for job, done in self._tasks.running.items())
            self._progress.bytes_done = self._bytes_finished + int(partly)
            tick()

        waiting = deque(files)
        while waiting or self._tasks.running:
            if waiting and self._tasks.has_room:
                yield from self._start(waiting.popleft())
            else:
                job, outcome = self._tasks.take(report)
                yield from (self._analysed if job.sha256 else self._identified)(job, outcome)
        self._progress.bytes_done = self._progress.bytes_total

    def _start(self, found: FoundFile) -> Iterator[VideoResult]:
        try:
            stamp = Stamp.of(found.path)  # the listing may be hours old
        except UnreadableError as error:
            yield self._fail(_Job(found), str(error))
            return
        self._progress.bytes_total += stamp.size - found.stamp.size
        job = _Job(found._replace(stamp=stamp))
        if sha256 := self._recorder.known_hash(job.found):
            yield from self._identified(job, sha256)
        else:
            self._tasks.submit(job, Identify(found.path, found.by_content, self._options.images))

    def _identified(self, job: _Job, outcome: str | TaskFailure | None) -> Iterator[VideoResult]:
        if outcome is None:
            self._recorder.not_a_video(job.found.path)
            self._progress.passed_over += 1
            self._finish(job)
        elif isinstance(outcome, TaskFailure):
            yield self._fail(job, outcome.cause)
        else:
            job.sha256 = outcome
            yield from self._record_or_read(job)

    def _record_or_read(self, job: _Job) -> Iterator[VideoResult]:
        assert job.sha256
        if change := _change(job.found):
            yield self._fail(job, change, keep_hash=False)
        elif job.sha256 in self._decoding:
            self._decoding[job.sha256].copies.append(job)
        elif isinstance(plan := self._recorder.result_or_plan(job.found, job.sha256), Plan):
            self._read(job, plan)
        else:
            self._finish(job)
            yield plan

    def _read(self, job: _Job, plan: Plan) -> None:
        assert job.sha256
        self._decoding[job.sha256], job.thumbnails_of = job, plan.thumbnails_of
        task: Task = ReadFile(job.found.path, plan.settings, plan.keys, self._threads(job))
        if plan.thumbnails_of:
            task = ReadThumbnails(self._recorder.thumbnails(plan.thumbnails_of), plan.keys)
        self._tasks.submit(job, task)

    def _analysed(self, job: _Job, outcome: Any) -> Iterator[VideoResult]:
        assert job.sha256
        del self._decoding[job.sha256]
        if change := _change(job.found):
            yield self._fail(job, change, keep_hash=False)
        elif isinstance(outcome, TaskFailure) and job.thumbnails_of:  # a damaged thumbnail
            self._read(job, Plan(self._recorder.needs.keys, self._options.settings))
        elif isinstance(outcome, TaskFailure):
            yield self._fail(job, outcome.cause)
        elif job.thumbnails_of:
            self._recorder.add_outputs(job.thumbnails_of, outcome)
            yield from self._record_or_read(job)
        elif outcome.status == "failed":
            yield self._fail(job, outcome.message)
        else:
            result = self._recorder.analysed(job.found, job.sha256, outcome)
            self._progress.decoded += 1
            self._finish(job)
            yield result
        for copy in job.copies:
            yield from self._record_or_read(copy)

    def _threads(self, job: _Job) -> int:
        """A share of the cores to match the file's share of the work that is left."""
        if self._options.scheduler:
            return 1
        cores = min(self._options.jobs or usable_cores(), usable_cores())
        share = job.found.stamp.size / max(self._progress.bytes_total - self._bytes_finished, 1)
        return min(max(round(cores * share), 1), _MOST_DECODER_THREADS)

    def _fail(self, job: _Job, cause: str, *, keep_hash: bool = True) -> VideoResult:
        self._finish(job)
        return self._recorder.failed(job.found.path, job.sha256 if keep_hash else None, cause)

    def _finish(self, job: _Job) -> None:
        self._progress.files_done += 1
        self._bytes_finished += job.found.stamp.size


def _change(found: FoundFile) -> str | None:
    try:
        found.stamp.confirm(found.path)
    except UnreadableError as error:
        return str(error)
    return None
