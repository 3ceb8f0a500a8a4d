"""The tasks that a scan gives its workers. The parent imports this, so it stays light."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vidfilter.errors import LibraryError, UnreadableError, WorkerError
from vidfilter.fs.extensions import Kind
from vidfilter.fs.files import hash_file
from vidfilter.media.containers.destination import Allowance, Destination, NoRoom, UnpackingStopped
from vidfilter.results import Analysis, ReadSettings
from vidfilter.workers.tasks import Context, TaskFailure

if TYPE_CHECKING:
    from vidfilter.scan.needs import Needs

_SELF_TEST_CLIP = Path(__file__).with_name("self_test.mp4")  # one frame of a coloured pattern


@dataclass(frozen=True)
class Identify:
    """Gives the kind of each file's content, or None if it is of no known kind."""

    paths: Sequence[str]

    def __call__(self, context: Context) -> list[Kind | None]:
        context.loading()
        from vidfilter.media.containers.opening import kind_of_content

        kinds = []
        for path in self.paths:
            context.progress()
            kinds.append(kind_of_content(Path(path)))
        return kinds


@dataclass(frozen=True)
class HashFile:
    path: Path

    def __call__(self, context: Context) -> str | TaskFailure:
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


class Unpacked(NamedTuple):
    """`cause` says why some of a file's members may be missing."""

    cause: str | None = None
    is_limit: bool = False
    may_pass: bool = False
    passed_over: Allowance = Allowance(0, 0)  # what the members that were not streamed took


@dataclass(frozen=True)
class Unpack:
    """Streams a file's Members."""

    path: Path
    folder: Path
    allowance: Allowance
    archives: bool

    def __call__(self, context: Context) -> Unpacked:
        context.loading()
        from vidfilter.media.containers.archives.formats import holds_nothing
        from vidfilter.media.containers.opening import unpack

        context.progress()
        destination = Destination(
            self.folder, self.allowance, context.send, context.progress, holds_nothing=holds_nothing
        )
        try:
            unpack(self.path, destination, archives=self.archives)
        except (UnpackingStopped, UnreadableError) as error:
            is_limit, may_pass = isinstance(error, UnpackingStopped), isinstance(error, NoRoom)
            return Unpacked(str(error), is_limit, may_pass, destination.passed_over)
        return Unpacked(passed_over=destination.passed_over)


@dataclass(frozen=True)
class ReadThumbnails:
    """As ReadFile, from stored thumbnails. It gives the outputs, or none if one is damaged."""

    jpegs: Sequence[bytes]
    keys: frozenset[str] | None = None

    def __call__(self, context: Context) -> dict[str, np.ndarray]:
        readers = _warmed_up(context, self.keys).thumbnail_readers
        rows: dict[str, list[np.ndarray]] = {key: [] for key in readers}
        for done, jpeg in enumerate(self.jpegs):
            for key, reader in readers.items():
                context.progress(done / len(self.jpegs))
                try:
                    rows[key].append(reader.from_thumbnails([jpeg]))
                except LibraryError:
                    return {}
        return {key: np.concatenate(rows[key]) for key in rows}


@dataclass(frozen=True)
class WarmUp:
    keys: frozenset[str]

    def __call__(self, context: Context) -> None:
        _warmed_up(context, self.keys)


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
