"""7z. py7zr parses the index; its own unpacking has no bound on memory, and stops at any damage."""

import io
import lzma
import stat
import struct
import zlib
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from py7zr.archiveinfo import FilesInfo, HeaderStreamsInfo, StreamsInfo, read_uint64

from vidfilter.errors import UnreadableError
from vidfilter.media.carving.carver import carve
from vidfilter.media.containers import decompression
from vidfilter.media.containers.decompression import ChunkReader
from vidfilter.media.containers.item import PASSWORD, Allowance, Item, checked, no_reader
from vidfilter.media.source import Chunks, Source

MAX_INDEX_BYTES = 256 << 20
_START_HEADER = struct.Struct("<12xQQI")
_HEADER, _STREAMS, _FILES, _ENCODED_HEADER = b"\x01", b"\x04", b"\x05", b"\x17"
_LZMA, _LZMA2, _DELTA, _AES = "030101", "21", "03", "06f10701"
_METHODS: dict[str, Callable[[ChunkReader], Chunks]] = {
    "00": ChunkReader.rest,
    "040108": decompression.deflate,
    "040109": decompression.deflate64,
    "040202": decompression.bzip2,
    "04f71101": decompression.zstandard,
}
_FILTERS = {
    _DELTA: lzma.FILTER_DELTA,
    "03030103": lzma.FILTER_X86,
    "03030205": lzma.FILTER_POWERPC,
    "03030401": lzma.FILTER_IA64,
    "03030501": lzma.FILTER_ARM,
    "03030701": lzma.FILTER_ARMTHUMB,
    "03030805": lzma.FILTER_SPARC,
}
_UNREAD_METHODS = {"030401": "PPMd", "0303011b": "BCJ2", "0a": "ARM64", "04f71102": "Brotli"}


class _Span(NamedTuple):
    """A member's range in a block, which several share if the archive is solid."""

    block: ChunkReader
    stored_at: int | None  # where the block lies, if it is not compressed
    start: int
    size: int
    crc: int | None

    def chunks(self) -> Chunks:
        self.block.skip_to(self.start)
        yield from checked(self.block.take(self.size), self.size, self.crc)


def items(source: Source, allowance: Allowance) -> Iterator[Item]:
    index, end = _index(source)
    streams = StreamsInfo.retrieve(index) if _follows(index, _STREAMS) else None
    entries = _entries(index, allowance)
    if streams:
        allowance.less(0, sum(folder.get_unpack_size() for folder in streams.unpackinfo.folders))
    spans = _spans(source, streams) if streams else iter(())
    for entry in (entry for entry in entries if not entry["emptystream"]):
        span, name, place = next(spans), entry.get("filename") or "contents", None
        if span.stored_at is not None:
            place = source.part(start := span.stored_at + span.start, start + span.size)
        if not (stat.S_ISLNK((entry.get("attributes") or 0) >> 16 & 0xFFFF) and span.size <= 4096):
            yield Item(name, span.chunks(), place)
    if next(spans, None):
        raise UnreadableError("damaged: its list of members is incomplete")
    yield from carve(source, [(0, end)])


def _index(source: Source) -> tuple[io.BytesIO, int]:
    """The index, decompressed, and where the archive ends."""
    start_header = source.read_at(0, base := _START_HEADER.size)
    offset, size, crc = _START_HEADER.unpack(start_header)
    end = base + offset + size
    if zlib.crc32(start_header[12:]) != int.from_bytes(start_header[8:12], "little"):
        raise UnreadableError("damaged: its header's checksum is wrong")
    if end > source.size:
        raise UnreadableError("it ends early: it is damaged, or one part of a split archive")
    index = _in_memory(source.chunks(base + offset, end), size, crc)
    if _follows(index, _ENCODED_HEADER):
        streams = HeaderStreamsInfo.retrieve(index)
        folder, _, block = next(_blocks(source, streams))
        index = _in_memory(block, folder.get_unpack_size(), folder.crc)
    if size and not _follows(index, _HEADER):
        raise UnreadableError("damaged: its list of members is missing")
    return index, end


