"""A worker whose process is replaced whenever it crashes, hangs or grows too large."""

import pickle
from collections.abc import Callable
from typing import Any

from vidfilter.errors import WorkerError
from vidfilter.workers.process import STOPPED, SetupFailure, WorkerProcess
from vidfilter.workers.tasks import Limits, Task, TaskFailure


class IsolatedWorker:
    """Runs tasks one at a time. Keep to one calling thread: on Linux the process dies with it."""

    def __init__(self, shared: bytes, limits: Limits) -> None:
        self._shared, self._limits = shared, limits
        self._process: WorkerProcess | None = None
        self._closed = False

    def run(
        self,
        task: Task,
        on_progress: Callable[[float], None] = lambda fraction: None,
        abandoned: Callable[[], bool] = lambda: False,
        on_value: Callable[[Any], bool] = lambda value: True,
    ) -> Any:
        """The task's result, or a TaskFailure. A broken install or model raises WorkerError.

        A task that streams waits after each value until `on_value` says whether to go on.
        """
        request = pickle.dumps(task)
        for _ in range(2):  # the first process may have been killed from outside
            requests = [request]
            if self._process is None or not self._process.claim():
                self._discard()
                self._process = WorkerProcess(self._limits)
                requests.insert(0, self._shared)
            process = self._process
            try:
                outcome = process.exchange(
                    requests, on_progress, lambda: self._closed or abandoned(), on_value
                )
            except BaseException:  # from a callback, with the task still running
                self._discard()
                raise
            failed = isinstance(outcome, TaskFailure | SetupFailure)
            if failed or process.grown_bytes() > self._limits.retained_bytes:
                self._discard()
            if not isinstance(outcome, SetupFailure):
                return outcome
        raise WorkerError(f"a worker cannot start: {outcome.cause}")

    @property
    def loading(self) -> bool:
        return (process := self._process) is not None and process.loading

    def interrupt(self) -> None:
        """End the running task, and all later ones, from any thread."""
        self._closed = True
        if process := self._process:
            process.kill(STOPPED)

    def close(self) -> None:
        self._closed = True
        self._discard()

    def _discard(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()
