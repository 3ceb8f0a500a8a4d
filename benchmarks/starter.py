"""What the starter finds, and its false alarms: python benchmarks/starter.py DATA

Faces stand in for explicit content.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, product
from pathlib import Path

import av
import cv2
import numpy as np
from footage import FOLDER, FPS, frames_of

from vidfilter.media.borders import picture_box
from vidfilter.media.box import Box
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.media.side_bars import between_bars
from vidfilter.media.source import Source
from vidfilter.scorers.starter import DEFAULT_PARTS, Starter
from vidfilter.scorers.starter.network import run_network

Frames = list[np.ndarray]
FACE_PARTS = ("FACE_FEMALE", "FACE_MALE")
SMALL, SCREEN = (320, 240), (1920, 1080)
# Codec, quantiser, size, and frames from one key frame to the next.
COARSE = {
    "MPEG-4, quantiser 16, all key frames": ("mpeg4", 16, SMALL, 1),
    "MPEG-4, quantiser 31": ("mpeg4", 31, SMALL, 12),
    "MPEG-4, quantiser 12, 176 x 132": ("mpeg4", 12, (176, 132), 1),
    "FLV, quantiser 20, all key frames": ("flv", 20, SMALL, 1),
    "FLV, quantiser 31, 480 x 360": ("flv", 31, (480, 360), 1),
    "WMV, quantiser 20": ("wmv2", 20, SMALL, 3),
    "MPEG-1, quantiser 20, 352 x 288": ("mpeg1video", 20, (352, 288), 3),
    "MPEG-2, quantiser 24, all key frames": ("mpeg2video", 24, SMALL, 1),
}


def write(path: Path, frames: Iterable[np.ndarray], codec: str = "libx264", **options: str) -> Path:
    options = options or {"preset": "veryfast"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, FPS, options)
        for number, rgb in enumerate(frames):
            if number == 0:
                stream.height, stream.width = rgb.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))
    return path


def coarse(path: Path, clip: Frames, codec: str, q: int, size: tuple[int, int], gop: int) -> Path:
    frames = (cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC) for rgb in clip)
    return write(path.with_suffix(".avi"), frames, codec, qmin=str(q), qmax=str(q), g=str(gop))


def rescaled(path: Path, clip: Frames) -> None:
    first = coarse(path, clip, "mpeg4", 16, SMALL, 1)
    write(path.with_suffix(".mp4"), frames_of(first, (854, 640)))
    first.unlink()


def photo(path: Path, rgb: np.ndarray, quality: int) -> None:
    cv2.imwrite(f"{path}.jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])


def pasted(backdrop: np.ndarray, rgb: np.ndarray, x: int, y: int, w: int, h: int) -> np.ndarray:
    frame = backdrop.copy()
    frame[y : y + h, x : x + w] = cv2.resize(rgb, (w, h), interpolation=cv2.INTER_AREA)
    return frame


def makers(data: Path) -> Iterator[tuple[str, Callable[[Path, Frames], object]]]:
    """Each kind of file, and what makes one from a clip of a face."""
    random = np.random.default_rng(0)
    film = list(islice(frames_of(data / "films" / "bbb_0_30.webm", (960, 540)), 50, None, 40))
    sport = [next(frames_of(clip)) for clip in sorted(data.glob("actions/basketball/*"))]

    def window(path: Path, clip: Frames, width: int) -> None:
        backdrop = cv2.resize(film[random.integers(len(film))], SCREEN)
        size = width, width * 3 // 4
        place = random.integers(np.subtract(SCREEN, size))
        write(path.with_suffix(".mp4"), (pasted(backdrop, rgb, *place, *size) for rgb in clip[:4]))

    def sheet(path: Path, clip: Frames, count: int) -> None:
        cells = [sport[index] for index in random.integers(len(sport), size=count * count)]
        cells[random.integers(len(cells))] = clip[0]
        size = SCREEN[0] // count, SCREEN[0] // count * 3 // 4
        grid = np.reshape(
            [cv2.resize(cell, size) for cell in cells], (count, count, -1, size[0], 3)
        )
        photo(path, np.vstack([np.hstack(row) for row in grid]), 85)

    def passage(path: Path, clip: Frames) -> None:
        before, after = (sport[index] for index in random.choice(len(sport), 2, replace=False))
        frames = [before] * FPS + clip + [after] * FPS
        write(path.with_suffix(".mp4"), (cv2.resize(rgb, SMALL) for rgb in frames))

    for name, settings in COARSE.items():
        yield name, lambda path, clip, settings=settings: coarse(path, clip, *settings)
    yield "MPEG-4, quantiser 16, then enlarged in H.264", rescaled
    yield "JPEG, quality 10", lambda path, clip: photo(path, clip[0], 10)
    for width in (384, 256, 160):
        yield f"Window of {width} pixels in 1080p", lambda *given, n=width: window(*given, n)
    for count in (4, 6):
        yield f"Cell of a {count} x {count} sheet", lambda *given, n=count: sheet(*given, n)
    yield "Passage of half a second", passage


def made_files(data: Path) -> Path:
    folder = FOLDER / "starter"
    clips = sorted(data.glob("actions/other/*Apply*"))
    passages = [list(islice(frames_of(clip), FPS, FPS + FPS // 2)) for clip in clips]
    for name, make in makers(data):
        if not (folder / name).exists():
            (folder / name).mkdir(parents=True)
            for number, clip in enumerate(passages):
                make(folder / name / str(number), clip)
    return folder


def scanned(folders: list[Path], *options: str) -> dict[Path, list[dict]]:
    """The records of a scan, by the folder that holds each file."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "vidfilter", "scan", *folders, "--jobs=1", *options]
        command += ["--threshold=0.4"]  # the level at which its checks confirm a finding
        command += ["--format=jsonl", "--db=library.db", "--no-thumbnails"]
        output = subprocess.run(command, cwd=scratch, capture_output=True, text=True).stdout
    records = defaultdict(list)
    for record in map(json.loads, output.splitlines()):
        assert record["status"] == "ok", record
        records[next(f for f in folders if f in Path(record["path"]).parents)].append(record)
    assert len(records) == len(folders), "the scan failed"
    return records


