"""Microsoft's compound files: .doc, .xls, .ppt, .msg, Thumbs.db and embedded objects."""

import re
import struct
import zlib
from itertools import count

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives import decompression
from vidfilter.media.containers.archives.compound_index import CompoundFile, Stream
from vidfilter.media.containers.archives.metafile import as_bmp
from vidfilter.media.containers.archives.unpacking import (
    PASSWORD,
    ArchiveFile,
    ChunkReader,
    Chunks,
    Skipping,
    as_damage,
    drain,
    no_reader,
    write_member,
)
from vidfilter.media.containers.destination import Destination

_WORD, _EXCEL, _POWERPOINT = "WordDocument", "Workbook", "PowerPoint Document"
_NATIVE, _ATTACHMENT = "\1Ole10Native", "__substg1.0_37010102"
_ATTACHMENT_NAME = "__substg1.0_3707001F"
_PROPERTIES = ("\1", "\3", "\5", "__substg1.0_", "__properties")
_MAIL_CONTENT = (_ATTACHMENT, "__substg1.0_1013")  # and the body in HTML
# A storage with one of these streams is of a kind whose pictures are all found.
_KNOWN = {_WORD, _EXCEL, _POWERPOINT, _NATIVE, "Package", "package_stream", "Equation Native"}
_KNOWN |= {"__properties_version1.0", "Catalog", "PROJECT"}
_DRAWINGS = (_WORD, "Data", "0Table", "1Table", "Pictures")
# The header of a picture in an Office drawing: its subtype, its type and its length.
_PICTURE = re.compile(
    rb"([\x40\x50]\x3d\x1a|[\x60\x70]\x21\x1b|[\x20\x30]\x54\x1c|[\0\x10]\x6e\x1e|[\x80\x90]\x7a\x1f"
    rb"|(?:[\xa0\xb0]\x46|[\x20\x30]\x6e)[\x1d\x2a]|[\x40\x50]\x6e\x29)\xf0(...[\0-\x3f])",
    re.DOTALL,
)
_SUFFIXES = {0x1A: "emf", 0x1B: "wmf", 0x1C: "pict", 0x1E: "png", 0x1F: "bmp", 0x29: "tif"}
_PACKAGE = re.compile(rb"\x02\0([^\0]*)\0[^\0]*\0\0\0\x03\0(....)", re.DOTALL)
_BEFORE_THUMBNAIL = re.compile(rb"[\x0c\x18]\0\0\0.{8,36}?(?=\xff\xd8\xff|\x89PNG)", re.DOTALL)
_EXCEL_PASSWORD, _EXCEL_BACKGROUND, _POWERPOINT_OBJECT = 0x2F, 0xE9, 0x1011


def unpack(file: ArchiveFile, destination: Destination) -> None:
    compound, skipping = CompoundFile(file, destination.progress), Skipping(destination)
    is_unknown = False
    for path, streams in compound.storages():
        _check_password(compound, streams)
        if not path or "\1CompObj" in streams:
            is_unknown |= not _is_known(compound, path, streams)
        for name, stream in streams.items():
            skipping.count(stream.size)
            label = path + name.lstrip("\1\2\3\5")
            if name == _ATTACHMENT and _ATTACHMENT_NAME in streams:
                stored = compound.read(streams[_ATTACHMENT_NAME]).read(512)
                label = stored.decode("utf-16-le", "replace").rstrip("\0")
            try:
                with as_damage():
                    _write_stream(destination, name, label, compound.read(stream))
            except UnreadableError as error:
                destination.refuse(label, str(error))
    if compound.end < file.size:
        write_member(destination, f"data at byte {compound.end}", file.chunks(compound.end))
    if is_unknown:
        raise no_reader("this kind of Microsoft compound document")


def write_native(destination: Destination, name: str, data: ChunkReader) -> None:
    """An embedded object's own data, which for a packaged file begins with its names."""
    if package := data.match(_PACKAGE):
        drain(data.take(int.from_bytes(package[2], "little")))
        name = f"{name}/{package[1].decode('cp1252', 'replace')}"
        return write_member(destination, name, data.take(int.from_bytes(data.read(4), "little")))
    return write_member(destination, name, data.rest())


