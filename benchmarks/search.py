"""A search of 500,000 embeddings, beside a bare read: python benchmarks/search.py FILE

FILE is made if it is missing, and takes 4.5 GB.
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
from generated_library import generate_library

from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.library import Library
from vidfilter.operations.search import nearest_videos


def unit_vectors(count: int, rng: np.random.Generator) -> np.ndarray:
    rows = rng.standard_normal((count, EMBEDDER.size), np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    path, rng = parser.parse_args().file, np.random.default_rng(0)
    if not path.exists():
        generate_library(path)
    with Library(path) as library:
        lacking = library.keyframes_lacking(EMBEDDER)
        for start in range(0, len(lacking), 10_000):
            group = lacking[start : start + 10_000]
            library.record_vectors(EMBEDDER.key, group, unit_vectors(len(group), rng))
        library.build_index(EMBEDDER)
        searches, reads = [], []
        for _ in range(5):
            start = time.perf_counter()
            assert len(nearest_videos(library, EMBEDDER, unit_vectors(1, rng), limit=20)) == 20
            searches.append(time.perf_counter() - start)
            with library.reading() as db:
                count = sum(1 for _ in db.execute("SELECT vector FROM vectors"))
            reads.append(time.perf_counter() - start - searches[-1])
    search, read = map(statistics.median, (searches, reads))
    print(f"{count:,} keyframes: {search:.2f} s, {search / read:.2f}x a bare read of the vectors")


if __name__ == "__main__":
    main()
