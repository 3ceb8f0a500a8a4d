"""Small Microsoft compound files, and the records that Office keeps in them."""

import struct

END, NONE = 0xFFFFFFFE, 0xFFFFFFFF


class _Sectors:
    def __init__(self, size):
        self.size, self.data, self.table = size, b"", []

    def add(self, data):
        first, count = len(self.table), -(-len(data) // self.size)
        self.data += data.ljust(count * self.size, b"\0")
        self.table += [*range(first + 1, first + count), END][:count]
        return first if count else END

    def packed_table(self, size):
        return struct.pack(f"<{len(self.table)}I", *self.table).ljust(size, b"\xff")


def compound_file(streams):
    """A name may start with one storage's, as in "a/b"."""
    large, small = _Sectors(512), _Sectors(64)
    entries, storages = [["Root Entry", 5, NONE, NONE, END, 0]], {"": 0}

    def add(parent, name, kind, first=0, size=0):
        entries.append([name, kind, entries[parent][3], NONE, first, size])
        entries[parent][3] = len(entries) - 1
        return len(entries) - 1

    for path, data in streams.items():
        storage, _, name = path.rpartition("/")
        if storage not in storages:
            storages[storage] = add(0, storage, 1)
        add(
            storages[storage], name, 2, (large if len(data) >= 4096 else small).add(data), len(data)
        )
    entries[0][4:] = large.add(small.data), len(small.data)
    small_table = large.add(small.packed_table(-(-len(small.table) // 128) * 512))
    directory = large.add(
        b"".join(
            struct.pack(
                "<64sHBxIII36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, NONE, *rest
            )
            for name, kind, *rest in entries
        )
    )
    tables = range(len(large.table), len(large.table) + len(large.table) // 127 + 1)
    large.table += [0xFFFFFFFD] * len(tables)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x8I", 62, 3, 0xFFFE, 9, 6, len(tables), directory, 0, 4096, small_table, 1, END, 0
    )
    header += struct.pack(f"<{len(tables)}I", *tables)
    return header.ljust(512, b"\xff") + large.data + large.packed_table(512 * len(tables))


def drawing(data, subtype=0x6E0, kind=0xF01E, before=bytes(17)):
    """A picture in an Office drawing; by default, a PNG."""
    return struct.pack("<HHI", subtype << 4, kind, len(before + data)) + before + data


def word(data, flags=0):
    return {"WordDocument": struct.pack("<H8xH", 0xA5EC, flags), "Data": bytes(70) + data}
