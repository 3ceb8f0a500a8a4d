"""The checksums of Matroska's clusters, which FFmpeg writes and never checks."""

import zlib

from vidfilter.media.source import Source

_CHECKED_CLUSTER = rb"\x1fC\xb6u[^\0].{0,7}?\xbf\x84.{4}\xe7"


def element_size(data: bytes) -> tuple[int, int]:
    """How many bytes the size of a Matroska element takes, and its value."""
    width = 9 - data[0].bit_length()
    return width, int.from_bytes(data[:width]) & (1 << 7 * width) - 1


def has_wrong_checksum(source: Source, first_packet: int) -> bool:
    """A file whose first cluster has none is not searched."""
    if (at := source.part(0, first_packet).find(_CHECKED_CLUSTER, 0)) >= first_packet:
        return False
    while (at := source.find(_CHECKED_CLUSTER, at)) < source.size:
        head = source.read_at(at + 4, 14)
        width, size = element_size(head)
        start, checksum = at + 4 + width, 0
        if (at := start + size) > source.size:
            return False  # the check for a cut says so
        for chunk in source.chunks(start + 6, at):
            checksum = zlib.crc32(chunk, checksum)
        if checksum != int.from_bytes(head[width + 2 : width + 6], "little"):
            return True
    return False
