"""E01: its segments, and the hashes that were stored when the disk was acquired."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from dissect.evidence.ewf import ewf

from vidfilter.errors import UnreadableError
from vidfilter.fs.hashes import Hasher
from vidfilter.media.containers.item import as_damage
from vidfilter.media.source import Source

_MISSING = "it ends early, or a segment is missing"
_MOST_CHUNK_BYTES = 64 << 20


class _Table(ewf.TableSection):
    """dissect's holds each entry as an object, and a thousand chunks: gigabytes for a disk."""

    def __init__(self, segment: Any, section: Any) -> None:
        self.segment, self.section = segment, section
        section.size += section.data_offset - section.offset  # or SMART's last chunk is cut short
        self.num_entries, self.base_offset = struct.unpack("<I4xQ", segment.fh.read(16))
        self.sector_count = self.num_entries * segment.volume.sector_count
        if segment.volume.sector_count * segment.volume.sector_size > _MOST_CHUNK_BYTES:
            raise UnreadableError("damaged: its chunks are too large")

    @property
    @lru_cache(16)  # noqa: B019
    def entries(self) -> list[int]:
        self.segment.fh.seek(self.section.data_offset + 24)
        data = self.segment.fh.read(min(4 * self.num_entries, self.section.size))
        return np.frombuffer(data, "<u4").tolist()

    read_chunk = lru_cache(64)(ewf.TableSection.read_chunk)


class _Section(ewf.SectionDescriptor):
    """dissect follows `next` wherever it leads, even from the last of a segment."""

    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self.is_last = self.type in (b"done", b"next")
        self.next: int = self.offset if self.is_last else self.next
        if self.next <= self.offset and not self.is_last:
            raise UnreadableError("damaged: its sections lead in a circle")


ewf.TableSection, ewf.SectionDescriptor = _Table, _Section


def _sections(segment: Source) -> Iterator[_Section]:
    file = segment.file(buffered=False)
    file.seek(len(ewf.c_ewf.EWFHeader))
    while not (section := _Section(file)).is_last:
        yield section
        file.seek(section.next)
    yield section


def _whole_segments(image: Source) -> list[tuple[Source, list[Any]]]:
    """Up to the last, or to one that is cut short or out of place."""
    whole: list[tuple[Source, list[Any]]] = []
    for number, segment in enumerate(image.segments(), 1):
        try:
            if int.from_bytes(segment.read_at(9, 2), "little") != number:
                break
            whole.append((segment, list(_sections(segment))))
        except EOFError:
            break
        image.on_progress()
    if not whole:
        raise UnreadableError(_MISSING)
    return whole


def open_disk(image: Source) -> Any:
    return ewf.EWF([segment.file() for segment, _ in _whole_segments(image)]).open()


def check(image: Source, disk: Source) -> str:
    """Says which hashes the disk has. Raises UnreadableError unless they are the stored ones."""
    with as_damage():
        segments = _whole_segments(image)
    last, sections = segments[-1]
    if sections[-1].type != b"done":
        raise UnreadableError(_MISSING)
    if len(segments) < len(image.segments()):
        raise UnreadableError("a file that is named as its last segment does not belong to it")
    hashes, stored = Hasher(disk.chunks()).hashes(), dict[str, str]()
    for section in sections:
        if section.type in (b"hash", b"digest"):
            data = last.read_at(section.data_offset, 36 if section.type == b"digest" else 16)
            pairs = ("MD5", data[:16]), ("SHA-1", data[16:])
            stored |= {name: value.hex() for name, value in pairs if any(value)}
    found = {"MD5": hashes.md5, "SHA-1": hashes.sha1, "SHA-256": hashes.sha256}
    for name, value in stored.items():
        if value != found[name]:
            raise UnreadableError(
                f"damaged: its stored {name} is {value}, but the disk's hash is {found[name]}"
            )
    facts = (f"{name} {value}" + " (as stored)" * (name in stored) for name, value in found.items())
    return f"The disk in it has {', '.join(facts)}." + " It stores no hash." * (not stored)
