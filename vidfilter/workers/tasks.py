"""What pools and their tasks have in common."""

import pickle
import queue
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, Literal, Protocol, TypeVar

from vidfilter.results import DEFAULT_TIMEOUT_S

Message = Literal["loading", "loaded", "progress", "value", "done", "error", "broken"]
Key = TypeVar("Key")


class Context:
    """What a task is given in its worker process."""

    def __init__(self, pickled: bytes, report: Callable[[float | None], None]) -> None:
        self._pickled, self._report = pickled, report

    @cached_property
    def shared(self) -> Any:
        """What the pool sends to each worker once."""
        return pickle.loads(self._pickled)

    def progress(self, fraction: float = 0.0) -> None:
        """Call it often: a task that does not is taken to hang."""
        self._report(fraction)

    def loading(self) -> None:
        """Say that imports, compiling or a model's loading come next, until the next `progress`.

        They count towards no limit of the task, and a failure among them ends the whole run.
        """
        self._report(None)


Task = Callable[[Context], Any]  # if it returns a generator, the values are streamed


@dataclass(frozen=True)
class TaskFailure:
    """The outcome of a task that raised, or whose process crashed, hung or grew too large."""

    cause: str


@dataclass(frozen=True)
class Limits:
    """Memory is counted without what a process took while loading."""

    timeout_s: float = DEFAULT_TIMEOUT_S
    memory_bytes: int = 4 << 30
    retained_bytes: int = 1 << 30  # a process that holds more after a task is replaced
    idle_s: float = 300.0  # then a process ends, in case its scan has gone


class Pool(Protocol):
    @property
    def width(self) -> int:
        """How many tasks run at once."""

    def submit(
        self, task: Task, on_done: Callable[[Any], None], on_progress: Callable[[float], None]
    ) -> None:
        """`on_done` gets the result, a TaskFailure or a fatal exception, on any thread."""

    def check(self) -> None:
        """Raise VidfilterError if waiting for tasks has become pointless."""

    def close(self) -> None:
        """Stop all work at once."""


class TaskQueue(Generic[Key]):
    """Tasks on a pool, each under a key. Outcomes are taken on the caller's thread."""

    def __init__(self, pool: Pool) -> None:
        self.running: dict[Key, float] = {}  # how far each has got
        self._pool = pool
        self._outcomes: queue.SimpleQueue[tuple[Key, Any]] = queue.SimpleQueue()

    @property
    def has_room(self) -> bool:
        """Two tasks a worker, so that none idles while an outcome is being handled."""
        return len(self.running) < 2 * self._pool.width

    def submit(self, key: Key, task: Task) -> None:
        self.running[key] = 0.0
        on_progress = partial(self.running.__setitem__, key)
        self._pool.submit(task, lambda outcome: self._outcomes.put((key, outcome)), on_progress)

    def take(self, checkpoint: Callable[[], None]) -> tuple[Key, Any]:
        """Wait for a task's key with its result or TaskFailure, calling `checkpoint` meanwhile."""
        while True:
            self._pool.check()
            checkpoint()
            with suppress(queue.Empty):
                key, outcome = self._outcomes.get(timeout=0.1)
                break
        del self.running[key]
        if isinstance(outcome, Exception):
            raise outcome
        return key, outcome


def run_tasks(
    pool: Pool, tasks: Iterable[tuple[Key, Task]], checkpoint: Callable[[], None] = lambda: None
) -> Iterator[tuple[Key, Any]]:
    """Each task's key with its outcome, in any order. Keys must differ, and be hashable."""
    pending: TaskQueue[Key] = TaskQueue(pool)
    for key, task in tasks:
        pending.submit(key, task)
        while not pending.has_room:
            yield pending.take(checkpoint)
    while pending.running:
        yield pending.take(checkpoint)
