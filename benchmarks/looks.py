"""Passages that dissolve into a long take, and night footage: python benchmarks/looks.py DATA

The stand-in for explicit content is faces, as the starter finds them in the make-up clips.
"""

import argparse
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from footage import FPS, encoded, frames_of

from vidfilter import Scanner, load_model
from vidfilter.results import positive_segments

FACES, FOUND = load_model(parts=["FACE_FEMALE", "FACE_MALE"]), 0.4
SIZE, TRIALS, DISSOLVE_S = (320, 240), 20, 0.6
BACKGROUNDS = {
    "A fixed camera": "actions/basketball/v_Basketball_g08_c04.avi",
    "A cartoon": "films/bbb_0_30.webm",
    "Traffic, with many cuts": "films/bikes.mp4",
}
# Brightness, whether it is grey, and the deviation of its grain in brightness and in colour.
NIGHTS = {
    "Grainy infrared": (0.8, True, 9, 0),
    "12% of its brightness": (0.12, False, 2, 0),
    "22% of its brightness, with coloured grain": (0.22, False, 4, 4),
}


def endless(clip: Path) -> Iterator[np.ndarray]:
    frames = list(frames_of(clip, SIZE))
    return cycle(frames + frames[::-1])


def dissolved(background: Path, faces: list[Path], starts: list[float], seconds: int) -> Iterator:
    take, shown = endless(background), map(endless, faces)
    number = 0
    for start_s, face in zip(starts, shown, strict=False):
        while (time_s := number / FPS) < start_s + seconds + 2:
            away_s = max(start_s - time_s, time_s - start_s - seconds, 0)
            rgb, share = next(take), 1 - away_s / DISSOLVE_S
            yield (share * next(face) + (1 - share) * rgb).astype(np.uint8) if share > 0 else rgb
            number += 1


def passages(data: Path, faces: list[Path]) -> None:
    scanner = Scanner(FACES, jobs=1)
    for number, (name, background) in enumerate(BACKGROUNDS.items()):
        for seconds in (1, 2, 4):
            starts = np.cumsum(np.random.default_rng(1).uniform(7, 12, TRIALS) + seconds).tolist()
            frames = dissolved(data / background, faces[::-1], starts, seconds)
            result = scanner.scan(encoded(f"dissolves-{number}-{seconds}.mp4", frames, crf="20"))
            hits = [one for one in result.keyframes if one.score >= FOUND]
            segments, by_keyframe, errors = positive_segments(result.keyframes, FOUND), 0, []
            for start_s in starts:
                end_s = start_s + seconds
                inside = [
                    one for one in hits if abs(2 * one.time_s - start_s - end_s) < seconds + 1
                ]
                by_keyframe += any(one.votes for one in inside)
                errors += [
                    max(abs(one.start_s - start_s), abs(one.end_s - end_s))
                    for one in segments
                    if inside and one.start_s <= inside[0].time_s < one.end_s
                ]
            looks = sum(not one.votes for one in result.keyframes) / result.duration_s
            print(
                f"{name}, {seconds} s: {len(errors)} of {TRIALS} found, {by_keyframe} by keyframes;"
                f" {sum(error <= 1 for error in errors)} with both ends within 1 s;"
                f" {looks:.2f} looks a second"
            )
    scanner.close()


def at_night(clip: Path, light: float, is_grey: bool, grain: float, tint: float) -> Iterator:
    random = np.random.default_rng(0)
    for rgb in islice(frames_of(clip, SIZE), 2 * FPS):
        lit = light * (rgb.mean(axis=2, keepdims=True) if is_grey else rgb)
        noise = random.normal(0, grain, (*rgb.shape[:2], 1)) + random.normal(0, tint, rgb.shape)
        yield (lit + noise).clip(0, 255).astype(np.uint8)


def night(data: Path, faces: list[Path]) -> None:
    with Scanner(FACES, jobs=1) as finder, Scanner(jobs=1) as default:
        for number, (name, how) in enumerate(NIGHTS.items()):
            clips = [
                encoded(f"night-{number}/{clip.stem}.mp4", at_night(clip, *how), crf="20")
                for clip in faces
            ]
            found = sum(result.peak >= FOUND for result in finder.scan_many(clips))
            held = sum(result.decision != "allow" for result in default.scan_many(clips))
            print(f"{name}: the face in {found} of {len(clips)}; the default classes hold {held}")


def alarms(data: Path, faces: list[Path]) -> None:
    with Scanner(jobs=1) as scanner:
        results = list(scanner.scan_many([*data.glob("actions/*/*"), *data.glob("films/*")]))
    without = sum(max(one.voting_scores) >= one.rule.held_from for one in results)
    held = sum(one.decision != "allow" for one in results)
    looks = sum(len(one.scores) - len(one.voting_scores) for one in results)
    rate = looks / sum(one.duration_s for one in results)
    print(f"Of {len(results)} harmless videos {held} are held, and {without} by keyframes alone;")
    print(f"  they take {rate:.2f} looks a second")


def main() -> None:
    parts = {part.__name__: part for part in (passages, night, alarms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    for name in [given.only] if given.only else parts:
        parts[name](given.data, sorted(given.data.glob("actions/other/v_Apply*")))


if __name__ == "__main__":
    main()
