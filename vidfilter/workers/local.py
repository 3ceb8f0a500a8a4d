"""A pool of worker processes on this machine."""

import os
import pickle
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from vidfilter.workers.isolated import IsolatedWorker
from vidfilter.workers.tasks import Limits, Task

_Job = tuple[Task, Callable[[Any], None], Callable[[float], None]]
_CLOSE_WAIT_S = 1.5  # a process stuck on a dead disk cannot be killed, and must not hold us


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class LocalPool:
    """Each process starts with its first task, and has a thread here that waits on it."""

    def __init__(self, width: int, shared: object, limits: Limits) -> None:
        self.width = width
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closed = False
        pickled = pickle.dumps(shared)
        self._workers = [IsolatedWorker(pickled, limits) for _ in range(width)]
        self._threads = [
            threading.Thread(target=self._serve, args=(worker,), daemon=True)
            for worker in self._workers
        ]
        for thread in self._threads:
            thread.start()

    def submit(
        self, task: Task, on_done: Callable[[Any], None], on_progress: Callable[[float], None]
    ) -> None:
        self._jobs.put((task, on_done, on_progress))

    def _serve(self, worker: IsolatedWorker) -> None:
        while (job := self._jobs.get()) and not self._closed:
            task, on_done, on_progress = job
            try:
                on_done(worker.run(task, on_progress))
            except Exception as error:
                on_done(error)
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
