"""The workers and the temporary folder of a scan, and workers for stored thumbnails alone."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.fs.temporary import temporary_folder
from vidfilter.library import Library
from vidfilter.scan.needs import Needs
from vidfilter.scan.options import ScanOptions
from vidfilter.scan.tasks import ReadThumbnails
from vidfilter.workers.local import LocalPool, usable_cores
from vidfilter.workers.scheduler import run_tasks
from vidfilter.workers.tasks import Limits, Pool, TaskFailure

_CLUSTER_SAMPLE = 20


class Pools:
    def __init__(self, options: ScanOptions, needs: Needs, files: Sequence[Path]) -> None:
        self._options, self._needs = options, needs
        self._sample = [*files[:: len(files) // _CLUSTER_SAMPLE + 1], *files[-1:]]
        self._limits = Limits(timeout_s=options.timeout_s, idle_s=options.idle_s)
        self._unpacking: dict[int, Pool] = {}
        self._pools, self._folders = ExitStack(), ExitStack()

    @cached_property
    def for_files(self) -> Pool:
        if self._options.scheduler is None:
            return self.for_items
        from vidfilter.workers.cluster import ClusterPool

        pool = ClusterPool(self._options.scheduler, self._needs, self._limits, self._sample)
        return self._pools.enter_context(closing(pool))

    @cached_property
    def for_items(self) -> Pool:
        """Always on this machine, where the temporary folder is."""
        return self._local(self._needs)

    def for_unpacking(self, depth: int) -> Pool:
        """A pool for each depth, since a worker that unpacks waits for its members to be read."""
        if depth not in self._unpacking:
            self._unpacking[depth] = self._local(None)
        return self._unpacking[depth]

    @cached_property
    def folder(self) -> Path:
        return self._folders.enter_context(temporary_folder())

    def _local(self, shared: object) -> Pool:
        pool = LocalPool(self._options.cores, shared, self._limits)
        return self._pools.enter_context(closing(pool))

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
