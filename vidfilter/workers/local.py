"""A pool of worker processes on this machine."""

import math
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from vidfilter.workers.isolated import IsolatedWorker
from vidfilter.workers.tasks import Limits, Run

_Job = tuple[Run, Callable[[Any], None]]
_CLOSE_WAIT_S = 1.5  # a process stuck on a dead disk cannot be killed, and must not hold us
_WORKER_BYTES = 800_000_000  # its peak on 4K video or a large picture; see docs/install.md


def usable_cores(processes_each: int = 1) -> int:
    """How many workers there are cores, CPU quota and memory for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(min(cores or 1, _most_workers(each=processes_each * _WORKER_BYTES)), 1)


@cache
def _most_workers(root: Path = Path("/"), each: int = _WORKER_BYTES) -> int:
    """joblib counts cores too, but sees neither memory nor a nested cgroup, such as a service's."""
    most = [psutil.virtual_memory().total // each]
    for line in _read(root, "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)  # version 2 names no controllers
        # A parent's limits hold too, and a container may see its own group as the top one.
        for group in (own := Path(path.lstrip("/")), *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / group
            with suppress(ValueError):  # absent, or "max"
                cpu = _read(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
                quota, period = map(int, cpu.split())
                most += [math.ceil(quota / period)] if quota > 0 else []
            memory = _read(folder, "memory.max", "memory.high", "memory.limit_in_bytes")
            most += [int(limit) // each for limit in memory.split() if limit.isdigit()]
    return min(most)


def _read(folder: Path, *names: str) -> str:
    """The text of those files that can be read."""
    text = ""
    for name in names:
        with suppress(OSError):
            text += os.fsdecode((folder / name).read_bytes())
    return text


class LocalPool:
    """A process starts when a task finds all others busy. Each has a thread that waits on it."""

    def __init__(self, width: int, shared: object, limits: Limits) -> None:
        self.width = width
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closed = False
        self._shared, self._limits = pickle.dumps(shared), limits
        self._workers: list[IsolatedWorker] = []
        self._threads: list[threading.Thread] = []
        self._idle = threading.Semaphore(0)

    def submit(self, run: Run, on_done: Callable[[Any], None]) -> None:
        self._jobs.put((run, on_done))
        if not self._idle.acquire(blocking=False) and len(self._workers) < self.width:
            self._workers.append(worker := IsolatedWorker(self._shared, self._limits))
            self._threads.append(threading.Thread(target=self._serve, args=(worker,), daemon=True))
            self._threads[-1].start()

    def _serve(self, worker: IsolatedWorker) -> None:
        while (job := self._jobs.get()) and not self._closed:
            run, on_done = job
            try:
                outcome = worker.run(run.task, run.on_progress, on_value=run.on_value)
            except Exception as error:
                outcome = error
            self._idle.release()
            on_done(outcome)
        worker.close()

    def check(self) -> None:
        """Nothing to check: every task ends in an outcome."""

    def close(self) -> None:
        self._closed = True
        for worker in self._workers:
            worker.interrupt()
            self._jobs.put(None)
        deadline = time.monotonic() + _CLOSE_WAIT_S
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
