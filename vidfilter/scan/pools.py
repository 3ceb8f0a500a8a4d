"""The workers and the temporary folder of a scan, each started when it is first needed."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from vidfilter.fs.temporary import temporary_folder
from vidfilter.scan.needs import Needs
from vidfilter.scan.options import ScanOptions
from vidfilter.workers.local import LocalPool
from vidfilter.workers.tasks import Limits, Pool

_CLUSTER_SAMPLE = 20


class Pools:
    def __init__(self, options: ScanOptions, needs: Needs, files: Sequence[Path]) -> None:
        """A cluster's workers must see a sample of the `files`."""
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
