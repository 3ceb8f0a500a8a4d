"""The share of each write that goes to keeping `changed_at`; filtered exports beside a whole one.

python benchmarks/changes.py [--videos N]
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import generated_library
from vidfilter.library.labelling import change_rule

from vidfilter.fs.files import Stamp
from vidfilter.library import Library, changes, undoing
from vidfilter.library.erasing import current_paths
from vidfilter.library.models import recent_models
from vidfilter.library.verdicts import set_verdicts
from vidfilter.operations.export import export_to_stream
from vidfilter.operations.record_filter import RecordFilter
from vidfilter.rules import Rule

COMMITS = 1000


def timed(work: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def commit_files(library: Library, hashes: list[str], folder: str) -> None:
    for sha256 in hashes:
        library.record_file(Path(folder, sha256), Stamp(1, 0, 0, 0), sha256)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--videos", type=int, default=50_000)
    videos = parser.parse_args().videos
    generated_library.record_analysis = without_vectors(generated_library.record_analysis)
    with tempfile.TemporaryDirectory() as folder:
        generated_library.generate_library(Path(folder, "library.db"), videos)
        print(f"{videos:,} videos; CPU time")
        with Library(Path(folder, "library.db")) as library:
            measure_exports(library)
            measure_writes(library)


def without_vectors(record: Callable[..., int]) -> Callable[..., int]:
    """They take gigabytes, and nothing here reads them."""

    def smaller(library, path, sha256, analysis, *rest):
        del analysis.outputs[generated_library.SIGNATURE.key]
        return record(library, path, sha256, analysis, *rest)

    return smaller


def measure_exports(library: Library) -> None:
    filters = {
        "all": RecordFilter(),
        "--under": RecordFilter([Path("/archive/001")]),
        "--decision block": RecordFilter(decisions=["block"]),
        "--since the last": RecordFilter(since=library.latest_change()),
    }
    for name, only in filters.items():
        seconds = timed(
            export_to_stream, library, text := io.StringIO(), "videos", "jsonl", only=only
        )
        print(f"export {name:22}{seconds:7.3f} s for {len(text.getvalue().splitlines()):,} records")


def measure_writes(library: Library) -> None:
    hashes = [sha256 for _, sha256 in current_paths(library)]
    model, refresh, spent = recent_models(library)[0][0], changes.refresh, []
    changes.refresh = lambda library: spent.append(timed(refresh, library))
    work = {
        "threshold to 0.5": (change_rule, model, Rule(0.5)),
        "threshold to 0.1": (change_rule, model, Rule(0.1)),
        "vote to any": (change_rule, model, Rule(0.1, "any")),
        "a verdict on all": (set_verdicts, dict.fromkeys(hashes, "safe")),
        "its undo": (undoing.undo,),
        f"{COMMITS:,} files, a commit each": (commit_files, hashes[:COMMITS], "/new"),
    }
    for name, (function, *arguments) in work.items():
        spent.clear()
        mark = library.latest_change()
        seconds = timed(function, library, *arguments)
        stamped = len(library.changed_since(mark))
        print(f"{name:29}{seconds:7.3f} s, of which {sum(spent):.3f} s to stamp {stamped:,}")


if __name__ == "__main__":
    main()
