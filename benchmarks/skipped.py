"""What files that are no media cost a scan, beside `os.walk` with a `stat` of each.

usage: python benchmarks/skipped.py [FILES]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PER_FOLDER = 200
WALK = """import os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        os.stat(os.path.join(folder, name))"""


def make_tree(drive: Path, count: int) -> None:
    """Text and noise. Most are hard links, which spare the disk."""
    noise = random.Random(0)
    for start in range(0, count, PER_FOLDER):
        folder = drive / f"program {start // 20_000}" / f"version {start}"
        folder.mkdir(parents=True)
        (folder / "readme.txt").write_text(Path(__file__).read_text() * 4)
        (folder / "library.dll").write_bytes(b"MZ" + noise.randbytes(20_000))
        for number in range(2, PER_FOLDER):
            first = folder / ("readme.txt", "library.dll")[number % 2]
            os.link(first, first.with_stem(f"file {number}"))


def run(name: str, *arguments: object) -> None:
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    print(f"{name:<22}{time.monotonic() - started:7.1f} s{usage.ru_maxrss >> 10:6} MB", flush=True)


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        make_tree(drive := Path(scratch, "drive"), count)
        scan = ("-m", "vidfilter", "scan", drive, "--db", Path(scratch, "library.db"))
        print(f"{count:,} files")
        run("walk and stat", "-c", WALK, drive)
        run("scan --no-all-files", *scan, "--no-all-files")
        run("export skipped", "-m", "vidfilter", "export", "skipped", *scan[-2:], "-o", os.devnull)
        run("scan", *scan)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