def _check_password(compound: CompoundFile, streams: dict[str, Stream]) -> None:
    def head(name: str) -> bytes:
        return compound.read(streams[name]).read(16) if name in streams else b""

    if (
        streams.keys() & {"EncryptedPackage", "EncryptedSummary"}
        or int.from_bytes(head(_WORD)[11:12]) & 1
        or head("Current User")[12:] == b"\xdf\xc4\xd1\xf3"
    ):
        raise UnreadableError(PASSWORD)


def _is_known(compound: CompoundFile, path: str, streams: dict[str, Stream]) -> bool:
    if _WORD in streams:  # before Word 97, pictures were kept in another way
        return compound.read(streams[_WORD]).read(2) == b"\xec\xa5"
    if "CONTENTS" in streams:
        return compound.read(streams["CONTENTS"]).read(4).startswith((b"%PDF", b"BM"))
    return bool(streams.keys() & _KNOWN) or path.startswith(("Macros/", "_VBA_PROJECT_CUR/"))


def _write_stream(destination: Destination, name: str, label: str, data: ChunkReader) -> None:
    if name in _DRAWINGS:
        _write_pictures(destination, label, data)
    elif name == _EXCEL:
        _write_pictures(destination, label, ChunkReader(_excel_records(destination, label, data)))
    elif name == _POWERPOINT:
        _write_objects(destination, label, data)
    elif name == _NATIVE:
        data.read(4)
        write_native(destination, label, data)
    elif name.startswith(_MAIL_CONTENT) or not name.startswith(_PROPERTIES):
        data.match(_BEFORE_THUMBNAIL)
        write_member(destination, label, data.rest())


def _write_pictures(destination: Destination, label: str, data: ChunkReader) -> None:
    for number in count(1):
        for _ in data.until(_PICTURE):
            destination.progress()
        if not (header := data.match(_PICTURE)):
            return
        size, suffix = int.from_bytes(header[2], "little"), _SUFFIXES.get(header[1][2], "jpg")
        record, name = ChunkReader(data.take(size)), f"{label}/picture {number}.{suffix}"
        record.read(32 if header[1][0] & 0x10 else 16)  # one or two hashes
        if suffix == "pict":
            destination.refuse(name, str(no_reader("PICT pictures")))
        elif suffix in ("emf", "wmf"):
            is_packed = record.read(34)[32:33] == b"\0"
            write_member(destination, name, _inflated(record) if is_packed else record.rest())
        else:
            record.read(1)
            write_member(destination, name, as_bmp(record) if suffix == "bmp" else record.rest())
        drain(record.rest())


def _excel_records(destination: Destination, label: str, data: ChunkReader) -> Chunks:
    """Their data alone, since a picture runs on through many."""
    while len(header := data.read(4)) == 4:
        kind, size = struct.unpack("<HH", header)
        if kind == _EXCEL_PASSWORD:
            raise UnreadableError(PASSWORD)
        if kind == _EXCEL_BACKGROUND:
            destination.refuse(f"{label}/background", str(no_reader("a worksheet's background")))
        destination.progress()
        yield data.read(size)


def _write_objects(destination: Destination, label: str, data: ChunkReader) -> None:
    numbers = count(1)
    while len(header := data.read(8)) == 8:
        destination.progress()
        subtype, kind, size = struct.unpack("<HHI", header)
        record = ChunkReader(data.take(size))
        if kind == _POWERPOINT_OBJECT:
            chunks = record.rest()
            if subtype >> 4:  # read up to its size, since PowerPoint may not end the stream
                size = int.from_bytes(record.read(4), "little")
                chunks = ChunkReader(_inflated(record)).take(size)
            write_member(destination, f"{label}/object {next(numbers)}", chunks)
        elif size:
            _write_pictures(destination, label, record)
        drain(record.rest())


def _inflated(record: ChunkReader) -> Chunks:
    return decompression.deflate(record, zlib.MAX_WBITS)
