"""The steps that bring some content, and the items in it, into the library."""

import hashlib
import json
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from vidfilter.errors import UnreadableError
from vidfilter.fs.elsewhere import is_url
from vidfilter.fs.files import Stamp
from vidfilter.fs.hashes import Hashes
from vidfilter.library.containers import Batch, Item, Opening
from vidfilter.library.readings import Reading
from vidfilter.media.containers.item import MAX_DEPTH, TOO_DEEP, Allowance, LimitReached, Member
from vidfilter.media.disks.entry import Entry
from vidfilter.media.source import Locator
from vidfilter.results import READER_VERSION, Analysis, Metadata, Reach, Unexamined
from vidfilter.scan.options import Progress, ScanOptions
from vidfilter.scan.plan import Plan
from vidfilter.scan.pools import Pools
from vidfilter.scan.record import Recorder
from vidfilter.scan.tasks import ListDisk, Read, ReadItems, ReadThumbnails, Unpack, Unpacked
from vidfilter.workers.scheduler import Event, Scheduler, Steps
from vidfilter.workers.tasks import Run, TaskFailure

# Unpacking waits while so much of a container is on disk and not yet read.
_MEMBERS_PER_CORE, _WAITING_BYTES = 4, 2 << 30
_HASHING_SHARE = 0.1  # of a file's progress
Value = TypeVar("Value")


@dataclass(eq=False)
class FileJob:
    """A file, and what all the items in it share. Bytes at no path have no `stamp`."""

    path: Path
    size: int
    stamp: Stamp | None = None
    analysis: Analysis | TaskFailure | None = None  # if it was read while it was hashed
    lane: int = 0
    fraction: float = 0.0
    decoded: bool = False
    stopped: str | None = None  # the limit that unpacking has reached
    retry: bool = False  # something in it failed for a cause that may pass
    allowance: Allowance = field(init=False)

    def __post_init__(self) -> None:
        self.allowance = Allowance.for_file(self.size)

    def restamp(self, listed: Stamp) -> None:
        """The listing may be hours old. An object's locator checks its stamp, in the worker."""
        self.stamp = listed if is_url(self.path) else Stamp.of(self.path)
        self.size, self.allowance = self.stamp.size, Allowance.for_file(self.stamp.size)

    def for_part(self, size: int) -> "FileJob":
        """For a file on a disk, so that one archive bomb there does not stop the rest."""
        part = FileJob(self.path, size, lane=self.lane, stopped=self.stopped)
        own, left = part.allowance, self.allowance
        part.allowance = Allowance(min(own.items, left.items), min(own.size, left.size))
        return part

    def report_hashing(self, fraction: float) -> None:
        self.fraction = max(self.fraction, _HASHING_SHARE * fraction)

    def charge(self, members: int, size: int) -> None:
        try:
            self.allowance = self.allowance.less(members, size)
        except LimitReached as limit:
            self.allowance, self.stopped = Allowance(0, 0), str(limit)


class Content(NamedTuple):
    """The bytes of a file or, from a `depth` of 1, of a member."""

    locator: Locator
    size: int
    sha256: str
    job: FileJob
    depth: int = 0

    def confirm(self) -> None:
        """Raise UnreadableError if these are no longer the bytes that were hashed."""
        if self.job.stamp and not (self.depth or is_url(self.job.path)):
            self.job.stamp.confirm(self.job.path)

    def report(self, fraction: float) -> None:
        if not self.depth:
            self.job.fraction = max(self.job.fraction, fraction)


class Failure(NamedTuple):
    cause: str
    may_pass: bool = False


class Contents(NamedTuple):
    """What was found in a container."""

    opening: Opening
    items: list[Item]
    unexamined: list[Unexamined]


class _Backlog:
    """What a worker has streamed, and has not been read yet. The worker waits while it is full."""

    def __init__(self, most_members: int) -> None:
        self.member_read = Event()
        self.waiting = self._waiting_bytes = 0
        self._most_members = most_members
        self._room = threading.Condition()

    def count(self, members: int, size: int) -> None:
        with self._room:
            self.waiting += members
            self._waiting_bytes += size
            self._room.notify()

    def wait_for_room(self, timeout_s: float) -> bool:
        with self._room:
            return self._room.wait_for(
                lambda: self.waiting < self._most_members and self._waiting_bytes < _WAITING_BYTES,
                timeout_s,
            )


