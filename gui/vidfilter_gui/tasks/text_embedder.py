"""Embedding descriptions in a worker process.

Loading the text model holds Python's lock for seconds, so on a thread it would freeze the window.
"""

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.extractors import embedding
from vidfilter.operations.tasks import EmbedText
from vidfilter.workers.local import LocalPool
from vidfilter.workers.scheduler import run_tasks
from vidfilter.workers.tasks import Limits, TaskFailure
from vidfilter_gui.tasks.threads import Task, TaskRunner


class TextEmbedder:
    """The worker keeps the model between searches, and ends when idle or with the runner."""

    def __init__(self, runner: TaskRunner) -> None:
        self._pool = LocalPool(1, None, Limits())
        runner.start(self._close_at_the_end, lambda nothing: None, lambda error: None)

    def _close_at_the_end(self, task: Task) -> None:
        task.cancelled.wait()
        self._pool.close()

    def embed(self, text: str) -> np.ndarray:
        """It waits, so call it from a job."""
        tasks = [(0, EmbedText(embedding.EMBEDDER, text))]
        ((_, outcome),) = run_tasks(self._pool, tasks)
        if isinstance(outcome, TaskFailure):
            raise VidfilterError(f"cannot search by description: {outcome.cause}")
        return np.asarray(outcome)
