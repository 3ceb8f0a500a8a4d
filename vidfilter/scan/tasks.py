"""The tasks that a scan gives its workers. The parent imports this, so it stays light."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vidfilter.errors import LibraryError, PassingError, UnreadableError, WorkerError
from vidfilter.extractors.onnx_runtime import spare_threads
from vidfilter.fs.extensions import kind_of_format
from vidfilter.fs.files import Stamp
from vidfilter.media.containers.item import Allowance, LimitReached
from vidfilter.media.source import Locator, OnDisk, Source, locator_of
from vidfilter.media.spool import NoRoom
from vidfilter.results import READER_VERSION, Analysis, ReadSettings, Unexamined
from vidfilter.scan.lanes import Lane, TooSlow
from vidfilter.workers.tasks import Context, TaskFailure

if TYPE_CHECKING:
    from vidfilter.scan.needs import Needs

_SELF_TEST_CLIP = Path(__file__).with_name("self_test.mp4")  # one frame of a coloured pattern
_JPEG_HEADER = b"\0\xff\xd8\xff\xc0\0\x0b\x08\0\1\0\1\1\1\x11\0\xff\xda\0\2\0\0"


@dataclass(frozen=True)
class Look:
    """Gives each file's stamp and what `look` says of it, or None if it has the stamp given."""

    files: Sequence[tuple[str, str | None]]
    wanted: Collection[str]
    listed: Mapping[str, Stamp]  # see OtherFiles

    def __call__(self, context: Context) -> list[tuple[str | None, str] | None]:
        carver_ready(context)
        from vidfilter.media.items import look

        def answer(path: str, known: str | None) -> tuple[str | None, str] | None:
            try:
                now = self.listed.get(path) or Stamp.of(path)
                if (stamp := f"{READER_VERSION}:{now}") == known and not now.is_unsure:
                    return None
                with locator_of(path, now).open(context.progress) as source:
                    return stamp, look(source, self.wanted)
            except UnreadableError:
                return None, "video"  # reading it gives it a record with the cause

        return [answer(*file) for file in self.files]


@dataclass(frozen=True)
class Hash:
    locator: Locator

    def __call__(self, context: Context) -> str | TaskFailure:
        digest = hashlib.sha256()
        try:
            with self.locator.open(context.progress) as source:
                for chunk in source.chunks():
                    digest.update(chunk)
        except UnreadableError as error:
            return TaskFailure(str(error))
        return digest.hexdigest()


@dataclass(frozen=True)
class Read:
    """Reads a source for the Needs that the pool shares, or for those of them in `keys`.

    It gives None if the source is not for its lane.
    """

    locator: Locator
    settings: ReadSettings
    keys: frozenset[str] | None = None
    threads: int = 1
    lane: Lane = field(default_factory=Lane)

    def __call__(self, context: Context) -> Analysis | TaskFailure | None:
        needs = _warmed_up(context, self.keys)
        from vidfilter.media.formats import PICTURE, format_of
        from vidfilter.scan.read import read_source

        context.progress()
        try:
            with self.locator.open(self.lane.timed(context.progress)) as source:
                if self.lane.only_pictures and format_of(source).reader != PICTURE:
                    return None
                spare_threads.set(self.threads if self.lane.only_pictures else 1)
                return read_source(source, needs, self.settings, threads=self.threads)
        except TooSlow:
            return None
        except PassingError as error:
            return TaskFailure(str(error))
        except UnreadableError as error:
            return Analysis(status="failed", message=str(error))


@dataclass(frozen=True)
class HashAndRead(Read):
    """For content that is all but sure to be new, which then visits a worker once."""

    def __call__(self, context: Context) -> Any:
        sha256 = Hash(self.locator)(context)
        return sha256 if isinstance(sha256, TaskFailure) else (sha256, super().__call__(context))


class Unpacked(NamedTuple):
    """`cause` says why some of a file's members may be missing."""

    cause: str | None = None
    is_limit: bool = False
    may_pass: bool = False
    unsent: Allowance = Allowance(0, 0)  # what was unpacked besides the members that were sent
    unexamined: Sequence[Unexamined] = ()


@dataclass(frozen=True)
class Unpack:
    """Streams the Members of some content."""

    locator: Locator
    sha256: str
    folder: Path
    allowance: Allowance
    archives: bool

    def __call__(self, context: Context) -> Unpacked:
        carver_ready(context)
        from vidfilter.media.formats import format_of
        from vidfilter.media.items import Unpacker

        unpacker, left, outcome = (
            Unpacker(self.allowance, lambda: self.folder),
            self.allowance,
            Unpacked(),
        )
        try:
            with self.locator.open(context.progress) as source:
                format = format_of(source)
                if not self.archives and kind_of_format(format.name) in ("archive", "document"):
                    return Unpacked(
                        f"this {format.name} was not opened, since the scan left out archives"
                    )
                for member in unpacker.members(source, format, self.sha256):
                    context.send(member)
                    left = left.less(1, member.size)
        except (LimitReached, UnreadableError) as error:
            outcome = Unpacked(
                str(error),
                isinstance(error, LimitReached),
                isinstance(error, NoRoom | PassingError),
            )
        unsent = Allowance(*(a - b for a, b in zip(left, unpacker.allowance, strict=True)))
        return outcome._replace(unsent=unsent, unexamined=unpacker.unexamined)


@dataclass(frozen=True)
class ReadItems:
    """On a cluster: unpacks some content and reads its items. It streams each one's hash with its
    Analysis, or its Contents, and gives the Contents of the whole."""

    locator: Locator
    size: int
    sha256: str
    settings: ReadSettings
    timeout_s: float
    archives: bool

    def __call__(self, context: Context) -> Any:
        context.loading()
        from vidfilter.scan.relay import read_items

        context.progress()
        return read_items(self, context)


@dataclass(frozen=True)
class ReadThumbnails:
    """As Read, from stored thumbnails. It gives the outputs, or none if one is damaged."""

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
    """Without `keys`, for unpacking alone."""

    keys: frozenset[str] | None = None

    def __call__(self, context: Context) -> None:
        carver_ready(context)
        if self.keys:
            _warmed_up(context, self.keys)


@cache
def carver_ready(context: Context) -> None:
    context.loading()
    from vidfilter.media.items import look

    look(Source.of(_JPEG_HEADER), ())  # which compiles both of its loops
    context.progress()


@cache
def _warmed_up(context: Context, keys: frozenset[str] | None) -> "Needs":
    """Import, load and compile once, so that none of it counts towards a file's timeout."""
    carver_ready(context)
    context.loading()
    needs: Needs = context.shared if keys is None else context.shared.only(keys)
    self_test(needs)
    return needs


def self_test(needs: "Needs") -> None:
    """Read a known clip, so that a broken install fails here and not as if each file were bad."""
    from vidfilter.scan.read import read_source

    # The fast reader finds too few key frames and hands over, so both readers run.
    with OnDisk(_SELF_TEST_CLIP).open() as source:
        analysis = read_source(source, needs, ReadSettings(fast=True))
    if analysis.status != "ok":
        raise WorkerError(f"its own test clip cannot be read: {analysis.message}")
