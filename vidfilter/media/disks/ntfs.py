"""NTFS, with its alternate streams, and the files that no folder lists."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from dissect.ntfs import NTFS
from dissect.ntfs.c_ntfs import (
    ATTRIBUTE_FLAG_COMPRESSION_MASK,
    ATTRIBUTE_FLAG_ENCRYPTED,
    FILE_NAME_DOS,
    IO_REPARSE_TAG,
)
from dissect.ntfs.c_ntfs import ATTRIBUTE_TYPE_CODE as TYPE
from dissect.ntfs.stream import CompressedRunlistStream
from dissect.ntfs.util import segment_reference

from vidfilter.checkpoint import Checkpoint, no_checkpoint
from vidfilter.errors import UnreadableError
from vidfilter.media.containers.item import as_damage, no_reader
from vidfilter.media.disks.tree import ENCRYPTED, Child, Data, Folder, bits, in_bytes
from vidfilter.media.source import TRUNCATED, InMemory, Locator, Source

_ROOT, _EXTEND, _FIRST_FILE = 5, 11, 24  # the other records before that are NTFS's own
_KEPT_ELSEWHERE = (IO_REPARSE_TAG.WOF, IO_REPARSE_TAG.DEDUP)


def root(volume: Source) -> Folder:
    return _Tree(volume).root()


class _Tree:
    def __init__(self, volume: Source) -> None:
        self._volume, self._fs = volume, NTFS(volume.file())
        bitmap = self._fs.mft.get(0).open(attr_type=TYPE.BITMAP).read(volume.size // 8192 + 8)
        self._in_use = bits(bitmap)
        self._unmet = self._in_use.copy()
        self._unmet[:_FIRST_FILE] = 0

    def root(self) -> Folder:
        def children() -> Iterator[Child]:
            try:
                yield from self._children(self._fs.mft.root)
            except Exception as error:
                yield "$Root", partial(_fail, error)
            yield "$Orphans", lambda: [Folder(None, self._orphans)]

        return Folder(_ROOT, children, self._fs.boot_sector.NumberSectors * self._fs.sector_size)

    def _children(self, folder: Any) -> Iterator[Child]:
        """dissect also gives what lingers in an index's unused blocks."""
        met = set()
        for entry in folder.iterdir(ignore_dos=True):
            number, name = segment_reference(entry.header.FileReference), entry.attribute.file_name
            is_file = number == _EXTEND or _FIRST_FILE <= number < len(self._in_use)
            if is_file and self._in_use[number] and (number, name) not in met:
                met.add((number, name))
                yield name, partial(self._named, number, name, folder.segment)

    def _named(self, number: int, name: str, folder: int) -> Iterator[Folder | Data]:
        was_unmet, self._unmet[number] = self._unmet[number], 0  # so that damage is told once
        record = self._fs.mft.get(number)
        names = record.attributes[TYPE.FILE_NAME]
        if not any(
            (one.file_name, segment_reference(one.attr.ParentDirectory)) == (name, folder)
            for one in names
        ):
            self._unmet[number] = was_unmet
        elif (folder, name) != (_EXTEND, "$UsnJrnl"):  # a log, with gigabytes of holes
            yield from self._streams(record)
            if record.is_dir():
                yield Folder(number, partial(self._children, record))

    def _orphans(self) -> Iterator[Child]:
        """dissect passes over a damaged index without a word."""

        def streams(number: int) -> Iterator[Data]:
            record = self._fs.mft.get(number)
            names = [one for one in record.attributes[TYPE.FILE_NAME] if one.flags != FILE_NAME_DOS]
            if not segment_reference(record.header.BaseFileRecordSegment):
                name = f" {names[0].file_name}" if names else ""
                yield from (one._replace(suffix=name + one.suffix) for one in self._streams(record))

        for number in map(int, np.flatnonzero(self._unmet)):
            yield f"record {number}", partial(streams, number)

    def _streams(self, record: Any) -> Iterator[Data]:
        attributes, cluster = record.attributes, int(self._fs.cluster_size)
        reparse = attributes[TYPE.REPARSE_POINT]

        def dates() -> dict[str, Any]:
            times = attributes[TYPE.STANDARD_INFORMATION]
            return {
                "created": times.creation_time,
                "modified": times.last_modification_time,
                "accessed": times.last_access_time,
            }

        for name in dict.fromkeys(one.name for one in attributes[TYPE.DATA]):
            parts = attributes.find(name, TYPE.DATA)
            header = min((part.header for part in parts), key=lambda one: one.lowest_vcn or 0)
            data = Data(size := int(header.size), [], dates, suffix=name and f":{name}")
            if header.resident:
                yield data._replace(locator=InMemory(header.data()))
                continue
            blocks, valid = parts.dataruns(), header.header.Form.Nonresident.ValidDataLength
            if header.flags & ATTRIBUTE_FLAG_COMPRESSION_MASK:
                unit = int(header.compression_unit)
                packed = _Compressed(self._volume.locator, blocks, size, cluster, unit)
                runs = in_bytes(blocks, cluster, header.allocated_size)
                data = data._replace(runs=runs, locator=packed)
            else:
                data = data._replace(runs=in_bytes(blocks, cluster, size, valid))
            if header.flags & ATTRIBUTE_FLAG_ENCRYPTED:
                data = data._replace(failure=ENCRYPTED)
            elif reparse and reparse.tag in _KEPT_ELSEWHERE and not name:
                data = data._replace(failure=no_reader("compacted or deduplicated files"))
            yield data


def _fail(error: Exception) -> list[Folder]:
    raise error


@dataclass(frozen=True)
class _Compressed:
    whole: Locator
    blocks: Sequence[tuple[int | None, int]]
    size: int
    cluster: int
    unit: int

    @contextmanager
    def open(self, on_progress: Checkpoint = no_checkpoint) -> Iterator[Source]:
        with self.whole.open(on_progress) as volume:
            with as_damage():
                layout = self.blocks, self.size, self.cluster, self.unit
                stream = CompressedRunlistStream(volume.file(), *layout)

            def read(start: int, size: int) -> bytes:
                with as_damage():
                    data = stream.readoffset(start, size)
                if len(data) < size:
                    raise UnreadableError(TRUNCATED)
                return data

            yield Source(self, "", self.size, read, on_progress)