class _Container(_Backlog):
    """The members of some content, while it is being unpacked."""

    def __init__(self, most_members: int, is_disk: bool) -> None:
        super().__init__(most_members)
        self.items: list[list[Item]] = []  # for each member, itself and what it holds
        self.contents: set[str | None] = set()
        self.unexamined: list[Unexamined] = []  # in its members
        self.retry, self.is_disk = False, is_disk


class ContentReader:
    def __init__(
        self,
        recorder: Recorder,
        pools: Pools,
        scheduler: Scheduler,
        options: ScanOptions,
        progress: Progress,
        threads_for: Callable[[int], int],
    ) -> None:
        self.open_files = 0
        self.closed = False
        self._recorder, self._pools, self._scheduler = recorder, pools, scheduler
        self._options, self._progress, self._threads_for = options, progress, threads_for
        self._busy: dict[Hashable, Event] = {}

    def read(self, content: Content) -> Steps[Failure | None]:
        """Raises UnreadableError if a file on disk changes meanwhile."""
        reading = yield from self._alone(content.sha256, self._decoded(content))
        if isinstance(reading, Failure):
            return reading
        # By depth too, or an archive that holds itself would wait for itself.
        key = content.sha256, content.depth
        return (yield from self._alone(key, self._opened(content, reading)))

    def _alone(self, key: Hashable, steps: Steps[Value]) -> Steps[Value]:
        """Take turns with others of the same key, which then find the work done."""
        while other := self._busy.get(key):
            yield other
        self._busy[key] = Event()
        try:
            return (yield from steps)
        finally:
            self._scheduler.notify(self._busy.pop(key))

    def _opened(self, content: Content, reading: Reading) -> Steps[Failure | None]:
        if self._recorder.has_items(reading, content.sha256):
            return None
        if content.depth and (
            limit := TOO_DEEP if content.depth >= MAX_DEPTH else content.job.stopped
        ):
            return Failure(limit, may_pass=not content.job.stopped)
        reach, is_local = self._recorder.reach_for(content.sha256), not self._options.scheduler
        self.open_files += is_local and not content.depth
        try:
            if reach and self._recorder.library.is_disk(reading.id):
                yield from self._disk(content, reach)
                return None
            contents = yield from self._contents(content, reach)
        finally:
            self.open_files -= is_local and not content.depth
        content.confirm()
        self._recorder.record_items(content.sha256, *contents)
        return None

    def _contents(
        self, content: Content, reach: Reach, entries: Sequence[Entry] = ()
    ) -> Steps[Contents]:
        read = self._on_cluster if self._options.scheduler else self.unpacked
        return read(content, reach, entries)

    def _disk(self, content: Content, reach: Reach) -> Steps[None]:
        """Each batch is recorded by itself, so memory stays small and a stopped scan goes on."""
        recorder, job, sha256 = self._recorder, content.job, content.sha256
        backlog, batches = _Backlog(2 * self._pools.for_files.width), 0
        recorder.library.begin_disk(sha256, reach)
        if not content.depth:
            job.allowance, job.fraction = Allowance.for_disk(content.size), _HASHING_SHARE
            if job.stamp:  # with its hash, which is then not taken again
                recorder.library.record_file(job.path, job.stamp, sha256)

        def read(batch: Batch, entries: Sequence[Entry]) -> Steps[None]:
            if not recorder.has_batch(sha256, batch):
                contents = yield from self._contents(content, reach, entries)
                content.confirm()
                recorder.record_items(sha256, *contents, batch)

        def job_for(batch: Batch, entries: Sequence[Entry]) -> Steps[None]:
            with suppress(UnreadableError):  # a change to the image is seen again at the end
                yield from read(batch, entries)
            backlog.count(-1, 0)
            self._scheduler.notify(backlog.member_read)

        def on_batch(entries: Sequence[Entry]) -> bool:  # on a thread of the pool
            nonlocal batches
            steps = job_for(Batch(batches, _key(entries, reach)), entries)
            batches += 1
            return self._started(steps, backlog, 0) and not job.stopped

        pool = self._pools.for_listing(job.lane, content.depth)
        outcome = yield Run(pool, ListDisk(content.locator, reach), content.report, on_batch)
        while backlog.waiting:
            yield backlog.member_read
        content.confirm()
        outcome = _as_unpacked(outcome)
        retry = outcome.may_pass or bool(content.depth and job.stopped)
        recorder.end_disk(sha256, Opening(reach, outcome.cause or job.stopped, retry), batches)

    def _started(self, steps: Steps[None], backlog: _Backlog, size: int) -> bool:
        """From a pool's thread, which waits until there is room. False if the scan has ended."""
        backlog.count(1, size)
        self._scheduler.call_soon(partial(self._scheduler.start, steps))
        while not (self.closed or backlog.wait_for_room(0.1)):
            pass
        return not self.closed

    def _on_cluster(
        self, content: Content, reach: Reach, entries: Sequence[Entry]
    ) -> Steps[Contents]:
        recorder, options = self._recorder, self._options

        def record(sha256: str, found: Analysis | Contents | Hashes) -> None:
            if isinstance(found, Hashes):
                return recorder.hashed(found)
            if isinstance(found, Contents):
                return recorder.record_items(sha256, *found)
            self._progress.items_done += 1
            if isinstance(plan := recorder.plan(sha256), Plan) and plan.settings.fast >= found.fast:
                content.job.decoded |= bool(recorder.analysed(content.job.path, sha256, found))

        def on_value(value: tuple[str, Analysis | Contents | Hashes]) -> bool:
            self._scheduler.call_soon(partial(record, *value))
            return True

        task = ReadItems(*content[:3], options.settings, options.timeout_s, reach, entries)
        outcome = yield Run(self._pools.for_files, task, on_value=on_value)
        if isinstance(outcome, TaskFailure):
            return Contents(Opening(reach, outcome.cause, retry=True), [], [])
        return outcome

    def _decoded(self, content: Content) -> Steps[Reading | Failure]:
        recorder, library, sha256 = self._recorder, self._recorder.library, content.sha256
        content.confirm()
        while isinstance(plan := recorder.plan(sha256), Plan):
            if plan.thumbnails_of:
                pool = self._pools.for_reading(content.job.lane, content.depth)
                jpegs = library.thumbnails_at(library.keyframe_ids(plan.thumbnails_of))
                outcome = yield Run(pool, ReadThumbnails(jpegs, plan.keys), content.report)
                content.confirm()
                if outcome and not isinstance(outcome, TaskFailure):
                    library.record_outputs(plan.thumbnails_of, outcome)
                    continue
                plan = Plan(recorder.needs.keys, self._options.settings)  # a damaged thumbnail
            outcome, content.job.analysis = content.job.analysis, None
            if not outcome or content.depth or plan.settings != self._options.settings:
                outcome = yield from self._in_a_lane(content, plan)
            content.confirm()
            if isinstance(outcome, TaskFailure):
                return Failure(outcome.cause, may_pass=True)
            if outcome.status == "failed" and not outcome.holds_items:
                return Failure(outcome.message)
            if not (reading := recorder.analysed(content.job.path, sha256, outcome)):
                return Failure(outcome.message, may_pass=True)
            content.job.decoded = True
            return reading
        return plan

    def _in_a_lane(self, content: Content, plan: Plan) -> Steps[Any]:
        """Gives an Analysis or a TaskFailure."""
        job, threads = content.job, self._threads_for(content.size)
        while True:
            lane = job.lane
            read = Read(content.locator, plan.settings, plan.keys, threads, self._pools.lanes[lane])
            pool = self._pools.for_reading(lane, content.depth)
            if outcome := (yield Run(pool, read, content.report)):
                return outcome
            job.lane = max(job.lane, lane + 1)

    def unpacked(self, content: Content, reach: Reach, entries: Sequence[Entry]) -> Steps[Contents]:
        job = content.job
        container = _Container(_MEMBERS_PER_CORE * self._options.cores, bool(entries))

        def on_member(member: Member) -> bool:  # on a thread of the pool
            goes_on = self._started(
                self._member(content, container, member), container, member.size
            )
            return goes_on and not (job.stopped and (content.depth or not job.allowance.items))

        job.fraction = job.fraction if content.depth or entries else 0.0
        pool = self._pools.for_unpacking(job.lane, content.depth)
        try:
            folder = self._pools.folder
            task = Unpack(content.locator, content.sha256, folder, job.allowance, reach, entries)
            run = Run(pool, task, on_value=on_member)
            outcome = yield run if entries else run._replace(on_progress=content.report)
        except UnreadableError as no_folder:
            outcome = TaskFailure(str(no_folder))
        outcome = _as_unpacked(outcome)
        job.charge(*outcome.unsent)
        job.retry |= outcome.may_pass
        if outcome.is_limit:
            job.stopped = outcome.cause
        while container.waiting:
            yield container.member_read
        retry = (
            container.retry or outcome.may_pass or (job.retry and not (content.depth or entries))
        )
        # A limit is the whole file's, so inner content may get further in another file.
        retry |= bool(content.depth and job.stopped)
        opening = Opening(reach, outcome.cause or job.stopped, retry, outcome.note)
        items = [item for of_member in container.items for item in of_member]
        return Contents(opening, items, [*outcome.unexamined, *container.unexamined])

    def _member(self, parent: Content, container: _Container, member: Member) -> Steps[None]:
        container.items.append(items := [])
        parent.job.charge(1, member.size)
        parent.job.lane = max(parent.job.lane, self._pools.first_lane(items=len(container.items)))
        job = parent.job.for_part(member.size) if container.is_disk else parent.job
        sha256, cause, before = member.sha256, member.failure, job.allowance
        library, inner = self._recorder.library, list[Item]()
        if member.hashes and not (member.locator and member.failure):
            self._recorder.hashed(member.hashes)
        if member.locator and sha256:
            content = Content(member.locator, member.size, sha256, job, parent.depth + 1)
            if failure := (yield from self.read(content)):
                container.retry |= failure.may_pass
                cause = cause or failure.cause
            elif opening := library.opening_of(sha256):
                container.retry |= opening.retry and not job.stopped
                cause, inner = cause or opening.failure, library.items_of(sha256)
                unexamined = library.unexamined_in(sha256)
                job.charge(len(inner) + len(unexamined), 0)
                if job.allowance.items:
                    container.unexamined += (
                        one._replace(name=f"{member.name}/{one.name}") for one in unexamined
                    )
            member.discard()
        if container.is_disk:
            parent.job.charge(before.items - job.allowance.items, before.size - job.allowance.size)
            parent.job.decoded |= job.decoded
            container.retry |= job.retry
        # Different members that are cut short can give the same bytes, or none.
        sha256 = (
            sha256
            if not (member.locator and member.failure) or library.current_reading(sha256)
            else None
        )
        size, facts = member.size if sha256 else None, _with(member.metadata, None)
        items.append(Item(member.name, sha256, cause, member.is_cover, size, member.deleted, facts))
        for item in inner:
            # Past the limit, each content is listed once, so that no finding is lost.
            if job.allowance.items or item.sha256 not in container.contents:
                items.append(
                    item._replace(
                        name=f"{member.name}/{item.name}",
                        deleted=member.deleted or item.deleted,
                        metadata=_with(member.metadata, item.metadata),
                    )
                )
                container.contents.add(item.sha256)
        self._progress.items_done += 1
        container.count(-1, -member.size)
        self._scheduler.notify(container.member_read)


def _with(outer: Metadata, own: str | None) -> str | None:
    """An item's metadata as it is stored. It has that of what it lies in, too."""
    return json.dumps({**outer, **json.loads(own or "{}")}) if outer else own


def _as_unpacked(outcome: Unpacked | TaskFailure | None) -> Unpacked:
    if isinstance(outcome, TaskFailure):
        return Unpacked(outcome.cause, may_pass=True)
    return outcome or Unpacked()  # None: the receiver has declined more


def _key(entries: Sequence[Entry], reach: Reach) -> str:
    """It changes with whatever would give a batch other items. An E01 is checked only once."""
    named = [(one.name, one.size, one.role, one.role == "check" or int(reach)) for one in entries]
    return hashlib.sha256(repr((READER_VERSION, named)).encode()).hexdigest()[:16]