def report(records: dict[Path, list[dict]]) -> None:
    for folder, files in sorted(records.items()):
        found = sum(record["label"] != "clean" for record in files)
        positive, keyframes = (
            sum(r[n] for r in files) for n in ("positive_keyframes", "keyframes")
        )
        print(
            f"  {folder.name}: {found} of {len(files)} files, {positive} of {keyframes} keyframes"
        )


def faces(data: Path) -> None:
    print("Faces found")
    report(scanned(list(made_files(data).iterdir()), f"--parts={','.join(FACE_PARTS)}"))


def alarms(data: Path) -> None:
    videos = [data / "actions", data / "films"]
    print("False alarms")
    report(scanned([data / "sports", data / "action_frames", *videos]))
    print("False alarms with --max-shot 0.5")
    report(scanned(videos, "--max-shot=0.5"))


def bars(data: Path) -> None:
    """How often bars beside a photo are cropped to within 1%, and photos as they are."""
    photos = [cv2.imread(str(path))[..., ::-1].copy() for path in sorted(data.glob("sports/*/*"))]
    print(f"Photos taken to have bars: {sum(bool(between_bars(rgb)) for rgb in photos)}")
    plain = [rgb for rgb in photos if picture_box(rgb) == Box.around(rgb)][::10]
    logo = cv2.putText(np.zeros((360, 640, 3), np.uint8), "TV 24", (8, 24), 0, 0.6, (255,) * 3, 2)
    backdrops = {
        "White": lambda rgb: np.full_like(logo, 255),
        "Blue": lambda rgb: np.full_like(logo, (20, 60, 220)),
        "Black with a logo": lambda rgb: logo,
        "Blurred": lambda rgb: cv2.GaussianBlur(cv2.resize(rgb, (640, 360)), (0, 0), 8),
    }
    for name, backdrop in backdrops.items():
        cropped = 0
        for rgb, bar in product(plain, (80, 218)):
            frame = pasted(backdrop(rgb), rgb, bar, 0, 640 - 2 * bar, 360)
            box = picture_box(cv2.imdecode(cv2.imencode(".jpg", frame)[1], cv2.IMREAD_COLOR))
            cropped += max(abs(box.left - bar), abs(640 - box.right - bar)) <= 6
        print(f"{name}: {cropped} of {2 * len(plain)} cropped")


def channels(data: Path) -> None:
    frames = [cv2.imread(str(path)) for path in sorted(data.glob("action_frames/Apply*/*"))]
    for name, step in (("RGB", -1), ("BGR", 1)):
        scores = np.array([run_network(bgr[..., ::step], FACE_PARTS)[1].max() for bgr in frames])
        print(f"{name}: {(scores >= 0.4).sum()} of {len(scores)}, mean score {scores.mean():.3f}")


def plain_look(images: list) -> None:
    for image in images:
        run_network(image.rgb, DEFAULT_PARTS)


def cost(data: Path) -> None:
    """The starter's CPU time on a film's keyframes, beside that of one plain look at each."""
    for film in sorted(data.glob("films/*")):
        images = [keyframe.image for keyframe in KeyframeReader(Source.of(film.read_bytes()))]
        times = []
        for look in (Starter().detect, plain_look) * 3:
            start = time.process_time()
            for first in range(0, len(images), 4):
                look(images[first : first + 4])
            times.append((time.process_time() - start) * 1000 / len(images))
        ours, plain = min(times[::2]), min(times[1::2])
        print(f"{film.name}: {ours:.0f} ms a keyframe, {ours / plain:.2f} times a plain look")


def main() -> None:
    parts = {part.__name__: part for part in (faces, alarms, bars, channels, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    for name in [given.only] if given.only else parts:
        parts[name](given.data.resolve())


if __name__ == "__main__":
    main()
