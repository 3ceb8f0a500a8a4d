"""Small disks, made by the usual tools with nothing mounted. See docs/development.md."""

import ctypes
import ctypes.util
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from data_set_files import write
from vidfilter.media.containers.item import Allowance
from vidfilter.media.disks.listing import Listing
from vidfilter.media.disks.members import members_of
from vidfilter.media.formats import format_of
from vidfilter.media.items import Unpacker
from vidfilter.media.source import OnDisk
from vidfilter.results import Reach

MB = 1 << 20


def tool(name, *arguments, **options):
    if not (program := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def blank(path, megabytes):
    with path.open("wb") as file:
        file.truncate(megabytes * MB)
    return path


def patch(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


def _tree(path, files):
    (tree := path.with_name(f"{path.name} tree")).mkdir()
    write(tree, files)
    return tree


def fat(path, files, deleted=(), options=(), megabytes=8):
    tool("mkfs.vfat", *options, blank(path, megabytes))
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    tool(
        "mcopy",
        "-s",
        "-i",
        path,
        *sorted((tree := _tree(path, files)).iterdir()),
        "::",
        env=environment,
    )
    for name in deleted:
        tool("mdel", "-i", path, f"::{name}")
    shutil.rmtree(tree)
    return path


def ext(path, files, deleted=(), options=("-t", "ext4"), megabytes=8):
    tool("mke2fs", "-q", *options, "-d", tree := _tree(path, files), blank(path, megabytes))
    for name in deleted:
        tool("debugfs", "-w", "-R", f"rm {name}", path)
    shutil.rmtree(tree)
    return path


def ntfs(path, files, deleted=(), options=(), megabytes=8):
    tool("mkfs.ntfs", "-q", "-F", "-Q", *options, blank(path, megabytes))
    tree = _tree(path, files)
    wim, all_files = tree / "all.wim", f"--config={os.devnull}"  # the Recycle Bin too
    tool("wimlib-imagex", "capture", tree, wim, "--compress=none", all_files)
    tool("wimlib-imagex", "apply", wim, path)
    for name in deleted:
        _ntfs_delete(path, name)
    shutil.rmtree(tree)
    return path


def _ntfs_delete(path, name):
    """NTFS-3G has no program for it, but its library can."""
    library = ctypes.CDLL(ctypes.util.find_library("ntfs-3g"))
    library.ntfs_mount.restype = library.ntfs_pathname_to_inode.restype = ctypes.c_void_p
    volume = ctypes.c_void_p(library.ntfs_mount(bytes(path), 0))
    folder, _, own = f"/{name}".rpartition("/")
    file, parent = (
        ctypes.c_void_p(library.ntfs_pathname_to_inode(volume, None, one.encode()))
        for one in (f"/{name}", folder or "/")
    )
    wide = own.encode("utf-16-le")
    assert library.ntfs_delete(volume, f"/{name}".encode(), file, parent, wide, len(own)) == 0
    library.ntfs_umount(volume, 0)


def iso(path, files, options=("-J", "-r")):
    tool("genisoimage", "-quiet", *options, "-o", path, tree := _tree(path, files))
    shutil.rmtree(tree)
    return path


def disk(path, volumes, label="dos", types=(), after=b""):
    """Each volume begins a megabyte after the one before it, and `after` follows the last."""
    starts, end = [], 0
    for volume in volumes:
        starts.append(end + MB)
        end += MB + volume.stat().st_size
    blank(path, end // MB + 2)
    kinds = [*types, *["L"] * len(volumes)]
    rows = (
        f"{at // 512},{one.stat().st_size // 512},{kind}"
        for at, one, kind in zip(starts, volumes, kinds, strict=False)
    )
    tool("sfdisk", "-q", "--label", label, path, input="\n".join(rows).encode())
    for at, volume in zip(starts, volumes, strict=True):
        patch(path, at, volume.read_bytes())
        volume.unlink()
    patch(path, end + 4096, after)
    return path


def e01(raw, target, *options):
    tool("ewfacquire", "-u", "-q", "-c", "fast", *options, "-t", target.with_suffix(""), raw)
    return target


def converted(raw, target, kind, *options):
    tool("qemu-img", "convert", "-f", "raw", "-O", kind, *options, raw, target)
    return target


def members(path, reach=Reach.ARCHIVES):
    """By name, as a scan gets them, without any process."""
    with OnDisk(path).open() as image:
        entries = Listing(image, format_of(image).name, reach).entries()
        wanted = [entry for entry in entries if entry.role != "check"]
        unpacker = Unpacker(Allowance.for_disk(image.size), lambda: Path(path).parent, reach > 2)
        return {member.name: member for member in members_of(wanted, unpacker, image)}
