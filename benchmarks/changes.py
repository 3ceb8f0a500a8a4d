"""What a change costs beside a small and a large archive, and what a change of the rule costs.

python benchmarks/changes.py [ITEMS]
"""

import hashlib
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from vidfilter.fs.files import Stamp
from vidfilter.library import Library
from vidfilter.library.places import Item, Opening
from vidfilter.results import Analysis, KeyframePosition, ReadSettings
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import set_rule
from vidfilter.scorers.starter import Starter

PHOTOS, MODEL = 100, Starter()


def fill(library: Library, count: int) -> list[str]:
    """An archive of photos whose scores are spread evenly. Returns their hashes."""
    hashes = [hashlib.sha256(b"%d" % number).hexdigest() for number in range(count)]
    set_rule(library, MODEL, Rule(0.6))
    path, rest = Path("/photos.zip"), (ReadSettings(), library.model().id)
    with library.writing():
        for number, sha256 in enumerate(hashes):
            outputs = {MODEL.fingerprint: [number / count]}
            photo = Analysis(
                status="ok", keyframes=[KeyframePosition(0, 0, 1, 0, 0)], outputs=outputs
            )
            library.record_analysis(path, sha256, photo, *rest)
        library.record_analysis(path, "zip", Analysis(status="no_video", holds_items=True), *rest)
        library.record_items("zip", Opening(True), [Item(f"{one}.jpg", one) for one in hashes])
        library.record_file(path, Stamp(1, 0, 0, 1), "zip")
    return hashes


def milliseconds(work: Callable[[str], object], hashes: list[str]) -> float:
    start = time.process_time()
    for sha256 in hashes:
        work(sha256)
    return 1000 * (time.process_time() - start) / len(hashes)


def measure(count: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, Library(Path(folder, "a.db"), create=True) as lib:
        hashes, stamp = fill(lib, count)[:PHOTOS], Stamp(1, 0, 0, 0)
        changes = {
            "a known photo at a new path": lambda one: lib.record_file(Path("/", one), stamp, one),
            "a ban on one item": lambda one: lib.set_verdicts({one: "explicit"}),
            "its undo": lambda one: lib.undo(),
        }
        times = {name: milliseconds(work, hashes) for name, work in changes.items()}
        times["a threshold that moves a tenth"] = milliseconds(
            lambda _: set_rule(lib, MODEL, Rule(0.5)), hashes[:1]
        )
    return times


if __name__ == "__main__":
    items = int(sys.argv[1]) if sys.argv[1:] else 20_000
    small, large = measure(2 * PHOTOS), measure(items)
    print(f"CPU time beside an archive of {2 * PHOTOS} items, and of {items:,}")
    for name in small:
        print(
            f"{name:32}{small[name]:8.2f} ms{large[name]:9.2f} ms{large[name] / small[name]:7.1f}x"
        )
