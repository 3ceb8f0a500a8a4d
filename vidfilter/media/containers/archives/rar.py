"""RAR. libarchive only decompresses, since it can let a wrong checksum pass."""

import gc
import importlib.util
from contextlib import suppress
from typing import Any

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives.formats import archive_start
from vidfilter.media.containers.archives.rar_index import Entry, entries
from vidfilter.media.containers.archives.unpacking import (
    CHUNK,
    ArchiveFile,
    Chunks,
    checked,
    no_reader,
    write_member,
)
from vidfilter.media.containers.destination import Destination


def unpack(file: ArchiveFile, destination: Destination) -> None:
    start, decompressor = archive_start(file), _Decompressor(file, destination)
    _announce(file, start, destination)
    try:
        for number, entry in enumerate(entries(file, start)):
            if not isinstance(entry, Entry):
                if entry < file.size:
                    write_member(destination, f"data at byte {entry}", file.chunks(entry))
            elif entry.failure:
                destination.refuse(entry.name, entry.failure)
            elif entry.is_content:
                destination.progress(entry.start / file.size)
                is_stored = entry.is_stored or not entry.size
                stored = file.chunks(entry.start, entry.start + entry.size)
                chunks = stored if is_stored else decompressor.chunks(number)
                write_member(destination, entry.name, checked(chunks, entry.size, entry.crc))
    finally:
        decompressor.close()


def _announce(file: ArchiveFile, start: int, destination: Destination) -> None:
    size = 0
    with suppress(UnreadableError):  # raised again after the members that precede it
        for number, entry in enumerate(entries(file, start)):
            size += entry.size if isinstance(entry, Entry) else 0
            destination.announce(number, size)
            destination.progress()


class _Decompressor:
    """Goes through the members once, in order, so that a solid archive is unpacked once."""

    def __init__(self, file: ArchiveFile, destination: Destination) -> None:
        self._file, self._destination = file, destination
        self._archive: Any = None
        self._passed = 0

    def chunks(self, number: int) -> Chunks:
        if not importlib.util.find_spec("archi"):
            raise no_reader("compressed RAR members on this platform")
        archi = importlib.import_module("archi")
        try:
            if self._archive is None:
                self._archive = archi.Archive(self._file.stream.name, CHUNK)
            while self._passed <= number:
                self._passed += 1
                entry = next(self._archive)
                self._destination.progress()
            while chunk := entry.read(CHUNK):
                yield chunk
        except archi.Error as error:
            detail = error.errstr.decode(errors="replace")
            raise UnreadableError(f"it cannot be decompressed: {detail}") from None

    def close(self) -> None:
        """Only the collector closes libarchive's file, and Windows cannot delete an open one."""
        if self._archive is not None:
            self._archive = None
            gc.collect()
