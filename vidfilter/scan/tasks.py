"""The two things that a worker does with a file. The parent imports this, so it stays light."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from vidfilter.errors import UnreadableError
from vidfilter.fs.files import hash_file
from vidfilter.results import Analysis, Reading
from vidfilter.rules import Rule
from vidfilter.workers.tasks import Context, TaskFailure

if TYPE_CHECKING:
    from vidfilter.scorers.protocol import FrameScorer


@dataclass(frozen=True)
class Identify:
    """Gives the file's hash, or None if it was found `by_content` and is not a video."""

    path: Path
    by_content: bool
    images: bool

    def __call__(self, context: Context) -> str | TaskFailure | None:
        if self.by_content:
            context.loading()
            from vidfilter.media.source import is_media

            context.progress()
            if not is_media(self.path, images=self.images):
                return None
        try:
            return hash_file(self.path, context.progress)
        except UnreadableError as error:
            return TaskFailure(str(error))


@dataclass(frozen=True)
class Analyse:
    path: Path
    rule: Rule
    reading: Reading
    threads: int

    def __call__(self, context: Context) -> Analysis:
        model = _warmed_model(context)
        from vidfilter.scan.read import analyse

        context.progress()
        options = (self.path, model, self.rule, self.reading)
        return analyse(*options, threads=self.threads, on_progress=context.progress)


@cache
def _warmed_model(context: Context) -> "FrameScorer":
    """Import and compile everything once, so that none of it counts towards a file's timeout."""
    context.loading()
    import numpy as np

    from vidfilter.media.shots import without_tints
    from vidfilter.scan import read

    blank = np.zeros((64, 64, 3), np.uint8)
    model: FrameScorer = context.shared
    without_tints(blank)
    model.score(blank, read.signature_of(blank))
    return model
