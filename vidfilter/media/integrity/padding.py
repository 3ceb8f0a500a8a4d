"""Zeros after a whole MPEG-TS or FLV recording: recorders reserve space and leave some unused."""

from collections.abc import Callable

Peek = Callable[[int, int], bytes]  # (offset, size) to bytes

_BLOCK_BYTES = 1 << 20
TS_BYTES, _TS_NULL_PID = 188, 0x1FFF
TS_STRIDES = (188, 192, 204)


def unpadded_size(peek: Peek, size: int) -> int:
    """Where the padding begins. Zeros that cut a packet short are a broken download, and stay."""
    if peek(size - 1, 1) != b"\0":
        return size
    head = peek(0, 1024)
    strides = [n for n in TS_STRIDES if b"GGGG" in b" ".join(head[i::n] for i in range(n))]
    if not (head.startswith(b"FLV\x01") or strides):
        return size
    end = _end_of_data(peek, size)
    whole = _end_of_ts_packet(peek, end, strides[0]) if strides else _end_of_flv_tag(peek, end)
    return min(whole or size, size)


def _end_of_data(peek: Peek, size: int) -> int:
    for stop in range(size, 0, -_BLOCK_BYTES):
        start = max(stop - _BLOCK_BYTES, 0)
        if (block := peek(start, stop - start)) != bytes(stop - start):
            return start + len(block.rstrip(b"\0"))
    return 0


def ends_flv_tag(peek: Peek, stop: int) -> bool:
    """A tag states its size in its header, and again in its last four bytes."""
    tag_size = int.from_bytes(peek(stop - 4, 4))
    return 11 <= tag_size < stop and int.from_bytes(peek(stop - 3 - tag_size, 3)) == tag_size - 11


def _end_of_flv_tag(peek: Peek, end: int) -> int | None:
    return next((stop for stop in range(end, end + 4) if ends_flv_tag(peek, stop)), None)


def _end_of_ts_packet(peek: Peek, end: int, stride: int) -> int | None:
    length = 204 if stride == 204 else TS_BYTES
    for start in range(max(end - length, 2 * stride), end):
        if peek(start - 2 * stride, 2 * stride + 1)[::stride] == b"GGG":
            packet = peek(start, TS_BYTES).ljust(TS_BYTES, b"\0")
            is_null = int.from_bytes(packet[1:3]) & _TS_NULL_PID == _TS_NULL_PID
            # Only the last packet of a frame is stuffed, and a frame may end in zeros of its own.
            is_stuffed = packet[3] & 0x20 and packet[4 + packet[4] : 5 + packet[4]] == b"\xff"
            return start + length if packet[-1] or is_null or is_stuffed else None
    return None