def _in_memory(chunks: Chunks, size: int, crc: int | None) -> io.BytesIO:
    if size > MAX_INDEX_BYTES:
        raise UnreadableError(f"its index is over the limit of {MAX_INDEX_BYTES >> 20} MB")
    index = io.BytesIO()
    index.writelines(checked(chunks, size, crc))
    index.seek(0)
    return index


def _follows(index: io.BytesIO, tag: bytes) -> bool:
    found = index.read(1)
    if found != tag:
        index.seek(-len(found), io.SEEK_CUR)
    return found == tag


def _entries(index: io.BytesIO, allowance: Allowance) -> list[dict[str, Any]]:
    if not _follows(index, _FILES):
        if index.read(1).strip(b"\0"):
            raise UnreadableError(no_reader("this kind of 7z index"))
        return []
    start = index.tell()
    allowance.less(read_uint64(index), 0)
    index.seek(start)
    return FilesInfo.retrieve(index).files


def _spans(source: Source, streams: Any) -> Iterator[_Span]:
    parts, first = streams.substreamsinfo, 0
    for number, (folder, offset, chunks) in enumerate(_blocks(source, streams)):
        is_stored = [coder["method"] for coder in folder.coders] == [b"\0"]
        block = ChunkReader(chunks), offset if is_stored else None
        if parts is None:
            yield _Span(*block, 0, folder.get_unpack_size(), folder.crc)
            continue
        count = parts.num_unpackstreams_folders[number]
        sizes = [folder.get_unpack_size()] if count == 1 else []
        sizes = sizes or parts.unpacksizes[first : first + count]
        for at, (start, size) in enumerate(
            zip(accumulate([0, *sizes]), sizes, strict=False), first
        ):
            crc = parts.digests[at] if parts.digestsdefined[at] else None
            yield _Span(*block, start, size, folder.crc if crc is None and count == 1 else crc)
        first += count


def _blocks(source: Source, streams: Any) -> Iterator[tuple[Any, int, Chunks]]:
    packed, number = streams.packinfo, 0
    for folder in streams.unpackinfo.folders:
        start = _START_HEADER.size + packed.packpos + packed.packpositions[number]
        yield (
            folder,
            start,
            _decoded(source.chunks(start, start + packed.packsizes[number]), folder),
        )
        number += len(folder.packed_indices)


def _decoded(chunks: Chunks, folder: Any) -> Chunks:
    methods = [coder["method"].hex() for coder in folder.coders]
    if _AES in methods:
        raise UnreadableError(PASSWORD)
    for method in methods:
        if method not in (_LZMA, _LZMA2, *_METHODS, *_FILTERS):
            raise UnreadableError(
                no_reader(f"the compression method {_UNREAD_METHODS.get(method, method)}")
            )
    if len(methods) > 4:
        raise UnreadableError(no_reader("a chain of over four compression methods"))
    following = {bond.outcoder: bond.incoder for bond in folder.bindpairs}
    at = folder.packed_indices[0]
    for _ in methods:
        properties, size = folder.coders[at]["properties"], folder.unpacksizes[at]
        chunks = _stage(ChunkReader(chunks), methods[at], properties, size)
        at = following.get(at)
    yield from chunks


def _stage(packed: ChunkReader, method: str, properties: bytes, size: int) -> Chunks:
    if method in _METHODS:
        return _METHODS[method](packed)
    if method == _LZMA:
        filters = [decompression.lzma_filter(properties, size)]
    elif method == _LZMA2:
        declared = (2 | properties[0] & 1) << (properties[0] // 2 + 11)
        dictionary = decompression.dictionary_size(declared, size)
        filters = [{"id": lzma.FILTER_LZMA2, "dict_size": dictionary}]
    else:
        distance = {"dist": properties[0] + 1} if method == _DELTA else {}
        last = {"id": lzma.FILTER_LZMA2, "dict_size": 1 << 16}
        filters = [{"id": _FILTERS[method], **distance}, last]
        packed = ChunkReader(_as_lzma2(packed))
    return decompression.raw_lzma(packed, filters, size)


def _as_lzma2(data: ChunkReader) -> Chunks:
    """The data in uncompressed LZMA2 chunks, since liblzma runs a filter only after LZMA."""
    while chunk := data.read_some(1 << 16):
        yield struct.pack(">BH", 1, len(chunk) - 1) + chunk
    yield b"\0"
