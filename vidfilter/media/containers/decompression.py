"""Decompression in bounded memory. Each function reads one stream and leaves what follows it."""

import bz2
import lzma
import struct
import sys
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.item import as_damage
from vidfilter.media.source import CHUNK, TRUNCATED, Chunks

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_DICTIONARY_BYTES = 512 << 20
_TOO_LARGE = f"it needs over the limit of {MAX_DICTIONARY_BYTES >> 20} MB to decompress"


class ChunkReader:
    """Chunks as a file that is read forwards. Once they have failed, every read fails."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._chunk, self._used = b"", 0
        self._failure: str | None = None
        self.position = 0

    def read_some(self, limit: int = CHUNK) -> bytes:
        """No bytes only at the end."""
        while self._used == len(self._chunk):
            if self._failure:
                raise UnreadableError(self._failure)
            try:
                with as_damage():
                    chunk = next(self._chunks, None)
            except UnreadableError as error:
                self._failure = str(error)
                raise
            if chunk is None:
                return b""
            self._chunk, self._used = chunk, 0
        data = self._chunk[self._used : self._used + limit]
        self._used += len(data)
        self.position += len(data)
        return data

    def read(self, size: int) -> bytes:
        """Fewer bytes at the end, or before a failure."""
        data = self.read_some(size)
        with suppress(UnreadableError):  # the next read raises it again
            while len(data) < size and (more := self.read_some(size - len(data))):
                data += more
        return data

    def unread(self, data: bytes) -> None:
        """Put back what was read last."""
        if len(data) <= self._used:
            self._used -= len(data)
        else:
            self._chunk, self._used = data + self._chunk[self._used :], 0
        self.position -= len(data)

    def peek(self, size: int) -> bytes:
        self.unread(data := self.read(size))
        return data

    def take(self, size: int) -> Chunks:
        while size > 0:
            if not (data := self.read_some(min(size, CHUNK))):
                raise UnreadableError(TRUNCATED)
            size -= len(data)
            yield data

    def skip_to(self, position: int) -> None:
        for _ in self.take(position - self.position):
            pass

    def rest(self) -> Chunks:
        return iter(self.read_some, b"")


def joined(method: Callable[[ChunkReader], Chunks], packed: ChunkReader) -> Chunks:
    """Parallel compressors write many streams, one after another."""
    starts = (b"\x28\xb5", b"\x50\x2a") if method is zstandard else (packed.peek(2),)
    yield from method(packed)
    while packed.peek(2) in starts:
        yield from method(packed)


def deflate(packed: ChunkReader, wbits: int = -zlib.MAX_WBITS) -> Chunks:
    decompressor = zlib.decompressobj(wbits)
    while not decompressor.eof:
        data = decompressor.unconsumed_tail or packed.read_some()
        chunk = decompressor.decompress(data, CHUNK)
        if not (data or chunk or decompressor.eof):
            raise UnreadableError(TRUNCATED)
        yield chunk
    packed.unread(decompressor.unused_data)


def gzip(packed: ChunkReader) -> Chunks:
    return deflate(packed, 16 + zlib.MAX_WBITS)


def deflate64(packed: ChunkReader) -> Chunks:
    """This one reads its input to the end."""
    import inflate64

    inflater = inflate64.Inflater()
    # The library has no limit on its output, and a byte can stand for 29,000.
    while data := packed.read_some(1024):
        yield inflater.inflate(data)


def bzip2(packed: ChunkReader) -> Chunks:
    return _decompressed(bz2.BZ2Decompressor(), packed)


def xz(packed: ChunkReader) -> Chunks:
    """Also the older .lzma format."""
    return _decompressed(lzma.LZMADecompressor(memlimit=MAX_DICTIONARY_BYTES + (1 << 20)), packed)


def zstandard(packed: ChunkReader) -> Chunks:
    options = {zstd.DecompressionParameter.window_log_max: MAX_DICTIONARY_BYTES.bit_length() - 1}
    return _decompressed(zstd.ZstdDecompressor(options=options), packed)  # type: ignore[arg-type]


def lzma_filter(properties: bytes, size: int) -> dict[str, int]:
    """LZMA's settings from the five bytes in which ZIP and 7z keep them."""
    bits, dictionary = struct.unpack("<BI", properties)
    literals = {"lc": bits % 9, "lp": bits // 9 % 5, "pb": bits // 45}
    return {"id": lzma.FILTER_LZMA1, "dict_size": dictionary_size(dictionary, size), **literals}


def dictionary_size(declared: int, size: int) -> int:
    """No more than `size` bytes of output can use."""
    needed = max(4096, min(declared, size))
    if needed > MAX_DICTIONARY_BYTES:
        raise UnreadableError(_TOO_LARGE)
    return needed


def raw_lzma(packed: ChunkReader, filters: list[dict[str, int]], size: int) -> Chunks:
    """The stream need have no end marker, so it is read up to a size."""
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=filters)
    return _decompressed(decompressor, packed, size)


def _decompressed(decompressor: Any, packed: ChunkReader, size: int = sys.maxsize) -> Chunks:
    while size and not decompressor.eof:
        is_waiting = decompressor.needs_input
        data = packed.read_some() if is_waiting else b""
        try:
            chunk = decompressor.decompress(data, min(CHUNK, size))
        except Exception as error:
            if "memory" in str(error).lower():  # neither lzma nor zstd has a type for it
                raise UnreadableError(_TOO_LARGE) from error
            raise
        if is_waiting and not (data or chunk or decompressor.eof):
            raise UnreadableError(TRUNCATED)
        size -= len(chunk)
        yield chunk
    packed.unread(decompressor.unused_data)
