"""The tasks that a scan gives its workers. The parent imports this, so it stays light."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vidfilter.errors import UnreadableError, WorkerError
from vidfilter.fs.files import hash_file
from vidfilter.results import Analysis, ReadSettings
from vidfilter.workers.tasks import Context, TaskFailure

if TYPE_CHECKING:
    from vidfilter.scan.needs import Needs

_SELF_TEST_CLIP = Path(__file__).with_name("self_test.mp4")  # one frame of a coloured pattern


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
class ReadFile:
    """Reads a file for the Needs that the pool shares, or for those of them in `keys`."""

    path: Path
    settings: ReadSettings
    keys: frozenset[str] | None = None
    threads: int = 1

    def __call__(self, context: Context) -> Analysis:
        needs = _warmed_up(context, self.keys)
        from vidfilter.scan.read import read_file

        context.progress()
        return read_file(
            self.path, needs, self.settings, threads=self.threads, on_progress=context.progress
        )


@dataclass(frozen=True)
class ReadThumbnails:
    """As ReadFile, from stored thumbnails. It gives the outputs alone."""

    jpegs: Sequence[bytes]
    keys: frozenset[str] | None = None

    def __call__(self, context: Context) -> dict[str, np.ndarray]:
        readers = _warmed_up(context, self.keys).thumbnail_readers
        rows: dict[str, list[np.ndarray]] = {key: [] for key in readers}
        for done, jpeg in enumerate(self.jpegs):
            for key, reader in readers.items():
                context.progress(done / len(self.jpegs))
                rows[key].append(reader.from_thumbnails([jpeg]))
        return {key: np.concatenate(rows[key]) for key in rows}


@cache
def _warmed_up(context: Context, keys: frozenset[str] | None) -> "Needs":
    """Import, load and compile once, so that none of it counts towards a file's timeout."""
    context.loading()
    needs: Needs = context.shared if keys is None else context.shared.only(keys)
    self_test(needs)
    return needs


def self_test(needs: "Needs") -> None:
    """Read a known clip, so that a broken install fails here and not as if each file were bad."""
    from vidfilter.scan.read import read_file

    # The fast reader finds too few key frames and hands over, so both readers run.
    analysis = read_file(_SELF_TEST_CLIP, needs, ReadSettings(fast=True))
    if analysis.status != "ok":
        raise WorkerError(f"its own test clip cannot be read: {analysis.message}")
