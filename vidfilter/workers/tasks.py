"""What pools and their tasks have in common."""

import pickle
import queue
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any, Literal, Protocol, TypeVar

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

    timeout_s: float = 60.0  # without progress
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


def run_tasks(
    pool: Pool, tasks: Iterable[tuple[Key, Task]], checkpoint: Callable[[], None] = lambda: None
) -> Iterator[tuple[Key, Any]]:
    """Each task's key with its result or TaskFailure, in any order. Tasks are taken as needed."""
    outcomes: queue.SimpleQueue[tuple[Key, Any]] = queue.SimpleQueue()
    waiting, running = iter(tasks), 0

    def finish(key: Key, outcome: Any) -> None:
        outcomes.put((key, outcome))

    while True:
        for key, task in islice(waiting, max(2 * pool.width - running, 0)):
            pool.submit(task, partial(finish, key), lambda fraction: None)
            running += 1
        if not running:
            return
        checkpoint()
        pool.check()
        try:
            key, outcome = outcomes.get(timeout=0.1)
        except queue.Empty:
            continue
        running -= 1
        if isinstance(outcome, Exception):
            raise outcome
        yield key, outcome
