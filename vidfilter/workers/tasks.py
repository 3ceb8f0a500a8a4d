"""What pools and their tasks have in common."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

from vidfilter.results import DEFAULT_TIMEOUT_S

Message = Literal["loading", "loaded", "progress", "value", "done", "error", "broken"]


class Declined(BaseException):
    """The parent wants no more of a task's values."""


class Context:
    """What a task is given in its worker process."""

    def __init__(
        self,
        pickled: bytes,
        report: Callable[[float | None], None],
        offer: Callable[[Any], bool] = lambda value: True,
    ) -> None:
        self._pickled, self._report, self._offer = pickled, report, offer

    @cached_property
    def shared(self) -> Any:
        """What the pool sends to each worker once."""
        return pickle.loads(self._pickled)

    def progress(self, fraction: float | None = None, /) -> None:
        """Call it often: a task that does not is taken to hang."""
        self._report(fraction or 0.0)

    def send(self, value: Any) -> None:
        """Stream a value and wait for the parent, whose refusal ends the task."""
        if not self._offer(value):
            raise Declined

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
    niceness: int = 0  # how far its processes give way to others


class Run(NamedTuple):
    """A task for a pool. The callbacks run on any thread, and all before the outcome is given.

    A task that streams waits after each value until `on_value` says whether to go on. A cluster
    tells no progress, and brings values late, again after a lost worker, and whatever is said.
    """

    pool: "Pool"
    task: Task
    on_progress: Callable[[float], None] = lambda fraction: None
    on_value: Callable[[Any], bool] = lambda value: True


class Pool(Protocol):
    @property
    def width(self) -> int:
        """How many tasks run at once."""

    def submit(self, run: Run, on_done: Callable[[Any], None]) -> None:
        """`on_done` gets the result, a TaskFailure or a fatal exception, on any thread."""

    def check(self) -> None:
        """Raise VidfilterError if waiting for tasks has become pointless."""

    def close(self) -> None:
        """Stop all work at once."""
