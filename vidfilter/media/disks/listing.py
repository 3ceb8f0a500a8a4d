"""All that a disk image holds: the files of its volumes, and then the space that none explains."""

from array import array
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain

import numpy as np

from vidfilter.errors import PassingError, UnreadableError
from vidfilter.media import metadata
from vidfilter.media.containers.item import Allowance, as_damage, unique_name
from vidfilter.media.disks.entry import Entry, Role
from vidfilter.media.disks.images import disk_in
from vidfilter.media.disks.tree import Blocks, Child, Data, Folder
from vidfilter.media.disks.volumes import Encrypted, Volume, root_of, volumes_of
from vidfilter.media.source import TRUNCATED, Runs, Source
from vidfilter.results import Metadata, Reach
from vidfilter.text import printable

MOST_HOLE_BYTES = 16 << 30  # in one sparse file
SPARE_FREE_BYTES = 256 << 30  # a thin disk's free space takes no room in its image
_MOST_FOLDER_DEPTH = 1000
_LEAST_GAP_BYTES, _PIECE_BYTES, _ZEROS = 256, 256 << 20, bytes(1 << 20)
_UNKNOWN = "its file system or table of partitions is unknown, damaged or encrypted"


class Listing:
    """Its order is always the same. It opens only the folders and files that are `wanted`."""

    def __init__(
        self,
        image: Source,
        format: str,
        reach: Reach = Reach.ARCHIVES,
        wanted: Callable[[str], bool] = lambda name: True,
    ) -> None:
        self._reach, self._wanted, self._format = reach, wanted, format
        self._allowance, self._failure = Allowance.for_disk(image.size), None
        try:
            self.disk = disk_in(image, format)
        except PassingError:
            raise
        except UnreadableError as error:
            self.disk, self._failure = image, str(error)
        # Or the files of a small disk could all name the same blocks.
        self._allowance = self._allowance._replace(
            size=min(self._allowance.size, MOST_HOLE_BYTES + 8 * self.disk.size)
        )
        self._explained, self._listed_bytes = array("q"), 0
        self._is_damaged = False

    def entries(self) -> Iterator[Entry]:
        """Raises UnreadableError or LimitReached if some may be missing."""
        disk = self.disk
        if self._failure:
            yield from self._ranges("", [(0, disk.size)], "unlisted")
            raise UnreadableError(self._failure)
        if self._format == "E01 disk image":
            yield Entry("", disk.locator, disk.size, role="check")
        roles: dict[Volume, Role | None] = {}
        for volume in volumes_of(disk):
            roles[volume] = yield from self._volume(volume)
        roles.setdefault(Volume("", 0, disk.size), "free")
        if self._reach == Reach.EVERYTHING:
            self._allowance = self._allowance.less(0, -SPARE_FREE_BYTES)
        for volume, role in sorted(roles.items(), key=lambda pair: not pair[0].name):
            gaps = self._gaps(volume, array("q"))
            self._explained.extend((volume.start, volume.start + volume.size))
            if role == "free" and self._reach < Reach.FREE_SPACE:
                size = sum(end - start for start, end in gaps)
                name = f"{volume.name}/free space".lstrip("/")
                yield from [Entry(name, None, size, role="unsearched")] * bool(size)
            elif role:
                yield from self._ranges(volume.name, gaps, role)

    def files(self) -> Iterator[Entry]:
        for volume in () if self._failure else volumes_of(self.disk):
            if self._wanted(volume.name):
                yield from self._volume(volume)

    def _volume(self, volume: Volume) -> Generator[Entry, None, Role | None]:
        """Returns what the rest of it is, unless nothing can be found there."""
        source = self.disk.part(volume.start, volume.start + volume.size)
        whole = Entry(volume.name or "volume", None, volume.size)
        try:
            if not (root := root_of(source)):
                if volume.is_bare:
                    return "unlisted"
                if source.size == volume.size and all(map(_is_blank, source.chunks())):
                    return None
                raise UnreadableError(_UNKNOWN if source.size else TRUNCATED)
        except PassingError:
            raise
        except UnreadableError as error:
            yield whole._replace(failure=str(error))
            return None if isinstance(error, Encrypted) else "unlisted"
        if max(root.size, volume.size) > source.size:
            yield whole._replace(failure=TRUNCATED)
        self._is_damaged = False
        yield from self._walk(source, volume, root)
        with _failures() as failures:
            yield from self._lost(volume, root.blocks) if root.blocks else ()
        yield from (whole._replace(failure=cause) for cause in failures if not self._is_damaged)
        self._is_damaged |= bool(failures)
        # Nothing is ever deleted from a disc.
        return "unlisted" if self._is_damaged or self._format == "ISO disk image" else "free"

    def _lost(self, volume: Volume, blocks: Blocks) -> Iterator[Entry]:
        """Blocks that are in use, and in no file: a damaged folder can look like an empty one."""
        free = array("q")
        for edges in blocks.free():
            self.disk.on_progress()
            free.extend((volume.start + edges).tolist())
        first, lost = volume.start + blocks.start, array("q")
        for start, end in self._gaps(volume, free):
            if (start := max(start + (first - start) % blocks.size, first)) < end:  # past slack
                lost.extend((start, end))
        self._explained += lost
        yield from self._ranges(volume.name, zip(lost[::2], lost[1::2], strict=True), "unlisted")

    def _walk(self, source: Source, volume: Volume, root: Folder) -> Iterator[Entry]:
        met: set[Hashable] = {root.key}
        stack = [(volume.name, self._in_folder(source, volume.name, root, {}))]
        while stack:
            self.disk.on_progress(min(self._listed_bytes / self.disk.size, 1.0))
            if not (found := next(stack[-1][1], None)):
                stack.pop()
                continue
            name, node, facts = found
            self._allowance = self._allowance.less(1, 0)
            if isinstance(node, Folder) and (node.key in met or stack[_MOST_FOLDER_DEPTH:]):
                node = "damaged: it is a folder that holds itself, or is listed twice"
            if isinstance(node, str):
                self._is_damaged = True
                yield Entry(name or "volume", None, 0, node)
            elif isinstance(node, Folder):
                met.update([node.key] * (node.key is not None))
                stack.append((name, self._in_folder(source, name, node, facts)))
            elif node.size:
                yield self._file(source, volume, name + printable(node.suffix), node, facts)

    def _in_folder(
        self, source: Source, path: str, folder: Folder, inherited: Metadata
    ) -> Iterator[tuple[str, Folder | Data | str, Metadata]]:
        """Each entry, or why it cannot be read, with what a Recycle Bin knows of it."""
        names: Counter[str] = Counter()
        with _failures() as failures:
            children: Iterable[Child] = folder.children()
            is_bin = self._reach == Reach.EVERYTHING and "$recycle.bin" in path.lower()
            siblings = dict(children := list(children)) if is_bin else {}
            for own, opened in children:
                self.disk.on_progress()
                name = f"{path}/" * bool(path) + unique_name(own, names)
                if not self._wanted(name):
                    continue
                facts = metadata.inside_recycled(inherited, own)
                if note := siblings.get(metadata.note_name(own)):
                    facts = _recycled(source, note)
                with _failures() as its_failures:
                    yield from ((name, node, facts) for node in opened())
                yield from ((name, cause, {}) for cause in its_failures)
        yield from ((path, cause, {}) for cause in failures)

    def _file(
        self, source: Source, volume: Volume, name: str, data: Data, facts: Metadata
    ) -> Entry:
        stored = [(start, start + length) for start, length in data.runs if start is not None]
        inside = [
            (start, min(end, source.size)) for start, end in stored if 0 <= start < source.size
        ]
        self._explained.extend(volume.start + edge for run in inside for edge in run)
        locator, failure = data.locator or Runs(source.locator, data.runs), data.failure
        if data.size - sum(end - start for start, end in inside) > MOST_HOLE_BYTES:
            failure = failure or f"its holes are over the limit of {MOST_HOLE_BYTES >> 30} GB"
        if data.size > self._allowance.size:
            failure = failure or "the disk's files are over the limit for an image of its size"
        if failure:
            return Entry(name, None, data.size, failure)
        if inside != stored or (isinstance(locator, Runs) and locator.size < data.size):
            failure = TRUNCATED
        self._allowance = self._allowance.less(0, data.size)
        self._listed_bytes += data.size
        if self._reach == Reach.EVERYTHING:
            facts = {**metadata.dates(data.dates), **facts}
        return Entry(name, locator, data.size, failure, metadata=facts)

    def _gaps(self, volume: Volume, others: "array[int]") -> Iterator[tuple[int, int]]:
        """What is neither explained nor among other ranges, of which there may be millions."""
        low, high = (min(one, self.disk.size) for one in (volume.start, volume.start + volume.size))
        runs = np.array(self._explained + others + array("q", (0, low, high, high))).reshape(-1, 2)
        runs = runs[np.argsort(runs[:, 0])].clip(low, high)
        starts, ends = np.maximum.accumulate(runs[:-1, 1]), runs[1:, 0]
        is_gap = ends - starts >= _LEAST_GAP_BYTES
        return zip(map(int, starts[is_gap]), map(int, ends[is_gap]), strict=True)

    def _ranges(self, volume: str, gaps: Iterable[tuple[int, int]], role: Role) -> Iterator[Entry]:
        """A long gap is cut where it is blank, so that workers share it and no find is cut."""
        folder = volume and f"{volume}/"
        for start, end in gaps:
            cuts = range(start - start % _PIECE_BYTES + _PIECE_BYTES, end, _PIECE_BYTES)
            for cut in chain(filter(self._is_blank_at, cuts), [end]):
                self._allowance = self._allowance.less(0, cut - start)
                self._listed_bytes += cut - start
                self.disk.on_progress(min(self._listed_bytes / self.disk.size, 1.0))
                yield Entry(folder, self.disk.part(start, cut).locator, cut - start, role=role)
                start = cut

    def _is_blank_at(self, at: int) -> bool:
        with suppress(UnreadableError):
            return _is_blank(self.disk.read_at(at - len(_ZEROS) // 2, len(_ZEROS)))
        return False


def _is_blank(data: bytes) -> bool:
    return _ZEROS.startswith(data)


@contextmanager
def _failures() -> Iterator[list[str]]:
    """Damage ends the block, and its cause is added to the list."""
    causes: list[str] = []
    try:
        with as_damage():
            yield causes
    except PassingError:
        raise
    except UnreadableError as error:
        causes.append(str(error))


def _recycled(volume: Source, note: Callable[[], Iterable[Folder | Data]]) -> Metadata:
    with _failures():
        for data in (one for one in note() if isinstance(one, Data)):
            with (data.locator or Runs(volume.locator, data.runs)).open() as source:
                return metadata.recycled(source)
    return {}
