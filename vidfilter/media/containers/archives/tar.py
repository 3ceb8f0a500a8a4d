"""TAR, plain or compressed, and single compressed files."""

import tarfile
from collections.abc import Callable
from typing import Any

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives import decompression
from vidfilter.media.containers.archives.formats import TAR_BLOCK, compression, is_tar_header
from vidfilter.media.containers.archives.unpacking import (
    CHUNK,
    TRUNCATED,
    ArchiveFile,
    ChunkReader,
    Chunks,
    Skipping,
    write_member,
)
from vidfilter.media.containers.destination import Destination

MAX_HEADER_BYTES = 4 << 20
_DECOMPRESSORS: dict[str, Callable[[ChunkReader], Chunks]] = {
    "gzip": decompression.gzip,
    "bzip2": decompression.bzip2,
    "xz": decompression.xz,
    "LZMA": decompression.xz,
    "Zstandard": decompression.zstandard,
}


def unpack(file: ArchiveFile, destination: Destination) -> None:
    packed, skipping = ChunkReader(file.chunks()), Skipping(destination)
    head = packed.peek(TAR_BLOCK)
    method = None if is_tar_header(head) else compression(head)
    if method is None:
        return _unpack_tar(packed, destination, skipping)
    content = ChunkReader(_streams(packed, method, skipping))
    if is_tar_header(content.peek(TAR_BLOCK)):
        _unpack_tar(content, destination, skipping)
    else:
        write_member(destination, _stored_name(head) or "contents", content.rest())
        if content.failure or content.peek(1):
            return None
    if packed.peek(1):
        write_member(destination, f"data at byte {packed.position}", packed.rest())


def _streams(packed: ChunkReader, method: str, skipping: Skipping) -> Chunks:
    """Parallel compressors write many streams, one after another."""
    while True:
        yield from _DECOMPRESSORS[method](packed)
        end = packed.position
        _skip_zeros(packed, skipping)
        following = packed.peek(16)
        if compression(following) != method:
            if following:  # an MP4 starts with three zeros
                packed.unread(bytes(min(3, packed.position - end)))
            return


def _stored_name(head: bytes) -> str:
    has_name_first = head.startswith(b"\x1f\x8b") and head[3] & 0b1100 == 0b1000
    return head[10:].partition(b"\0")[0].decode(errors="replace") if has_name_first else ""


def _unpack_tar(content: ChunkReader, destination: Destination, skipping: Skipping) -> None:
    """tarfile takes truncation or a damaged header for the end, so the end is checked here."""
    is_damaged = False
    while is_tar_header(content.peek(TAR_BLOCK)):
        last_block = _unpack_members(content, destination, skipping)
        if len(last_block) < TAR_BLOCK:
            raise UnreadableError(TRUNCATED)
        if any(last_block):
            is_damaged = True
            while (block := content.peek(TAR_BLOCK)) and not is_tar_header(block):
                skipping.count(len(content.read(TAR_BLOCK)))
        while (block := content.peek(16 * TAR_BLOCK)) and not block.strip(b"\0"):
            skipping.count(len(content.read(len(block))))
        content.read((len(block) - len(block.lstrip(b"\0"))) // TAR_BLOCK * TAR_BLOCK)
    if content.peek(1):
        write_member(destination, "data after the end", content.rest())
    if is_damaged:
        raise UnreadableError("damaged: a member's header cannot be read")


def _unpack_members(content: ChunkReader, destination: Destination, skipping: Skipping) -> bytes:
    """Returns the block at which tarfile stopped."""
    source: Any = _TarSource(content, skipping)
    archive: Any = tarfile.TarFile(fileobj=source, encoding="utf-8")
    while entry := archive.next():
        archive.members.clear()
        archive.pax_headers.clear()
        if entry.size < 0 or archive.offset < content.position:
            raise UnreadableError("damaged: a member's size is negative")
        # Unknown types are files, as the standard says.
        if entry.isreg() or entry.type not in tarfile.SUPPORTED_TYPES:
            destination.announce(1, entry.size)
            is_sparse = entry.sparse is not None
            chunks = _sparse(content, entry) if is_sparse else content.take(entry.size)
            write_member(destination, entry.name.removeprefix("./"), chunks)
        source.header_size = 0
    return source.last_block


def _sparse(content: ChunkReader, entry: Any) -> Chunks:
    done = 0
    for start, size in [*entry.sparse, (entry.size, 0)]:
        for at in range(done, start, CHUNK):
            yield bytes(min(CHUNK, start - at))
        yield from content.take(size)
        done = max(done, start + size)


def _skip_zeros(reader: ChunkReader, skipping: Skipping) -> None:
    while reader.peek(1) == b"\0":
        chunk = reader.read_some(4096)
        reader.unread(chunk.lstrip(b"\0"))
        skipping.count(len(chunk))


class _TarSource:
    """What tarfile reads headers from. It would read one of any size into memory."""

    def __init__(self, content: ChunkReader, skipping: Skipping) -> None:
        self._content, self._skipping = content, skipping
        self.header_size, self.last_block = 0, b""

    def tell(self) -> int:
        return self._content.position

    def seek(self, position: int) -> None:
        self._skipping.skip(self._content.take(position - self._content.position))

    def read(self, size: int) -> bytes:
        self.header_size += abs(size)
        if self.header_size > MAX_HEADER_BYTES:
            raise UnreadableError(f"a header is over the limit of {MAX_HEADER_BYTES >> 20} MB")
        self._skipping.count(abs(size))
        self.last_block = self._content.read(max(size, 0))
        return self.last_block
