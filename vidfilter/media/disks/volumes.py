"""A disk's volumes, and which file system each has."""

import importlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from dissect.volume.disk import Disk

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.item import as_damage, no_reader
from vidfilter.media.disks.tree import Folder
from vidfilter.media.source import Source

_ISO = rb".{32769}(CD001|BEA01)"
_ROOTS = {
    rb"...NTFS    ": "ntfs.root",
    rb"...EXFAT   ": "fat.exfat_root",
    rb".{32}NXSB": "apfs.root",
    rb"(\xeb.\x90|\xe9..).{8}\0[\x02\x04\x08\x10][^\0]..[\x01\x02]....[\xf0-\xff]": "fat.fat_root",
    rb".{1080}\x53\xef": "ext.root",
    _ISO: "iso.root",
}
_ENCRYPTED = {
    # BitLocker To Go begins as a FAT volume does, and has its own id further on.
    "BitLocker": rb"...-FVE-FS-|.{424}\x3b\xd6\x67\x49\x29\x2e\xd8\x4a",
    "LUKS": rb"LUKS\xba\xbe",
    "FileVault": rb".{8}\x01\0.{78}CS",
}
_WITHOUT_READER = {
    "HFS+": rb".{1024}H[+X]\0[\x04\x05]",
    "LVM": rb".{512}LABELONE",
    "XFS": rb"XFSB",
    "ReFS": rb"...ReFS\0",
    "F2FS": rb".{1024}\x10\x20\xf5\xf2",
    "Btrfs": rb".{65600}_BHRfS_M",
}
_HEAD_BYTES = 66 << 10
# Partitions of these types never hold a file system: swap, a boot loader, reserved space.
_BARE = {
    *("130", "0657fd6d-a4ab-43c4-84e5-0933c84b4f4f", "21686148-6449-6e6f-744e-656564454649"),
    *("e3c9e316-0b5c-4db8-817d-f92df00215ae", "Apple_partition_map", "Apple_Free"),
}
_MOST_TABLE_READS = 5000


class Volume(NamedTuple):
    """One that fills its disk has no `name`. Its `size` is as stated, and may pass the end."""

    name: str
    start: int
    size: int
    is_bare: bool = False


class Encrypted(UnreadableError):
    """Nothing can be carved from it either."""


def volumes_of(disk: Source) -> list[Volume]:
    """A disc may have a table of partitions too, and a disk may keep the start of a former ISO."""
    partitions = [one for one in _partitions(disk) if one.size > 0]
    head, whole = disk.read_at(0, _HEAD_BYTES), Volume("", 0, disk.size)
    if not partitions or not re.match(_ISO, head, re.DOTALL):
        return partitions or [whole]
    readers = ((one, _reader(disk.read_at(one.start, _HEAD_BYTES))) for one in partitions)
    return [whole, *(one for one, reader in readers if reader not in (None, _ROOTS[_ISO]))]


def _partitions(disk: Source) -> Iterator[Volume]:
    reads = list[int]()

    def read(start: int, size: int) -> bytes:
        reads.append(start)
        if len(reads) > _MOST_TABLE_READS:
            raise UnreadableError("its table of partitions has no end")
        return disk.read(start, size)

    # A volume's first sector may pass for a table, and a table may keep a former volume's start.
    head, found = disk.read_at(0, _HEAD_BYTES), list[Any]()
    for sector in (512, 4096):
        with suppress(UnreadableError), as_damage():
            found = found or Disk(replace(disk, read=read).file(buffered=False), sector).partitions
    found = [one for one in found if one.offset]
    if _reader(head) and not any(_reader(disk.read_at(one.offset, _HEAD_BYTES)) for one in found):
        return
    for number, one in enumerate(found, 1):
        size = one.size + one.disk.sector_size * bool(one.guid)  # dissect drops a GPT's last sector
        yield Volume(f"partition {number}", int(one.offset), int(size), str(one.type) in _BARE)
    # dissect takes a lost link in the chain of logical partitions for its end.
    links = (
        at for at in reads if at % 512 == 0 and all(isinstance(one.type, int) for one in found)
    )
    if found and any(disk.read_at(at + 510, 2) != b"\x55\xaa" for at in links):
        yield Volume("", 0, disk.size)


def _reader(head: bytes) -> str | None:
    return next((_ROOTS[one] for one in _ROOTS if re.match(one, head, re.DOTALL)), None)


def root_of(volume: Source) -> Folder | None:
    """None if it is of no known kind. Raises UnreadableError."""
    head = volume.read_at(0, _HEAD_BYTES)
    for name, signature in _ENCRYPTED.items():
        if re.match(signature, head, re.DOTALL):
            raise Encrypted(f"it is encrypted with {name}")
    if reader := _reader(head):
        module, function = reader.split(".")
        with as_damage():
            return getattr(importlib.import_module(f"{__package__}.{module}"), function)(volume)
    for name, signature in _WITHOUT_READER.items():
        if re.match(signature, head, re.DOTALL):
            raise UnreadableError(no_reader(f"{name} volumes"))
    return None
