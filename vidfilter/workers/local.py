"""A pool of worker processes on this machine."""

import os
import pickle
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from vidfilter.workers.isolated import IsolatedWorker
from vidfilter.workers.tasks import Limits, Run

_Job = tuple[Run, Callable[[Any], None]]
_CLOSE_WAIT_S = 1.5  # a process stuck on a dead disk cannot be killed, and must not hold us


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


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
