"""Small RAR archives, since no free program writes RAR."""

import struct
import zlib


def rar_4(members, *, flags=0, archive_flags=0, method=0x30):
    def block(kind, flags, fields=b""):
        header = struct.pack("<BHH", kind, flags, 7 + len(fields)) + fields
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    data = b"Rar!\x1a\x07\x00" + block(0x73, archive_flags, bytes(6))
    for name, content in members.items():
        size, crc = len(content), zlib.crc32(content)
        fields = struct.pack("<IIBIIBBHI", size, size, 3, crc, 0, 29, method, len(name), 0o100644)
        data += block(0x74, 0x8000 | flags, fields + name.encode()) + content
    return data + block(0x7B, 0x4000)


def rar_5(members, *, extra=b"", compressed=False):
    def block(header):
        header = _numbers(len(header)) + header
        return struct.pack("<I", zlib.crc32(header)) + header

    data = b"Rar!\x1a\x07\x01\x00" + block(_numbers(1, 0, 0))
    for name, content in members.items():
        size, crc = len(content), struct.pack("<I", zlib.crc32(content))
        packed = _as_literals(content) if compressed else content
        header = _numbers(2, 3, len(extra), len(packed)) if extra else _numbers(2, 2, len(packed))
        header += (
            _numbers(4, size, 0o100644) + crc + _numbers(compressed << 7, 1, len(name.encode()))
        )
        data += block(header + name.encode() + extra) + packed
    return data + block(_numbers(5, 0, 0))


def _as_literals(content):
    """One compressed block, whose code gives each byte its own eight bits."""
    bits = "".join(f"{length in (0, 8):04b}" for length in range(20)) + "1" * 256 + "0" * 174
    bits += "".join(f"{byte:08b}" for byte in content)
    size, flags = (len(bits) + 7) // 8, 0b11010000 | (len(bits) - 1) % 8
    check = 0x5A ^ flags ^ (size ^ size >> 8 ^ size >> 16) & 0xFF
    data = int(bits.ljust(8 * size, "0"), 2).to_bytes(size)
    return bytes([flags, check]) + size.to_bytes(3, "little") + data


def _numbers(*values):
    data = bytearray()
    for value in values:
        while value > 0x7F:
            data.append(value & 0x7F | 0x80)
            value >>= 7
        data.append(value)
    return bytes(data)
