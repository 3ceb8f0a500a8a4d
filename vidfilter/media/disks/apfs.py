"""APFS: a folder for each volume of the container."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from dissect.apfs import APFS
from dissect.apfs.c_apfs import c_apfs

from vidfilter.errors import UnreadableError
from vidfilter.media.disks.tree import ENCRYPTED, Child, Data, Folder, in_bytes
from vidfilter.media.source import InMemory, Run, Source

_MOST_HELD_BYTES = 64 << 20


def root(volume: Source) -> Folder:
    container = APFS(volume.file())

    def opened(fs: Any) -> Iterator[Folder | Data]:
        if not fs.is_unencrypted:
            raise UnreadableError(ENCRYPTED)
        return _opened(fs.root)

    def volumes() -> Iterator[Child]:
        return ((fs.name, partial(opened, fs)) for fs in container.volumes)

    return Folder(None, volumes, container.block_count * container.block_size)


def _children(folder: Any) -> Iterator[Child]:
    return ((entry.name, partial(_opened, entry.inode)) for entry in folder.iterdir())


def _opened(node: Any) -> Iterator[Folder | Data]:
    def dates() -> dict[str, Any]:
        return {"created": node.btime, "modified": node.mtime, "accessed": node.atime}

    if node.is_dir():
        yield Folder((node.volume.index, node.oid), partial(_children, node))
    elif node.is_file() and not (node.is_compressed() or node.volume.is_sealed):
        yield Data(int(node.size), _runs(node), dates)
    elif node.is_file():
        if node.size > _MOST_HELD_BYTES:
            limit = f"{_MOST_HELD_BYTES >> 20} MB for a compressed or sealed file"
            raise UnreadableError(f"it is over the limit of {limit}")
        yield Data(int(node.size), [], dates, InMemory(node.open().read()))


def _runs(node: Any) -> list[Run]:
    """dissect's own stream reads a whole extent for each read, and knows no holes or clones."""
    block = node.volume.container.block_size
    extents = node.volume.records(node.private_id).get(c_apfs.APFS_TYPE.FILE_EXTENT, [])
    blocks = (
        (one.phys_block_num or None, (one.len_and_flags & c_apfs.J_FILE_EXTENT_LEN_MASK) // block)
        for _, one in extents
    )
    return in_bytes(blocks, block, node.size)
