"""Jobs of several steps, written as generators that yield what they wait for."""

import queue
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from vidfilter.checkpoint import checkpoint
from vidfilter.workers.tasks import Pool, Run, Task

_WAIT_S = 0.1
Key = TypeVar("Key")
Value = TypeVar("Value")


class Event:
    """Yield it to wait for the next `Scheduler.notify`."""

    def __init__(self) -> None:
        self.waiting: list[Steps[None]] = []


# Yielding a Run gives the task's result or TaskFailure.
Steps = Generator[Run | Event, Any, Value]


class Scheduler:
    """Every step runs on the caller's thread."""

    def __init__(self) -> None:
        self.jobs = 0
        self._tasks: dict[Pool, int] = {}
        self._ready: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()

    def has_room(self, pool: Pool) -> bool:
        """Two tasks a worker, so that none idles while an outcome is being handled."""
        return self._tasks.get(pool, 0) < 2 * pool.width

    def start(self, job: Steps[None]) -> None:
        self.jobs += 1
        self._resume(job, None)

    def notify(self, event: Event) -> None:
        while event.waiting:
            self.call_soon(partial(self._resume, event.waiting.pop(0), None))

    def call_soon(self, step: Callable[[], None]) -> None:
        """From any thread."""
        self._ready.put(step)

    def wake(self) -> None:
        """End the wait of `next_step`, from any thread."""
        if self._ready.empty():
            self._ready.put(None)

    def next_step(self) -> Callable[[], None] | None:
        """Wait briefly for a step that is ready, for the caller to run."""
        for pool in self._tasks if self._ready.empty() else ():  # a check may bring more steps
            pool.check()
        try:
            return self._ready.get(timeout=_WAIT_S)
        except queue.Empty:
            return None

    def _resume(self, job: Steps[None], outcome: Any) -> None:
        try:
            awaited = job.send(outcome)
        except StopIteration:
            self.jobs -= 1
            return
        if isinstance(awaited, Event):
            awaited.waiting.append(job)
            return
        pool = awaited.pool

        def finish(outcome: Any) -> None:
            self._tasks[pool] -= 1
            if isinstance(outcome, Exception):
                raise outcome
            self._resume(job, outcome)

        self._tasks[pool] = self._tasks.get(pool, 0) + 1
        pool.submit(awaited, lambda outcome: self.call_soon(partial(finish, outcome)))


def run_tasks(
    pool: Pool,
    tasks: Iterable[tuple[Key, Task]],
    on_value: Callable[[Key, Any], bool] = lambda key, value: True,
) -> Iterator[tuple[Key, Any]]:
    """Each task's key with its outcome, in any order. See Run for `on_value`."""
    scheduler, rest = Scheduler(), iter(tasks)
    done: list[tuple[Key, Any]] = []

    def job(key: Key, task: Task) -> Steps[None]:
        done.append((key, (yield Run(pool, task, on_value=partial(on_value, key)))))

    while True:
        while scheduler.has_room(pool) and (pair := next(rest, None)):
            scheduler.start(job(*pair))
        if not scheduler.jobs:
            return
        checkpoint()
        if step := scheduler.next_step():
            step()
            yield done.pop()
