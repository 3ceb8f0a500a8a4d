"""Keeping the workers busy with files, and collecting each file's result."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from vidfilter.errors import UnreadableError
from vidfilter.fs.extensions import (
    FOUND_NOTHING,
    LEFT_OUT,
    SKIP_REASONS,
    kind_by_name,
    wanted_kinds,
)
from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import FoundFile, OtherFile, OtherFiles
from vidfilter.media.source import Locator, locator_of
from vidfilter.results import Reach, VideoResult
from vidfilter.scan.content import Content, ContentReader, FileJob
from vidfilter.scan.given import Placeless, Upload
from vidfilter.scan.options import Progress, ScanOptions
from vidfilter.scan.pools import Pools
from vidfilter.scan.record import Recorder
from vidfilter.scan.tasks import Describe, Hash, HashAndRead, Look, WarmUp
from vidfilter.workers.local import usable_cores
from vidfilter.workers.scheduler import Scheduler, Steps
from vidfilter.workers.tasks import Run, TaskFailure

_MOST_DECODER_THREADS = 8
_OnResult = Callable[[VideoResult], None]


class Dispatcher:
    """Files may be added at any time. Each step is one transaction."""

    def __init__(
        self, recorder: Recorder, pools: Pools, options: ScanOptions, progress: Progress
    ) -> None:
        self._recorder, self._pools = recorder, pools
        self._options, self._progress = options, progress
        self._wanted = wanted_kinds(images=options.images, archives=options.archives)
        self._scheduler = Scheduler()
        self._contents = ContentReader(
            recorder, pools, self._scheduler, options, progress, self._threads_for
        )
        self._waiting: deque[Steps[None]] = deque()
        self._running: set[FileJob] = set()
        self._results: deque[VideoResult] = deque()
        self._bytes_finished = 0

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._scheduler.jobs)

    def add(self, source: FoundFile | Placeless, on_result: _OnResult | None = None) -> None:
        """Without `on_result`, its result comes from `step`."""
        size = source.stamp.size if isinstance(source, FoundFile) else source.size
        self._waiting.append(self._file(source, size, on_result or self._results.append))
        self._progress.bytes_total += size

    def add_others(self, others: OtherFiles) -> None:
        """Files whose names are not of a wanted kind."""
        self._waiting.append(self._others(others))
        self._progress.others_left += len(others.sizes)

    def warm_up(self, on_done: Callable[[], None] = lambda: None) -> None:
        """Start the workers and load their models, so that no file has to wait for that."""
        pools, load = self._pools, WarmUp(self._recorder.needs.keys)
        runs = [Run(pools.for_files, load)] * pools.for_files.width
        if self._options.lanes:  # a phone's photo often holds items
            runs += [Run(pools.for_reading(1), load), Run(pools.for_unpacking(0), WarmUp())]
        left = len(runs)

        def job(run: Run) -> Steps[None]:
            nonlocal left
            yield run
            if not (left := left - 1):
                on_done()

        for run in runs:
            self._scheduler.start(job(run))

    def wake(self) -> None:
        self._scheduler.wake()

    def step(self) -> Iterator[VideoResult]:
        """Do the next piece of work, or wait briefly for one, and give the results that it ends."""
        if self._waiting and self._has_room():
            with self._recorder.transaction():
                self._scheduler.start(self._waiting.popleft())
        elif step := self._scheduler.next_step():
            with self._recorder.transaction():
                step()
        partly = sum(job.size * job.fraction for job in self._running)
        self._progress.bytes_done = self._bytes_finished + int(partly)
        while self._results:
            yield self._results.popleft()

    def close(self) -> None:
        self._contents.closed = True
        self._pools.close()

    def _has_room(self) -> bool:
        if self._options.lanes:  # each has its own queue, and the service bounds them all
            return True
        few_open = self._contents.open_files < 2 * self._options.cores
        return few_open and self._scheduler.has_room(self._pools.for_files)

    def _file(self, source: FoundFile | Placeless, size: int, on_result: _OnResult) -> Steps[None]:
        """The stages of a file: hash, plan, decode and score, open its items, record."""
        recorder, progress = self._recorder, self._progress
        job = FileJob(source.path, size, lane=self._pools.first_lane(size))
        sha256 = cause = facts = known = None
        self._running.add(job)
        try:
            locator: Locator = (
                locator_of(*source) if isinstance(source, FoundFile) else source.locator
            )
            if isinstance(source, FoundFile):
                job.restamp(source.stamp)
                progress.bytes_total += job.size - size
                known = job.stamp and recorder.known_hash(FoundFile(job.path, job.stamp))
                hashed = known or (yield from self._hashed(job, locator))
            else:
                hashed = source.sha256
                recorder.hashed(source.hashes)
            content = Content(locator, job.size, hashed, job)
            failure = yield from self._contents.read(content)
            if not failure and recorder.library.lacks_readings(hashed):  # forgotten meanwhile
                failure = yield from self._contents.read(content)
            sha256, cause = hashed, failure and failure.cause
            is_described = known and not recorder.lacks_metadata(job.path)
            if job.stamp and self._options.reach == Reach.EVERYTHING and not is_described:
                facts = yield Run(self._pools.for_files, Describe(locator))
        except UnreadableError as error:
            cause = str(error)
        if isinstance(source, Upload):
            result = recorder.upload(source, cause)
        elif isinstance(source, Placeless):
            result = recorder.placeless(job.path, job.size, sha256, cause)
        elif job.stamp and sha256 and not cause:
            result = recorder.record_path(FoundFile(job.path, job.stamp), sha256)
        else:
            result = recorder.failed(job.path, str(cause), job.stamp if sha256 else None, sha256)
        if isinstance(facts, dict):
            result.metadata = facts
            recorder.library.record_metadata(job.path, facts)
        self._running.discard(job)
        self._bytes_finished += job.size
        progress.decoded += job.decoded and result.status != "failed"
        progress.files_done += 1
        on_result(result)

    def _hashed(self, job: FileJob, locator: Locator) -> Steps[str]:
        """A picture of a size that no other file has is new, and is read in the same visit,
        unless a list may spare that."""
        is_alone = sum(other.size == job.size for other in self._running) == 1
        if (
            kind_by_name(job.path.name) == "picture"
            and is_alone
            and not self._recorder.library.knows_size(job.size)
            and not self._recorder.library.has_safe_list()
        ):
            task = HashAndRead(locator, self._options.settings, self._recorder.needs.keys)
            if not isinstance(outcome := (yield Run(self._pools.for_files, task)), TaskFailure):
                hashes, job.analysis = outcome
                self._recorder.hashed(hashes)
                return str(hashes.sha256)
            job.analysis = outcome  # its hash still says whether it is banned
        outcome = yield Run(self._pools.for_files, Hash(locator), job.report_hashing)
        if isinstance(outcome, TaskFailure):
            raise UnreadableError(outcome.cause)
        self._recorder.hashed(outcome)
        return str(outcome.sha256)

    def _others(self, batch: OtherFiles) -> Steps[None]:
        recorder, options, files = self._recorder, self._options, self._recorder.not_ours(batch)
        library, paths = recorder.library, [file.path for file in files]
        known = {
            path: library.is_unchanged(Path(path), batch.stamps.get(path))
            for path in library.recorded_among(paths)
        }
        before = {} if options.rescan else library.looked_at(paths)
        is_narrowed = not (options.images and options.archives)
        unknown = [
            (file.path, before[file.path].stamp if file.path in before else None)
            for file in files
            if file.size != 0 and file.reason not in ("link", "special")
            if options.all_files or kind_by_name(file.path) in self._wanted  # a name may mislead
            if is_narrowed or not known.get(file.path)
        ]
        looked = yield from self._look(unknown, batch.stamps)
        answers = dict(zip((path for path, _ in unknown), looked, strict=True))
        left: list[OtherFile] = []
        for file in files:
            if file.path in answers:
                answer = answers[file.path]
                file = (
                    OtherFile(file.path, file.size, answer[1], answer[0])
                    if answer
                    else before[file.path]
                )
            elif file.size == 0 and (options.all_files or kind_by_name(file.path) in self._wanted):
                file = file._replace(reason="content")
            if (is_unchanged := known.get(file.path)) is None:
                is_read = bool(recorder.uploads) and file.reason not in LEFT_OUT
            elif is_unchanged:
                is_read = bool(recorder.uploads) or (options.all_files and not is_narrowed)
            else:  # no switch leaves a record to stand for other bytes
                is_read = (
                    bool(recorder.uploads)
                    or file.reason not in FOUND_NOTHING
                    or recorder.is_judged(Path(file.path))
                )
            if is_read or (file.path in answers and file.reason in self._wanted):
                self._take(Path(file.path), batch.stamps.get(file.path))
            elif recorder.uploads:
                cause = f"it was not examined: {SKIP_REASONS[file.reason]}"
                self._results.append(recorder.failed(Path(file.path), cause))
            elif is_unchanged:
                self._progress.left_as_known += 1
            else:
                left.append(file)
        library.drop_paths(Path(one.path) for one in left if one.path in known)
        library.record_skipped(one for one in left if one is not before.get(one.path))
        self._progress.not_examined.update(file.reason for file in left)
        self._progress.others_left -= len(batch.sizes)

    def _look(
        self, files: Sequence[tuple[str, str | None]], listed: Mapping[str, Stamp]
    ) -> Steps[list[tuple[str | None, str] | None]]:
        look = Look(files, self._wanted, listed)
        outcome = (yield Run(self._pools.for_files, look)) if files else []
        if not isinstance(outcome, TaskFailure):
            return outcome
        if len(files) == 1:  # reading it gives it a record with the cause
            return [(None, "video")]
        half = len(files) // 2
        first = yield from self._look(files[:half], listed)
        return first + (yield from self._look(files[half:], listed))

    def _take(self, path: Path, listed: Stamp | None) -> None:
        self._progress.files_total += 1
        found = FoundFile(path, listed or Stamp(0, 0, 0, 0))  # a file is stamped when it starts
        self._waiting.appendleft(self._file(found, 0, self._results.append))

    def _threads_for(self, size: int) -> int:
        """A share of the cores to match a file's share of the work that is left."""
        if self._options.scheduler:
            return 1
        cores = min(self._options.cores, usable_cores())
        share = size / max(self._progress.bytes_total - self._bytes_finished, size, 1)
        return min(max(round(cores * share), 1), _MOST_DECODER_THREADS)
