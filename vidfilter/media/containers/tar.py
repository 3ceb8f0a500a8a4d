"""TAR, plain or compressed, and single compressed files."""

import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from vidfilter.errors import UnreadableError
from vidfilter.media.carving.carver import carve
from vidfilter.media.carving.extents import is_tar_header
from vidfilter.media.containers import decompression
from vidfilter.media.containers.decompression import ChunkReader
from vidfilter.media.containers.item import Allowance, Item
from vidfilter.media.source import CHUNK, TRUNCATED, Chunks, Source

MAX_HEADER_BYTES = 4 << 20
_HEADER_TYPES = b"xgXLK"  # of pax, Solaris, and GNU's long names
_TRAILER_BYTES = 64


def items(source: Source, allowance: Allowance) -> Iterator[Item]:
    return _members(source.file(), allowance, source)


def _compressed(
    method: Callable[[ChunkReader], Chunks], source: Source, allowance: Allowance
) -> Iterator[Item]:
    # The last bytes go in one by one: a call that meets a wrong checksum loses its output.
    trailer = max(source.size - _TRAILER_BYTES, 0)
    last = (source.read_at(at, 1) for at in range(trailer, source.size))
    packed = ChunkReader(chain(source.chunks(0, trailer), last))
    content = ChunkReader(allowance.holding(decompression.joined(method, packed), source))
    if is_tar_header(content.peek(tarfile.BLOCKSIZE)):
        yield from _members(_Forwards(content), allowance, None)
    else:
        head = source.read_at(0, 1024)
        has_name = method is decompression.gzip and head[3] & 0b1100 == 0b1000
        name = head[10:].partition(b"\0")[0].decode(errors="replace") if has_name else ""
        yield Item(name or "contents", content.rest())
    yield from carve(source, [(0, packed.position)])


gzip, bzip2 = partial(_compressed, decompression.gzip), partial(_compressed, decompression.bzip2)
xz, zstandard = (
    partial(_compressed, decompression.xz),
    partial(_compressed, decompression.zstandard),
)


def _members(file: Any, allowance: Allowance, stored: Source | None) -> Iterator[Item]:
    """tarfile takes truncation or a damaged header for the end, so the end is checked here."""
    archive: Any = tarfile.TarFile(fileobj=file, tarinfo=Entry, encoding="utf-8")
    while entry := archive.next():
        archive.members.clear()
        if entry.size < 0 or archive.offset < entry.offset_data:
            raise UnreadableError("damaged: a member's size is negative")
        if stored:
            stored.on_progress()
        # Unknown types are files, as the standard says.
        if entry.isreg() or entry.type not in tarfile.SUPPORTED_TYPES:
            allowance.less(1, entry.size)
            start, name = entry.offset_data, entry.name.removeprefix("./")
            if stored and entry.sparse is None:
                end = start + entry.size
                yield Item(name, stored.chunks(start, end), stored.part(start, end))
            else:
                yield Item(name, iter(partial(archive.extractfile(entry).read1, CHUNK), b""))
    file.seek(archive.offset)
    block = file.read(tarfile.BLOCKSIZE)
    if len(block) < tarfile.BLOCKSIZE:
        raise UnreadableError(TRUNCATED)
    if stored:
        yield from carve(stored, [(0, archive.offset)])
    else:
        yield Item("data after the end", iter(partial(file.read, CHUNK), b""), role="structure")
    if any(block):
        raise UnreadableError("damaged: a member's header cannot be read")


class Entry(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It would read a header of any size into memory."""
        if self.type in _HEADER_TYPES and not 0 <= self.size <= MAX_HEADER_BYTES:
            raise UnreadableError(f"a header is over the limit of {MAX_HEADER_BYTES >> 20} MB")
        return super()._proc_member(archive)  # type: ignore[misc]


class _Forwards:
    """A file for tarfile, which can go back no further than its last read."""

    def __init__(self, content: ChunkReader) -> None:
        self._content, self._last = content, b""

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._content.position

    def seek(self, position: int) -> None:
        if (back := self._content.position - position) > 0:
            self._content.unread(self._last[-back:])
        self._content.skip_to(position)

    def read(self, size: int) -> bytes:
        self._last = self._content.read(size)
        return self._last
