"""The blocks of a GIF file, without decoding them."""

from typing import NamedTuple

from vidfilter.media.integrity.padding import Peek

_FRAME, _EXTENSION, _TRAILER = b",", b"!", b";"


class GifExtent(NamedTuple):
    """`frames` begin before the end or the first damage; `end` is None if there is damage."""

    frames: int
    end: int | None


def gif_extent(peek: Peek, start: int) -> GifExtent:
    def palette_bytes(flags_at: int) -> int:
        flags = int.from_bytes(peek(flags_at, 1))
        return 6 << (flags & 7) if flags & 0x80 else 0

    frames, offset = 0, start + 13 + palette_bytes(start + 10)
    while True:
        offset += peek(offset, 1) == b"\0"  # some encoders leave one between blocks
        kind = peek(offset, 1)
        if kind not in (_FRAME, _EXTENSION):
            return GifExtent(frames, offset + 1 if kind == _TRAILER else None)
        frames += kind == _FRAME
        header_bytes = 11 + palette_bytes(offset + 9) if kind == _FRAME else 2
        offset = _after_sub_blocks(peek, offset + header_bytes)


def _after_sub_blocks(peek: Peek, offset: int) -> int:
    while data := peek(offset, 4096):
        at = 0
        while at < len(data):
            if not data[at]:
                return offset + at + 1
            at += data[at] + 1
        offset += at
    return offset
