"""A file for an empty APFS volume, since no program writes one without a mount."""

import struct

import numpy as np
from dissect.apfs import APFS
from dissect.apfs.objects.fs import _hash_filename

from disk_images import patch

BLOCK, ROOT, INODE, STREAM = 4096, 2, 16, 17  # a clone's stream has another id than its inode


def add_file(image, name, pieces):
    """`pieces` has the data by block number, where 0 stands for a hole."""
    with image.open("rb") as file:
        volume = APFS(file).volumes[0]
        address, records = volume.root_tree.address, list(volume.cursor().walk())
        name_hash = _hash_filename(name, volume.is_case_insensitive)
        file.seek(address * BLOCK)
        node = bytearray(file.read(BLOCK))

    def key(number, kind, rest=b""):
        return struct.pack("<Q", kind << 60 | number) + rest

    size, stored = 0, name.encode() + b"\0"
    for block, data in pieces.items():
        length = -(-len(data) // BLOCK) * BLOCK
        records.append(
            (key(STREAM, 8, struct.pack("<Q", size)), struct.pack("<3Q", length, block, 0))
        )
        size += len(data)
        patch(image, block * BLOCK, data if block else b"")
    inode = struct.pack("<7Q6IH10x", ROOT, STREAM, *[10**18] * 4, 0, 1, 0, 0, 0, 0, 0, 0o100644)
    records.append((key(INODE, 3), inode + struct.pack("<HHBBHQ32x", 1, 40, 8, 0, 40, size)))
    entry = struct.pack("<I", (name_hash << 10 | len(stored)) & 0xFFFF_FFFF) + stored
    records.append((key(ROOT, 9, entry), struct.pack("<QQH", INODE, 0, 8)))
    records.sort(key=lambda one: divmod(int.from_bytes(one[0][:8], "little"), 1 << 60)[::-1])

    table = keys = values = b""
    for its_key, value in records:
        values = value + values
        table += struct.pack("<4H", len(keys), len(its_key), len(values), len(value))
        keys += its_key
    node[36:44] = struct.pack("<IHH", len(records), 0, len(table))
    node[56:-40] = (table + keys).ljust(BLOCK - 96 - len(values), b"\0") + values
    sums = np.cumsum(np.frombuffer(node[8:], "<u4").astype(object))  # Fletcher's checksum
    low = 0xFFFF_FFFF - (sums[-1] + sum(sums)) % 0xFFFF_FFFF
    node[:8] = struct.pack("<II", low, 0xFFFF_FFFF - (sums[-1] + low) % 0xFFFF_FFFF)
    patch(image, address * BLOCK, node)
