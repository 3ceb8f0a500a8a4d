"""The tasks that a scan gives its workers. The parent imports this, so it stays light."""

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
from vidfilter.fs.hashes import Hasher, Hashes
from vidfilter.media.containers.item import Allowance, LimitReached
from vidfilter.media.disks.entry import Entry
from vidfilter.media.source import Locator, OnDisk, Source, locator_of
from vidfilter.media.spool import NoRoom
from vidfilter.results import READER_VERSION, Analysis, Metadata, Reach, ReadSettings, Unexamined
from vidfilter.scan.lanes import Lane, TooSlow
from vidfilter.workers.tasks import Context, TaskFailure

if TYPE_CHECKING:
    from vidfilter.scan.needs import Needs

_SELF_TEST_CLIP = Path(__file__).with_name("self_test.mp4")  # one frame of a coloured pattern
_BATCH_ENTRIES, _BATCH_BYTES = 200, 64 << 20
_OPENED_AS_ARCHIVES = ("archive", "document", "disk image")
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

    def __call__(self, context: Context) -> Hashes | TaskFailure:
        digest, done = Hasher(), 0
        try:
            with self.locator.open(context.progress) as source:
                for chunk in source.chunks():
                    digest.update(chunk)
                    context.progress((done := done + len(chunk)) / source.size)
        except UnreadableError as error:
            return TaskFailure(str(error))
        return digest.hashes()


@dataclass(frozen=True)
class Describe:
    """Gives a file's metadata."""

    locator: Locator

    def __call__(self, context: Context) -> Metadata:
        carver_ready(context)
        from vidfilter.media import metadata
        from vidfilter.media.formats import PICTURE, format_of

        with self.locator.open(context.progress) as source:
            format, old = format_of(source), source.path and metadata.recycled_at(source.path)
            own = metadata.of_picture(source, format.name) if format.reader == PICTURE else {}
        return {**(old or {}), **own}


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
        hashes = Hash(self.locator)(context)
        return hashes if isinstance(hashes, TaskFailure) else (hashes, super().__call__(context))


class Unpacked(NamedTuple):
    """`cause` says why some of a file's members may be missing."""

    cause: str | None = None
    is_limit: bool = False
    may_pass: bool = False
    unsent: tuple[int, int] = (0, 0)  # the items and bytes unpacked besides those that were sent
    unexamined: Sequence[Unexamined] = ()
    note: str | None = None

    @classmethod
    def ended_by(cls, error: BaseException) -> "Unpacked":
        is_limit = isinstance(error, LimitReached)
        return cls(str(error), is_limit, isinstance(error, NoRoom | PassingError))


@dataclass(frozen=True)
class ListDisk:
    """Streams the entries of a disk image, in batches that are the same each time."""

    locator: Locator
    reach: Reach

    def __call__(self, context: Context) -> Unpacked:
        context.loading()
        from vidfilter.media.disks.listing import Listing
        from vidfilter.media.formats import format_of

        context.progress()
        batch, size, outcome = list[Entry](), 0, Unpacked()
        try:
            with self.locator.open(context.progress) as image:
                for entry in Listing(image, format_of(image).name, self.reach).entries():
                    is_full = len(batch) == _BATCH_ENTRIES or size > _BATCH_BYTES
                    if batch and (is_full or entry.role != batch[0].role):
                        context.send(batch)
                        batch, size = [], 0
                    batch.append(entry)
                    size += entry.size
        except (LimitReached, UnreadableError) as error:
            outcome = Unpacked.ended_by(error)
        if batch:
            context.send(batch)
        return outcome


@dataclass(frozen=True)
class Unpack:
    """Streams the Members of some content or, if it is a disk image, of some of its `entries`."""

    locator: Locator
    sha256: str
    folder: Path
    allowance: Allowance
    reach: Reach
    entries: Sequence[Entry] = ()

    def __call__(self, context: Context) -> Unpacked:
        carver_ready(context)
        from vidfilter.media.disks.members import members_of
        from vidfilter.media.formats import format_of
        from vidfilter.media.items import Unpacker

        unpacker = Unpacker(self.allowance, lambda: self.folder, self.reach == Reach.EVERYTHING)
        left, outcome = self.allowance, Unpacked()
        try:
            with self.locator.open(context.progress) as source:
                format = format_of(source)
                if not self.reach and kind_of_format(format.name) in _OPENED_AS_ARCHIVES:
                    return Unpacked(
                        f"this {format.name} was not opened, since the scan left out archives"
                    )
                if not self.entries:
                    members = unpacker.members(source, format, self.sha256)
                elif self.entries[0].role == "check":
                    return Unpacked(note=_checked(source, self.entries[0]))
                else:
                    members = members_of(self.entries, unpacker, source)
                for member in members:
                    context.send(member)
                    left = left._replace(items=left.items - 1, size=left.size - member.size)
        except (LimitReached, UnreadableError) as error:
            outcome = Unpacked.ended_by(error)
        unsent = left.items - unpacker.allowance.items, left.size - unpacker.allowance.size
        return outcome._replace(unsent=unsent, unexamined=unpacker.unexamined)


def _checked(image: Source, entry: Entry) -> str:
    from vidfilter.media.disks.ewf import check

    assert entry.locator
    with entry.locator.open(image.on_progress) as disk:
        return check(image, disk)


@dataclass(frozen=True)
class ReadItems:
    """On a cluster: unpacks some content and reads its items. It streams each one's hash with its
    Analysis, or its Contents, and gives the Contents of the whole."""

    locator: Locator
    size: int
    sha256: str
    settings: ReadSettings
    timeout_s: float
    reach: Reach
    entries: Sequence[Entry] = ()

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
