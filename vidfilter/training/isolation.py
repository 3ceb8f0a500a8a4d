"""Parallel tasks of which one that crashes or hangs loses only itself.

One death in joblib's own process pool fails every task in flight. So joblib runs threads, and
each thread hands its tasks to a worker process of its own.
"""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, delayed

from vidfilter.workers.isolated import IsolatedWorker
from vidfilter.workers.tasks import Limits, Task

RunTasks = Callable[[Iterable[Task]], Iterator[tuple[int, Any]]]
"""Gives each task's index and its result, or a TaskFailure, in any order."""


@contextmanager
def isolated_tasks(jobs: int) -> Iterator[RunTasks]:
    idle = [IsolatedWorker(pickle.dumps(None), Limits()) for _ in range(jobs)]
    workers, own = list(idle), threading.local()

    def run(index: int, task: Task) -> tuple[int, Any]:
        if not hasattr(own, "worker"):
            own.worker = idle.pop()
        return index, own.worker.run(task)

    with Parallel(jobs, backend="threading", return_as="generator_unordered") as parallel:
        try:
            yield lambda tasks: parallel(delayed(run)(*numbered) for numbered in enumerate(tasks))
        finally:
            for worker in workers:
                worker.interrupt()
    for worker in workers:
        worker.close()
