"""What second opinions and calibration cost in a large library, and which keyframes resemble.

    python benchmarks/second_opinions.py [--videos N]
    python benchmarks/second_opinions.py --resemblance DATA [--cache DIR]

The second needs the embedder, and exits 1 if stand-ins of different classes resemble each other.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from generated_library import generate_library, random_signatures
from learning_curves import SETS, encode, load

from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.extractors.signature import extractor_for, shipped_encoder
from vidfilter.library import Library
from vidfilter.library.vectors import LEAST_COSINE
from vidfilter.operations import calibration, spot_check
from vidfilter.operations.rescoring import rescore
from vidfilter.rules import Rule
from vidfilter.scorers.starter import Starter
from vidfilter.scorers.svm import SvmModel


def more_files(data: Path) -> list[Path]:
    """Two frames of each source video, and two sports that look alike."""
    frames = [one for one in sorted(data.glob("action_frames/*/*")) if "Archery" not in one.name]
    sources = [[*same] for _, same in groupby(frames, lambda one: one.name.rsplit("_", 1)[0])]
    photos = [
        one for name in ("boxing", "wwe") for one in sorted(data.glob(f"sports/{name}/*"))[:50]
    ]
    return [one for same in sources for one in (same[0], same[-1])] + photos


def names(path: Path) -> tuple[str, str, str]:
    """The class, the source video and the clip."""
    if path.name.startswith("v_"):
        return path.name.split("_")[1], path.stem.rsplit("_", 1)[0], path.stem
    return path.parent.name, str(path), str(path)


def resemblance(data: Path, cache: Path) -> int:
    confused = False
    for encoder in (EMBEDDER, shipped_encoder()):
        sets = [load(data, task, encoder, cache) for task in SETS]
        sets.append(encode(data, "more", more_files(data), encoder, cache))
        vectors, paths = map(np.concatenate, zip(*sets, strict=True))
        cosines = vectors.astype(np.float32) @ vectors.T.astype(np.float32)
        kind, source, clip = (
            one[:, None] == one for one in np.array([*map(names, map(Path, paths))]).T
        )
        key = extractor_for(encoder).key
        close = cosines >= LEAST_COSINE[key]
        same_source, same_kind, other_kind = (
            (close & pairs).any(axis=1)[pairs.any(axis=1)].mean()
            for pairs in (source & ~clip, kind & ~source, ~kind)
        )
        print(
            f"{key} at {LEAST_COSINE[key]}: of {len(vectors)} keyframes, {same_source:.0%} resemble"
            f" another clip of their video, {same_kind:.0%} another video of their class, and"
            f" {other_kind:.1%} another class, whose highest cosine is {cosines[~kind].max():.3f}"
        )
        confused |= other_kind > 0
    return int(confused)


def timed(title: str, function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    print(f"{title}: {time.process_time() - start:.3f} s of CPU", flush=True)
    return result


def speed(path: Path, videos: int) -> None:
    generate_library(path, videos)
    rng = np.random.default_rng(0)
    alone = SvmModel.on_signatures(random_signatures(4, rng), np.zeros(4), intercept=-5)
    with Library(path) as library:
        files = list(library.records())
        positive = [file.sha256 for file in files if file.label != "clean"]
        clean = [file.sha256 for file in files if file.label == "clean"]
        library.set_verdicts(dict.fromkeys(positive[:100] + clean[:100], "safe"))
        library.set_verdicts(dict.fromkeys(positive[100:200], "explicit"))
        timed("calibrate", calibration.calibrate, library, 0.05)
        timed("draw a spot check", spot_check.draw, library, 100)
        rescore(library, replace(alone, brings=Starter()), Rule(0.5))
        doubted = sum(file.reason == "second_opinion" for file in library.records())
        print(f"{doubted:,} of {videos:,} videos get a second opinion")
        timed("a verdict on a false alarm", library.set_verdicts, {positive[-1]: "safe"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--videos", type=int, default=50_000)
    parser.add_argument("--resemblance", metavar="DATA", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the vectors between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.resemblance:
            sys.exit(resemblance(options.resemblance, options.cache or Path(scratch)))
        speed(Path(scratch, "library.db"), options.videos)
