"""ext2, ext3 and ext4."""

import stat
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from dissect.extfs.c_ext import c_ext
from dissect.extfs.extfs import ExtFS

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.item import no_reader
from vidfilter.media.disks.tree import ENCRYPTED, Blocks, Child, Data, Folder, bits, in_bytes
from vidfilter.media.source import InMemory, Source

_NEVER_USED = 2  # a group's flag


def root(volume: Source) -> Folder:
    fs = ExtFS(volume.file())
    in_one_table = max(fs.sb.s_first_meta_bg, 1) * fs.block_size // fs._group_desc_size
    is_scattered = fs.sb.s_feature_incompat & c_ext.EXT2_FEATURE_INCOMPAT_META_BG
    if is_scattered and fs.groups_count > in_one_table:
        raise UnreadableError(no_reader("ext4 with meta_bg"))
    fs.sb.s_inodes_count += 1  # or dissect would pass over the last inode
    blocks = Blocks(fs.sb.s_first_data_block * fs.block_size, fs.block_size, partial(_in_use, fs))
    return Folder(fs.root.inum, partial(_children, fs.root), fs.block_count * fs.block_size, blocks)


def _in_use(fs: Any) -> Iterator[np.ndarray]:
    for group in map(fs._read_group_desc, range(fs.groups_count)):
        high = getattr(group, "bg_block_bitmap_hi", 0)
        fs.fh.seek((high << 32 | group.bg_block_bitmap_lo) * fs.block_size)
        bitmap = fs.fh.read(min(fs.sb.s_blocks_per_group // 8, fs.block_size))
        yield bits(bitmap) * (not getattr(group, "bg_flags", 0) & _NEVER_USED)


def _children(folder: Any) -> Iterator[Child]:
    if folder.inode.i_flags & c_ext.EXT4_ENCRYPT_FL:
        raise UnreadableError(ENCRYPTED)
    if folder.inode.i_flags & c_ext.EXT4_INLINE_DATA_FL:
        raise UnreadableError(no_reader("folders that lie inside their inodes"))
    for node in folder.iterdir():
        if node.filename not in (".", ".."):
            yield node.filename, partial(_opened, node)
    # At an entry of no length, dissect stops without a word.
    entries, blocks = folder.open(), range(0, folder.size or 1, folder.extfs.block_size)
    if not all(any(entries.readoffset(at + 4, 2)) for at in blocks):
        raise UnreadableError("damaged: some of its entries are lost")


def _opened(node: Any) -> Iterator[Folder | Data]:
    def dates() -> dict[str, Any]:
        return {"created": node.crtime, "modified": node.mtime, "accessed": node.atime}

    if not (kind := stat.S_IFMT(node.inode.i_mode)):
        raise UnreadableError("damaged: its inode is lost")
    if kind == stat.S_IFDIR:
        yield Folder(node.inum, partial(_children, node))
    elif kind == stat.S_IFREG and node.inode.i_flags & c_ext.EXT4_INLINE_DATA_FL:
        yield Data(len(data := node.open().read()), [], dates, InMemory(data))
    elif kind == stat.S_IFREG:
        blocks = ((first or None, count) for first, count in node.dataruns())
        yield Data(int(node.size), in_bytes(blocks, node.extfs.block_size, node.size), dates)
