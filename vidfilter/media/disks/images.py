"""From an image's file to the disk in it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any
from uuid import UUID, uuid4

from vidfilter.checkpoint import Checkpoint, no_checkpoint
from vidfilter.errors import UnreadableError
from vidfilter.fs.segments import VMDK_DESCRIPTOR
from vidfilter.media.containers.item import PASSWORD, as_damage, no_reader
from vidfilter.media.source import TRUNCATED, Locator, Source

AS_THEY_ARE = ("raw disk image", "ISO disk image", "encrypted disk image")
_NEEDS_OTHER = "it builds on another file, which is never followed; merge them with qemu-img"
_BLOCK_BYTES = 1 << 20  # dissect misreads a range that crosses one of VHDX's or VDI's blocks
_DIFFERENCING = 4  # a type of VHD, and of VDI


def _e01(image: Source) -> Any:
    from vidfilter.media.disks import ewf

    return ewf.open_disk(image)


def _vhd(image: Source) -> Any:
    from dissect.hypervisor.disk.vhd import VHD

    if b"conectix" not in image.read_at(image.size - 512, 9):  # dissect would take zeros for one
        raise UnreadableError("damaged: its footer is missing")
    disk = VHD(image.file())
    _refuse_if(disk.disk.footer.disk_type == _DIFFERENCING)
    return disk


def _vhdx(image: Source) -> Any:
    from dissect.hypervisor.disk.vhdx import VHDX

    disk = VHDX.__new__(VHDX)
    try:
        disk.__init__(image.file())  # which, without a path, fails where it would open a parent
    finally:
        _refuse_if(getattr(disk, "has_parent", False))
    return disk


def _vmdk(image: Source) -> Any:
    from dissect.hypervisor.disk.vmdk import VMDK, DiskDescriptor, RawDisk, SparseDisk

    extents, descriptor = image.segments(), None
    if re.match(VMDK_DESCRIPTOR, head := extents[0].read_at(0, 1 << 20)):
        descriptor, extents = DiskDescriptor.parse(head.decode(errors="replace")), extents[1:]
    # Opened here, since VMDK itself would open whatever files a descriptor names.
    disks = [
        (SparseDisk if one.read_at(0, 4) in (b"KDMV", b"COWD") else RawDisk)(one.file())
        for one in extents
    ]
    descriptor = descriptor or disks[0].descriptor
    _refuse_if(not descriptor or descriptor.attr.get("parentCID") != "ffffffff")
    _refuse_if([one.sectors for one in descriptor.extents] != [one.sector_count for one in disks])
    whole = VMDK([])
    whole.disks, whole.align = disks, 512  # or it would read past its end
    for disk in disks:
        disk.sector_offset, whole.size = whole.size // 512, whole.size + disk.size
    whole._disk_offsets = [disk.sector_offset for disk in disks[1:]]
    return whole


def _qcow(image: Source) -> Any:
    from dissect.hypervisor.disk.qcow2 import QCow2

    if any(image.read_at(32, 4)):
        raise UnreadableError(PASSWORD)
    disk = QCow2(image.file(), allow_no_data_file=True, allow_no_backing_file=True)
    _refuse_if(disk.needs_backing_file or disk.needs_data_file)
    return disk.open()


def _vdi(image: Source) -> Any:
    from dissect.hypervisor.disk.vdi import VDI

    disk = VDI(image.file())
    _refuse_if(disk.type == _DIFFERENCING)
    return disk.open()


def _refuse_if(needs_other: object) -> None:
    if needs_other:
        raise UnreadableError(_NEEDS_OTHER)


_OPENERS: dict[str, Callable[[Source], Any]] = {
    "E01 disk image": _e01,
    "VHD disk image": _vhd,
    "VHDX disk image": _vhdx,
    "VMDK disk image": _vmdk,
    "QCOW disk image": _qcow,
    "VDI disk image": _vdi,
}


def disk_in(image: Source, format: str) -> Source:
    """Raises UnreadableError."""
    if format in AS_THEY_ARE:
        return image
    if format not in _OPENERS:
        raise UnreadableError(no_reader(f"{format}s"))
    return Disk(image.locator, format, uuid4()).within(image)


@lru_cache(4)
def _parsed(key: UUID) -> list[Any]:
    """A place for an image's tables, which each process then reads once. It keeps no file open."""
    return []


@dataclass(frozen=True)
class Disk:
    whole: Locator
    format: str
    key: UUID

    @contextmanager
    def open(self, on_progress: Checkpoint = no_checkpoint) -> Iterator[Source]:
        with self.whole.open(on_progress) as image:
            yield self.within(image)

    def within(self, image: Source) -> Source:
        if not (parsed := _parsed(self.key)):
            with as_damage():
                parsed += [kept := replace(image), _OPENERS[self.format](kept)]
        kept, stream = parsed

        def read(start: int, size: int) -> bytes:
            kept.read, pieces = image.read, []
            while size:
                wanted = min(size, _BLOCK_BYTES - start % _BLOCK_BYTES)
                with as_damage():
                    pieces.append(stream.readoffset(start, wanted))
                if len(pieces[-1]) != wanted:
                    raise UnreadableError(TRUNCATED)
                start, size = start + wanted, size - wanted
            return b"".join(pieces)

        return Source(self, "", int(stream.size), read, image.on_progress)
