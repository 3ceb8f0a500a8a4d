"""Disk images and hash lists beside a plain folder: python benchmarks/evidence.py DATA

It needs the programs that the tests of disk images need; see docs/development.md.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from archives import write_photos
from PIL import Image
from scan_scaling import run


def tool(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def processor_s(name: str, *arguments: object) -> float:
    before = sum(os.times()[2:4])
    measured = run(*arguments)
    seconds = sum(os.times()[2:4]) - before
    print(f"{name}: {seconds:.1f} s of processor time; {measured}", flush=True)
    return seconds


def images(data: Path, home: Path, files: int) -> None:
    write_photos(data, folder := home / "files", files - files // 10)
    clips = cycle(sorted((data / "actions").rglob("*.avi")))
    for number, clip in enumerate(islice(clips, files // 10)):  # each with a hash of its own
        (folder / f"{number}.avi").write_bytes(clip.read_bytes() + b"JUNK\x08\0\0\0%8d" % number)
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    with (raw := home / "disk.dd").open("wb") as file:
        file.truncate((size * 5 // 4 >> 20) + 32 << 20)
    tool("mkfs.ntfs", "-q", "-F", "-Q", raw)
    tool("wimlib-imagex", "capture", folder, home / "all.wim", "--compress=none")
    tool("wimlib-imagex", "apply", home / "all.wim", raw)
    tool("ewfacquire", "-u", "-q", "-c", "fast", "-t", home / "disk", raw)
    run("scan", folder / "00000.jpg", "--db", home / "warm.db")
    name = f"{files:,} files of {size / 1e6:.0f} MB"
    loose = processor_s(name, "scan", folder, "--db", home / "folder.db")
    for name, path in ("in raw NTFS", raw), ("in an E01", home / "disk.E01"):
        seconds = processor_s(name, "scan", path, "--db", f"{path}.db")
        print(f"  {seconds / loose:.2f}x the folder")


def listed(data: Path, home: Path, hashes: int, rounds: int = 5) -> None:
    """Both scan at once, on a core each, since the difference is less than a machine's drift."""
    with (known := home / "known.txt").open("w") as lines:
        numbers = random.Random(0)
        lines.writelines(f"{numbers.getrandbits(256):064x}\n" for _ in range(hashes))
    without, with_list = home / "without.db", home / "with.db"
    processor_s(f"adding {hashes:,} hashes", "lists", "add", known, "--safe", "--db", with_list)
    print(f"the library then has {with_list.stat().st_size / 1e6:.0f} MB")
    write_photos(data, photos := home / "photos", 300 * rounds)
    ratios = []
    for turn in range(rounds):
        some = sorted(photos.iterdir())[turn::rounds]
        command = [sys.executable, "-m", "vidfilter", "scan", *some, "--jobs", "1", "--db"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        scans = [subprocess.Popen([*command, db], **quiet) for db in (without, with_list)]
        plain_s, listed_s = (sum(os.wait4(scan.pid, 0)[2][:2]) for scan in scans)
        print(f"{len(some)} photos: {plain_s:.1f} s, and {listed_s:.1f} s with the list")
        ratios.append(listed_s / plain_s)
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"the list makes it {statistics.median(ratios):.2f}x, from {spread}")


def many(home: Path, files: int, picture_every: int) -> None:
    """Each picture is the same, so that it is an item but costs no decoding."""
    Image.new("RGB", (64, 64), "teal").save(home / "one.png")
    picture = (home / "one.png").read_bytes()
    for number in range(files):
        if number % 1000 == 0:
            (folder := home / "many" / str(number)).mkdir(parents=True)
        is_picture = number % picture_every == 0
        name = f"{number}.{'png' if is_picture else 'txt'}"
        (folder / name).write_bytes(picture if is_picture else b"%d" % number)
    options = "-q", "-t", "ext4", "-b", 1024, "-N", files * 11 // 10, "-d", home / "many"
    tool("mke2fs", *options, image := home / "many.img", f"{files * 2 + 20_000}k")
    shutil.rmtree(home / "many")
    for name in f"{files:,} files in ext4, 1 in {picture_every} a picture", "again":
        processor_s(name, "scan", image, "--db", home / "many.db")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--hashes", type=int, default=10_000_000)
    parser.add_argument("--many", type=int, default=1_000_000)
    parser.add_argument("--picture-every", type=int, default=4)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        if given.files:
            images(given.data, Path(home), given.files)
        if given.hashes:
            listed(given.data, Path(home), given.hashes)
        if given.many:
            many(Path(home), given.many, given.picture_every)


if __name__ == "__main__":
    main()
