"""The workers and the temporary folder of a scan, and workers for stored thumbnails alone."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.fs.temporary import temporary_folder
from vidfilter.library import Library
from vidfilter.scan.lanes import FOR_UPLOADS, Lane
from vidfilter.scan.needs import Needs
from vidfilter.scan.options import ScanOptions
from vidfilter.scan.tasks import ReadThumbnails
from vidfilter.workers.local import LocalPool, usable_cores
from vidfilter.workers.scheduler import run_tasks
from vidfilter.workers.tasks import Limits, Pool, TaskFailure


class Pools:
    def __init__(self, options: ScanOptions, needs: Needs, files: Sequence[Path]) -> None:
        self._options, self._needs = options, needs
        self._files = files
        self.lanes: Sequence[Lane] = FOR_UPLOADS if options.lanes else [Lane(idle_s=options.idle_s)]
        self._local_pools: dict[tuple[int, int | None, bool], Pool] = {}
        self._folder: Path | None = None
        self._pools, self._folders = ExitStack(), ExitStack()

    @cached_property
    def for_files(self) -> Pool:
        if self._options.scheduler is None:
            return self._local(0)
        from vidfilter.workers.cluster import ClusterPool

        pool = ClusterPool(self._options.scheduler, self._needs, self._limits(0), self._files)
        return self._pools.enter_context(closing(pool))

    def for_reading(self, lane: int, depth: int = 0) -> Pool:
        """Items are read on the machine that unpacks them, where the temporary folder is."""
        return self._local(lane) if lane or depth else self.for_files

    def for_unpacking(self, lane: int, depth: int = 0) -> Pool:
        """A pool for each depth, since a worker that unpacks waits for its members to be read."""
        return self._local(lane, depth)

    def for_listing(self, lane: int, depth: int = 0) -> Pool:
        """A worker that lists a disk waits for its batches to be unpacked."""
        return self._local(lane, depth, lists=True)

    def first_lane(self, size: int = 0, items: int = 0) -> int:
        fits = [size <= lane.most_bytes and items <= lane.most_items for lane in self.lanes]
        return fits.index(True)

    @property
    def folder(self) -> Path:
        """Made again if it has gone: systems clear old temporary folders, and a service runs on."""
        if not (self._folder and self._folder.is_dir()):
            self._folder = self._folders.enter_context(temporary_folder())
        return self._folder

    def _limits(self, lane: int) -> Limits:
        its = self.lanes[lane]
        return Limits(self._options.timeout_s, idle_s=its.idle_s, niceness=its.niceness)

    def _local(self, lane: int, unpacks_at: int | None = None, lists: bool = False) -> Pool:
        if (key := (lane, unpacks_at, lists)) not in self._local_pools:
            shared = self._needs if unpacks_at is None else None
            pool = LocalPool(self._options.cores, shared, self._limits(lane))
            self._local_pools[key] = self._pools.enter_context(closing(pool))
        return self._local_pools[key]

    def close(self) -> None:
        with self._folders:
            self._pools.close()


def compute_from_thumbnails(
    library: Library, needs: Needs, groups: Sequence[Sequence[int]], jobs: int | None = None
) -> Iterator[tuple[Sequence[int], dict[str, np.ndarray]]]:
    """Each group of keyframe ids with its outputs, in any order.

    A group is left out if one of its thumbnails is missing or damaged. A worker that is killed, as
    for want of memory, or that hangs, ends the work.
    """
    tasks = (
        (tuple(group), ReadThumbnails(jpegs))
        for group in groups
        if (jpegs := library.thumbnails_at(group))
    )
    with closing(LocalPool(min(jobs or usable_cores(), len(groups)), needs, Limits())) as pool:
        for group, outcome in run_tasks(pool, tasks):
            if isinstance(outcome, TaskFailure):
                raise VidfilterError(
                    f"a worker was lost: {outcome.cause}. What was computed is kept; run it again,"
                    " with fewer --jobs if memory is short"
                )
            if outcome:
                yield group, outcome
