"""ZIP, and the documents that are ZIPs."""

from collections.abc import Callable
from contextlib import suppress

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives import decompression, zip_index
from vidfilter.media.containers.archives.unpacking import (
    PASSWORD,
    ArchiveFile,
    ChunkReader,
    Chunks,
    Skipping,
    checked,
    no_reader,
    write_member,
)
from vidfilter.media.containers.archives.zip_index import LOCAL, Directory, Entry
from vidfilter.media.containers.destination import Destination

_STORED, _LZMA = 0, 14
_METHODS: dict[int, Callable[[ChunkReader], Chunks]] = {
    _STORED: ChunkReader.rest,
    8: decompression.deflate,
    9: decompression.deflate64,
    12: decompression.bzip2,
    20: decompression.zstandard,
    93: decompression.zstandard,
    95: decompression.xz,
}
_UNREAD_METHODS = {1: "Shrink", 6: "Implode", 96: "WinZip JPEG", 97: "WavPack", 98: "PPMd"}
_DESCRIPTOR = b"PK\x07\x08"
_MAX_DESCRIPTOR = 24


def unpack(file: ArchiveFile, destination: Destination) -> None:
    directory = zip_index.find_directory(file) or _directory_after_members(file, destination)
    # The directory near the end of a truncated ZIP may be that of a ZIP stored in it.
    if directory is None or _is_inside_member(file, directory):
        _unpack_unlisted(file, destination)
        raise UnreadableError("damaged: its list of members is missing, so it may end early")
    places, is_office = _survey(file, directory, destination)
    done = 0
    for _, at in places:
        destination.progress()
        entry = zip_index.listed_entry(file, directory, at)
        assert entry
        try:
            start = _data_start(file, directory, entry, done)
        except UnreadableError as error:
            destination.refuse(entry.name, str(error))
            continue
        _write_gap(file, destination, done, entry.offset)
        done = start + entry.packed_size
        content = _content(ChunkReader(file.chunks(start, done)), entry)
        if is_office and entry.name.endswith((".xml", ".rels")):
            _write_unless_xml(destination, entry.name, ChunkReader(content))
        elif _is_content(entry):
            write_member(destination, entry.name, content)
        if done > directory.start:  # a wrong size must not cost the members after it
            done = start
    _write_gap(file, destination, done, directory.start)
    _write_gap(file, destination, directory.end - directory.comment_size, directory.end)
    _write_gap(file, destination, directory.end, file.size)
    # Some programs let the count wrap instead of using Zip64.
    if (len(places) - directory.members) % 0x10000:
        raise UnreadableError("damaged: its list of members is incomplete")


def _directory_after_members(file: ArchiveFile, destination: Destination) -> Directory | None:
    """So much may be appended to a ZIP that its directory is not near the end."""
    at = 0
    while (at := file.find(zip_index.END, at) + 1) < file.size:
        destination.progress()
        directory = zip_index.directory_ending_at(file, at - 1)
        if directory and not directory.shift:
            return directory
    return None


def _survey(
    file: ArchiveFile, directory: Directory, destination: Destination
) -> tuple[list[tuple[int, int]], bool]:
    """Where each member and its header in the directory start, in the file's order."""
    places: list[tuple[int, int]] = []
    size, is_office = 0, False
    destination.announce(directory.members, 0)
    for at, entry in zip_index.listed_entries(file, directory):
        places.append((entry.offset, at))
        size += entry.size
        is_office |= entry.name == "[Content_Types].xml"
        destination.announce(len(places), size)
        destination.progress()
    places.sort()
    return places, is_office


def _data_start(file: ArchiveFile, directory: Directory, entry: Entry, done: int) -> int:
    if entry.disk not in (directory.disk, 0xFFFF):
        raise no_reader("split ZIP archives")
    start = entry.offset + zip_index.local_entry(file, entry.offset).header_size
    if entry.offset < done:
        raise UnreadableError("damaged: it overlaps another member")
    return start


def _is_content(entry: Entry) -> bool:
    return not (entry.is_link or (entry.name.endswith(("/", "\\")) and not entry.size))


def _content(packed: ChunkReader, entry: Entry) -> Chunks:
    yield from checked(_decompressed(packed, entry), entry.size, entry.crc)


def _decompressed(packed: ChunkReader, entry: Entry) -> Chunks:
    if entry.is_encrypted:
        raise UnreadableError(PASSWORD)
    if entry.method == _LZMA:
        settings = decompression.lzma_filter(packed.read(9)[4:], entry.size)
        yield from decompression.raw_lzma(packed, [settings], entry.size)
    elif entry.method not in _METHODS:
        method = _UNREAD_METHODS.get(entry.method, entry.method)
        raise no_reader(f"the compression method {method}")
    elif packed.peek(1):
        yield from _METHODS[entry.method](packed)


def _write_unless_xml(destination: Destination, name: str, content: ChunkReader) -> None:
    with suppress(UnreadableError):  # the next read raises it again
        if content.peek(8).removeprefix(b"\xef\xbb\xbf").startswith(b"<"):
            return
    write_member(destination, name, content.rest())


def _write_gap(file: ArchiveFile, destination: Destination, start: int, end: int) -> None:
    """Bytes that the directory does not list may be another archive, or a video."""
    if end - start <= 2 * _MAX_DESCRIPTOR:
        return
    head = file.read_at(start, _MAX_DESCRIPTOR + len(LOCAL))
    if LOCAL in head:
        start += head.index(LOCAL)
    elif head.startswith(_DESCRIPTOR):
        start += 16
    write_member(destination, f"data at byte {start}", file.chunks(start, end))


def _is_inside_member(file: ArchiveFile, directory: Directory) -> bool:
    at = 0
    with suppress(UnreadableError):
        while at < directory.shift:
            end = _unlisted_end(file, zip_index.local_entry(file, at))
            if end >= directory.end:
                return True
            at = file.find(LOCAL, end)
    return False


def _unpack_unlisted(file: ArchiveFile, destination: Destination) -> None:
    """Go by the header before each member."""
    skipping = Skipping(destination)
    at = file.find(LOCAL, 0)
    while at < file.size:
        entry = zip_index.local_entry(file, at)
        end = _unlisted_end(file, entry)
        skipping.count(entry.header_size)
        packed = ChunkReader(file.chunks(at + entry.header_size, end))
        content = (_decompressed if entry.has_sizes_after else _content)(packed, entry)
        if _is_content(entry):
            write_member(destination, entry.name, content)
        at = file.find(LOCAL, end)


def _unlisted_end(file: ArchiveFile, entry: Entry) -> int:
    """Where a member's data ends. Past the file's end if the size that follows it is missing."""
    at = start = entry.offset + entry.header_size
    if entry.packed_size or not entry.has_sizes_after:
        return start + entry.packed_size
    while (at := file.find(_DESCRIPTOR, at)) < file.size:
        if int.from_bytes(file.read_at(at + 8, 4), "little") == (at - start) % (1 << 32):
            return at
        at += 1
    return file.size + 1
