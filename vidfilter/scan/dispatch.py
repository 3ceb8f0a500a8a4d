"""Keeping the workers busy with files, and collecting each file's result."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from vidfilter.errors import UnreadableError
from vidfilter.fs.extensions import LEFT_OUT, SKIP_REASONS, Kind, may_mislead, wanted_kinds
from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import FoundFile, OtherFile, OtherFiles
from vidfilter.results import VideoResult
from vidfilter.scan.content import Content, ContentReader, FileJob
from vidfilter.scan.options import Progress, ScanOptions
from vidfilter.scan.pools import Pools
from vidfilter.scan.record import Recorder
from vidfilter.scan.tasks import HashFile, Identify, WarmUp
from vidfilter.workers.local import usable_cores
from vidfilter.workers.scheduler import Scheduler, Steps
from vidfilter.workers.tasks import Run, TaskFailure

_MOST_DECODER_THREADS = 8


class Dispatcher:
    """Files may be added at any time. Each step is one transaction."""

    def __init__(
        self, recorder: Recorder, pools: Pools, options: ScanOptions, progress: Progress
    ) -> None:
        self._recorder, self._pools = recorder, pools
        self._options, self._progress = options, progress
        self._scheduler = Scheduler()
        self._contents = ContentReader(
            recorder, pools, self._scheduler, options, progress, self._threads_for
        )
        self._waiting: deque[FoundFile | OtherFiles] = deque()
        self._running: set[FileJob] = set()
        self._results: deque[VideoResult] = deque()
        self._bytes_finished = 0

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._scheduler.jobs)

    def add(self, found: FoundFile) -> None:
        self._waiting.append(found)
        self._progress.bytes_total += found.stamp.size

    def add_others(self, others: OtherFiles) -> None:
        """Files whose names are not of a wanted kind."""
        self._waiting.append(others)
        self._progress.others_left += len(others.sizes)

    def warm_up(self) -> None:
        """Start every worker and load its models, so that no file has to wait for that."""

        def job() -> Steps[None]:
            yield Run(self._pools.for_files, WarmUp(self._recorder.needs.keys))

        for _ in range(self._pools.for_files.width):
            self._scheduler.start(job())

    def step(self) -> Iterator[VideoResult]:
        """Do the next piece of work, or wait briefly for one, and give the results that it ends."""
        if self._waiting and self._has_room():
            next_up = self._waiting.popleft()
            job = self._file(next_up) if isinstance(next_up, FoundFile) else self._others(next_up)
            with self._recorder.transaction():
                self._scheduler.start(job)
        elif step := self._scheduler.next_step():
            with self._recorder.transaction():
                step()
        partly = sum(job.found.stamp.size * job.fraction for job in self._running)
        self._progress.bytes_done = self._bytes_finished + int(partly)
        while self._results:
            yield self._results.popleft()

    def close(self) -> None:
        self._contents.closed = True
        self._pools.close()

    def _has_room(self) -> bool:
        few_open = self._contents.open_files < 2 * self._options.cores
        return few_open and self._scheduler.has_room(self._pools.for_files)

    def _file(self, listed: FoundFile) -> Steps[None]:
        recorder, progress, path = self._recorder, self._progress, listed.path
        job = FileJob(listed)
        try:
            job = FileJob(FoundFile(path, Stamp.of(path)))  # the listing may be hours old
            progress.bytes_total += job.found.stamp.size - listed.stamp.size
            self._running.add(job)
            sha256 = recorder.known_hash(job.found)
            sha256 = sha256 or (yield Run(self._pools.for_files, HashFile(path)))
            if isinstance(sha256, TaskFailure):
                raise UnreadableError(sha256.cause)
            content = Content(path, job.found.stamp.size, sha256, job)
            failure = yield from self._contents.read(content)
            if not failure and recorder.library.lacks_readings(sha256):  # forgotten meanwhile
                failure = yield from self._contents.read(content)
            if failure:
                result = recorder.failed(path, failure.cause, job.found.stamp, sha256)
            else:
                result = recorder.record_path(job.found, sha256)
                progress.decoded += job.decoded and result.status != "failed"
        except UnreadableError as error:
            result = recorder.failed(path, str(error))
        self._running.discard(job)
        self._bytes_finished += job.found.stamp.size
        progress.files_done += 1
        self._results.append(result)

    def _others(self, batch: OtherFiles) -> Steps[None]:
        recorder, options, files = self._recorder, self._options, self._recorder.not_ours(batch)
        known = {file.path: recorder.is_unchanged(Path(file.path)) for file in files}
        is_narrowed = not (options.images and options.archives)
        unknown = [
            file.path
            for file in files
            if options.all_files and file.size and (is_narrowed or not known[file.path])
        ]
        kinds = dict(zip(unknown, (yield from self._kinds(unknown)), strict=True))
        wanted = wanted_kinds(images=options.images, archives=options.archives)
        left: list[OtherFile] = []
        for file in files:
            path, kind, is_unchanged = Path(file.path), kinds.get(file.path), known[file.path]
            is_ruled_out = file.size is not None and (
                file.reason in ("extension", "picture") or may_mislead(file.path)
            )
            if options.all_files:
                file = file._replace(reason=kind or ("content" if is_ruled_out else file.reason))
            if is_unchanged is None:
                is_read = bool(recorder.uploads) and file.reason not in LEFT_OUT
            elif is_unchanged:
                is_read = bool(recorder.uploads) or (options.all_files and not is_narrowed)
            else:  # no switch leaves a record to stand for other bytes
                is_read = (
                    bool(recorder.uploads) or file.reason != "content" or recorder.is_judged(path)
                )
            if is_read or kind in wanted:
                self._take(path)
            elif recorder.uploads:
                cause = f"it was not examined: {SKIP_REASONS[file.reason]}"
                self._results.append(recorder.failed(path, cause))
            elif is_unchanged:
                self._progress.left_as_known += 1
            else:
                left.append(file)
        recorder.library.drop_paths(Path(one.path) for one in left if known[one.path] is False)
        recorder.library.record_skipped(left)
        self._progress.not_examined.update(file.reason for file in left)
        self._progress.others_left -= len(batch.sizes)

    def _kinds(self, paths: Sequence[str]) -> Steps[list[Kind | None]]:
        outcome = (yield Run(self._pools.for_files, Identify(paths))) if paths else []
        if not isinstance(outcome, TaskFailure):
            return outcome
        if len(paths) == 1:  # reading it gives it a record with the cause
            return ["video"]
        half = len(paths) // 2
        return (yield from self._kinds(paths[:half])) + (yield from self._kinds(paths[half:]))

    def _take(self, path: Path) -> None:
        self._progress.files_total += 1
        self._waiting.appendleft(FoundFile(path, Stamp(0, 0, 0, 0)))  # stamped when it starts

    def _threads_for(self, size: int) -> int:
        """A share of the cores to match a file's share of the work that is left."""
        if self._options.scheduler:
            return 1
        cores = min(self._options.cores, usable_cores())
        share = size / max(self._progress.bytes_total - self._bytes_finished, size, 1)
        return min(max(round(cores * share), 1), _MOST_DECODER_THREADS)
