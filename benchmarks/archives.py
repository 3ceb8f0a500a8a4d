"""A ZIP of photos beside the same folder: python benchmarks/archives.py DATA [--photos N]"""

import argparse
import os
import shutil
import tempfile
from itertools import cycle, islice
from pathlib import Path

from PIL import Image, ImageEnhance
from scan_scaling import first_scan


def write_photos(data: Path, folder: Path, count: int) -> None:
    """Each with its own bytes, so that none is known from another."""
    sources = sorted((data / "sports").rglob("*.jpg"))
    folder.mkdir()
    for number, source in enumerate(islice(cycle(sources), count)):
        with Image.open(source) as photo:
            turn = number // len(sources)
            changed = ImageEnhance.Brightness(photo.convert("RGB")).enhance(1 - turn / 100)
            changed.save(folder / f"{number:05}.jpg", quality=90, comment=str(number))


def measured(path: Path, name: str) -> tuple[float, float]:
    """Seconds on the clock, and of processor time."""
    before = sum(os.times()[2:4])
    run = first_scan(path)
    processor_s = sum(os.times()[2:4]) - before
    print(f"{name}: {run}, {processor_s / run.seconds:.2f} cores busy")
    return run.seconds, processor_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=500)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home, "photos")
        write_photos(given.data, folder, given.photos)
        archive = Path(shutil.make_archive(str(folder), "zip", folder))
        first_scan(folder / "00000.jpg")  # fills the system's caches
        loose = measured(folder, f"{given.photos} photos in a folder")
        zipped = measured(archive, "the same in a ZIP")
    clock, processor = (a / b for a, b in zip(zipped, loose, strict=True))
    print(f"the ZIP takes {clock:.2f}x the time and {processor:.2f}x the processor time")


if __name__ == "__main__":
    main()
