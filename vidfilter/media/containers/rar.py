"""RAR. rarfile reads the index. libarchive only decompresses: it passes wrong checksums."""

import gc
import importlib.util
from collections.abc import Iterator
from typing import Any

import rarfile

from vidfilter.errors import UnreadableError
from vidfilter.media.carving.carver import carve
from vidfilter.media.containers.item import (
    PASSWORD,
    WRONG_CHECKSUM,
    Allowance,
    Item,
    checked,
    no_reader,
    refused,
)
from vidfilter.media.source import CHUNK, TRUNCATED, Chunks, Source

# It would run another program to decompress a comment.
rarfile.rar3_decompress = lambda *arguments: b""


def items(source: Source, allowance: Allowance) -> Iterator[Item]:
    blocks: list[Any] = []

    def add(block: Any) -> None:
        blocks.append(block)
        source.on_progress()
        allowance.less(len(blocks) - 2, 0)

    archive = rarfile.RarFile(source.file(), info_callback=add, part_only=True)
    members = [block for block in blocks if block.type == rarfile.RAR_BLOCK_FILE]
    if archive.needs_password() and not members:
        raise UnreadableError(PASSWORD)
    allowance.less(0, sum(member.file_size for member in members))
    decompressor = _Decompressor(source)
    try:
        for number, member in enumerate(members):
            if member.needs_password():
                yield refused(member.filename, PASSWORD)
            elif member.flags & (rarfile.RAR_FILE_SPLIT_BEFORE | rarfile.RAR_FILE_SPLIT_AFTER):
                yield refused(
                    member.filename,
                    "it is in part of a split archive, and the parts are not joined",
                )
            elif member.is_file() and member.file_size:
                start, end = member.data_offset, member.data_offset + member.file_size
                if member.compress_type == rarfile.RAR_M0:
                    chunks = _checked(source.chunks(start, end), member)
                    yield Item(member.filename, chunks, source.part(start, end))
                else:
                    yield Item(member.filename, _checked(decompressor.chunks(number), member))
    finally:
        decompressor.close()
    ranges = [(block.header_offset, block.data_offset + block.add_size) for block in members]
    yield from carve(source, [(0, 1), *ranges])
    if archive.strerror():
        raise UnreadableError(f"damaged: {archive.strerror()}")
    # Before version 5, the block that marks the end is optional.
    is_whole = source.read_at(6, 1) == b"\0" and ranges and ranges[-1][1] == source.size
    if not (is_whole or (blocks and blocks[-1].type == rarfile.RAR_BLOCK_ENDARC)):
        raise UnreadableError(TRUNCATED)


def _checked(chunks: Chunks, member: Any) -> Chunks:
    digest = member.blake2sp_hash and rarfile.Blake2SP()
    for chunk in checked(chunks, member.file_size, member.CRC):
        if digest:
            digest.update(chunk)
        yield chunk
    if digest and digest.digest() != member.blake2sp_hash:
        raise UnreadableError(WRONG_CHECKSUM)


class _Decompressor:
    """Goes through the members once, in order, so that a solid archive is unpacked once."""

    def __init__(self, source: Source) -> None:
        self._source, self._passed = source, 0
        self._archive: Any = None

    def chunks(self, number: int) -> Chunks:
        if not importlib.util.find_spec("archi"):
            raise UnreadableError(no_reader("compressed RAR members on this platform"))
        archi, path = importlib.import_module("archi"), self._source.path
        try:
            if self._archive is None:  # it reads a file object into memory
                self._archive = archi.Archive(str(path) if path else self._source.file(), CHUNK)
            while self._passed <= number:
                self._passed += 1
                entry = next(self._archive)
                self._source.on_progress()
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
