"""Small data sets, in which a red picture stands for an explicit one."""

import io
import json
import tarfile

import numpy as np

from picture_files import encoded, photo

RULE = "--model", "colours"  # which the fixture `colours` adds


def red(seed=0, kind="JPEG"):
    return encoded(kind, (photo(seed, 320, 180) * (0.6, 0.3, 0.1) + (120, 0, 0)).astype(np.uint8))


def blue(seed=0, kind="JPEG"):
    return encoded(kind, (photo(seed, 320, 180) * (0.1, 0.5, 0.6) + (0, 0, 120)).astype(np.uint8))


def samples(count, reds=(), first=0):
    """Members as img2dataset writes them."""
    members = {}
    for number in range(first, first + count):
        key = f"{number:09}"
        members[f"{key}.jpg"] = (red if number in reds else blue)(number)
        members[f"{key}.json"] = json.dumps({"key": key, "status": "success"}).encode()
        members[f"{key}.txt"] = f"caption {number}".encode()
    return members


def without(members, *numbers):
    keys = tuple(f"{number:09}" for number in numbers)
    return {name: data for name, data in members.items() if not name.startswith(keys)}


def tar(members, mode="w"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, data in members.items() if isinstance(members, dict) else members:
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime, entry.uname, entry.mode = len(data), 1.7e9 + 0.25, "us", 0o444
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def untar(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return [(one.name, archive.extractfile(one).read()) for one in archive if one.isreg()]


def parquet(columns, **options):
    import pyarrow.parquet

    table = columns if isinstance(columns, pyarrow.Table) else pyarrow.table(columns)
    pyarrow.parquet.write_table(table, packed := io.BytesIO(), **options)
    return packed.getvalue()


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def read(folder):
    """All but what is hidden."""
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {
        n: path.read_bytes() for n, path in paths.items() if path.is_file() and "/." not in f"/{n}"
    }
