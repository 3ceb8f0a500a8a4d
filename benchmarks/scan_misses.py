"""What black borders and --fast cost in findings: python benchmarks/scan_misses.py DATA

The stand-in for explicit content is faces, as the starter finds them in the make-up clips.
"""

import argparse
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from footage import FPS, encoded, frames_of

from vidfilter import load_model, scan_video
from vidfilter.results import VideoResult

FACES = load_model(parts=["FACE_FEMALE", "FACE_MALE"])
BORDERS = {"letterbox": (120, 0), "pillarbox": (0, 160), "window-box": (240, 480)}
SIZE = (320, 240)
PASSAGES_S, TRIALS = (2, 5, 15), 20
KEY_FRAMES = {
    "key frames at cuts (x264's default)": {},
    "a key frame every 2 s": {"g": "50", "sc_threshold": "0"},
    "a key frame every 10 s": {"g": "250", "sc_threshold": "0"},
}


def borders(data: Path, models: list[str]) -> None:
    clips = sorted((data / "actions").glob("*/*.avi"))[::2]
    for kind, (top, left) in BORDERS.items():
        copies = [
            encoded(
                f"{kind}/{clip.stem}.mp4",
                (np.pad(rgb, [(top, top), (left, left), (0, 0)]) for rgb in frames_of(clip)),
                crf="18",
            )
            for clip in clips
        ]
        for model in (FACES, *map(load_model, models)):
            gaps = [
                abs(scan_video(clip, model).score - scan_video(copy, model).score)
                for clip, copy in zip(clips, copies, strict=True)
            ]
            print(f"{kind}, {model.name}: {sum(g <= 0.1 for g in gaps)} of {len(gaps)} within 0.1")


def with_passages(data: Path) -> tuple[Iterator[np.ndarray], list[tuple[float, int]]]:
    """Sport without faces, with a passage of faces at a random point after every 12 to 20 s."""
    results = [scan_video(clip, FACES) for clip in sorted((data / "actions").glob("*/*.avi"))]
    sport = [r.path for r in results if r.peak < 0.1]
    faces = cycle(r.path for r in results if min(k.score for k in r.keyframes) > 0.7)
    random = np.random.default_rng(0)
    lengths = random.permutation(PASSAGES_S * TRIALS)
    gaps = random.integers(12 * FPS, 20 * FPS, len(lengths))
    starts = (np.cumsum(gaps + lengths * FPS) - lengths * FPS) / FPS

    def frames() -> Iterator[np.ndarray]:
        filler = (rgb for clip in cycle(sport) for rgb in frames_of(clip, SIZE))
        for gap, seconds in zip(gaps, lengths, strict=True):
            yield from islice(filler, gap)
            passage = list(frames_of(next(faces), SIZE))
            yield from islice(cycle(passage + passage[::-1]), seconds * FPS)
        yield from islice(filler, 10 * FPS)

    return frames(), list(zip(starts.tolist(), lengths.tolist(), strict=True))


def found(result: VideoResult, passages: list[tuple[float, int]]) -> str:
    hits = [k.time_s for k in result.keyframes if k.score >= FACES.threshold]
    caught = [n for start, n in passages if any(0 <= t - start + 1e-3 < n for t in hits)]
    return ", ".join(f"{n} s: {caught.count(n)} of {TRIALS}" for n in PASSAGES_S)


def triage(data: Path) -> None:
    for number, (name, options) in enumerate(KEY_FRAMES.items()):
        frames, passages = with_passages(data)
        video = encoded(f"passages-{number}.mp4", frames, **options)
        for fast in (False, True):
            result = scan_video(video, FACES, fast=fast)
            assert result.fast == fast
            print(f"{name}, {'--fast' if fast else 'ordinary'}: {found(result, passages)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["borders", "triage"])
    parser.add_argument("--model", action="append", default=[], help="an SVM to try on borders")
    given = parser.parse_args()
    if given.only != "triage":
        borders(given.data, given.model)
    if given.only != "borders":
        triage(given.data)


if __name__ == "__main__":
    main()
