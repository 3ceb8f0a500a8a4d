"""ZIP, and the documents that are ZIPs.

zipfile reads the index. Its own unpacking lacks Deflate64, and has no bound on memory for bzip2.
"""

import stat
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress

from vidfilter.errors import UnreadableError
from vidfilter.media.carving import extents
from vidfilter.media.carving.carver import carve, gaps
from vidfilter.media.containers import decompression, zip_headers
from vidfilter.media.containers.decompression import ChunkReader
from vidfilter.media.containers.item import (
    PASSWORD,
    Allowance,
    Item,
    as_damage,
    checked,
    no_reader,
    refused,
)
from vidfilter.media.containers.zip_headers import Entry
from vidfilter.media.source import Chunks, Source

_METHODS: dict[int, Callable[[ChunkReader], Chunks]] = {
    zipfile.ZIP_STORED: ChunkReader.rest,
    zipfile.ZIP_DEFLATED: decompression.deflate,
    9: decompression.deflate64,
    zipfile.ZIP_BZIP2: decompression.bzip2,
    20: decompression.zstandard,
    93: decompression.zstandard,
    95: decompression.xz,
}
_UNREAD_METHODS = {1: "Shrink", 6: "Implode", 96: "WinZip JPEG", 97: "WavPack", 98: "PPMd"}
_XML = (".xml", ".rels", ".rdf", ".vml", "mimetype")
_ENCRYPTED, _UTF_8 = 1, 0x800
_UNLISTED = "damaged: its list of members is missing or incomplete, so it may end early"
_Ranges = list[tuple[int, int]]


def items(source: Source, allowance: Allowance) -> Iterator[Item]:
    # The index nearest to the end may be that of a ZIP that is stored in this one, or follows it.
    listed = _index(source)
    if listed is None and isinstance(end := extents.zip(source, 0), int):
        listed = _index(source.part(0, end))
    explained: _Ranges = []
    if listed is None:
        yield from _salvaged(source, [(0, source.size)], explained)
        yield from carve(source, explained)
        raise UnreadableError(_UNLISTED)
    allowance.less(len(listed), sum(info.file_size for info in listed))
    is_document = any(info.filename in ("[Content_Types].xml", "mimetype") for info in listed)
    done = 0
    for info in listed:
        name = info.filename if info.flag_bits & _UTF_8 else _name(info.filename)
        start = zip_headers.data_start(source, info.header_offset)
        if info.volume not in (0, 0xFFFF):
            yield refused(name, no_reader("split ZIP archives"))
        elif start is None:
            yield refused(name, "damaged: its header is missing")
        elif info.header_offset < done:
            yield refused(name, "damaged: it overlaps another member")
        else:
            end = start + info.compress_size
            done = end if end <= source.size else start  # a wrong size must not cost later members
            explained.append((info.header_offset, done))
            fields = info.flag_bits, info.compress_type, info.CRC, info.file_size
            item = _item(source, name, Entry(b"", *fields, start, end, end))
            if not (stat.S_ISLNK(info.external_attr >> 16) and info.file_size <= 4096):
                is_own = is_document and name.endswith(_XML)
                yield item._replace(role="structure") if is_own else item
    # A member that was replaced, or that the index has lost.
    unlisted = gaps(explained, source.find(rb"PK\x01\x02", done))
    yield from _salvaged(source, list(unlisted), explained)
    yield from carve(source, explained)


def _index(source: Source) -> list[zipfile.ZipInfo] | None:
    """In the file's order, if it is that of the ZIP with which the source begins."""
    with suppress(UnreadableError), as_damage(), zipfile.ZipFile(source.file()) as archive:
        listed = sorted(archive.infolist(), key=lambda info: info.header_offset)
        if 0 <= listed[0].header_offset <= 4 if listed else source.read_at(2, 1) == b"\5":
            return listed
    return None


def _salvaged(source: Source, ranges: _Ranges, explained: _Ranges) -> Iterator[Item]:
    for at, end in ranges:
        data = source.part(0, end)
        while (at := data.find(zip_headers.LOCAL, at)) < end:
            start, at = at, at + 1
            for entry in zip_headers.local_entries(data, start):
                yield _item(source, _name(entry.name.decode("cp437")), entry)
                explained.append((start, at := entry.end))


def _name(as_cp437: str) -> str:
    """Many programs write UTF-8 without setting its flag."""
    with suppress(UnicodeError):
        return as_cp437.encode("cp437").decode()
    return as_cp437


def _item(source: Source, name: str, entry: Entry) -> Item:
    def content() -> Chunks:
        packed, size = ChunkReader(source.chunks(entry.start, entry.data_end)), entry.size
        if entry.method == zipfile.ZIP_LZMA:
            size = sys.maxsize if size is None else size
            settings = decompression.lzma_filter(packed.read(9)[4:], size)
            yield from decompression.raw_lzma(packed, [settings], size)
        elif packed.peek(1):
            yield from _METHODS[entry.method](packed)

    if entry.flags & _ENCRYPTED:
        return refused(name, PASSWORD)
    if entry.method not in (*_METHODS, zipfile.ZIP_LZMA):
        method = _UNREAD_METHODS.get(entry.method, entry.method)
        return refused(name, no_reader(f"the compression method {method}"))
    is_stored = entry.method == zipfile.ZIP_STORED
    chunks = content() if entry.size is None else checked(content(), entry.size, entry.crc)
    return Item(name, chunks, source.part(entry.start, entry.data_end) if is_stored else None)
