"""Finding altered copies: python benchmarks/copies.py DATA [--clips N] [--hours H] [--only PART]

`recall` needs ffmpeg, and DATA/../tools/make_altered_copies.sh; the copies are kept between runs.
`pictures` alters photos. `stills` saves frames of banned videos. `surroundings` bans N pages and
some framed clips, and tries others of their design. `time` is the share of a scan. `scale` is a
library of made-up hashes, which is kept too and takes 2 GB for each 1,000 hours. Times are CPU's.
`crowds` is 500 copies of a clip, and 500 videos with one intro.
"""

import argparse
import hashlib
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import combinations, islice
from pathlib import Path
from unittest import mock

import av
import cv2
import numpy as np
from edited_copies import FRAMINGS, framed, page
from footage import FOLDER, FPS, encoded, film_minute, frames_of
from generated_hashes import add_reading, altered, generate_library, track
from threadpoolctl import threadpool_limits

from vidfilter import load_model
from vidfilter.extractors.frame_hashes import FrameHasher
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.features.pdq import pdq_hashes
from vidfilter.library import Library
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.media.pictures.reader import PictureReader
from vidfilter.media.source import Source
from vidfilter.operations.copies import all_copies
from vidfilter.results import ReadSettings
from vidfilter.scan import read
from vidfilter.scan.needs import Needs

PICTURE_EDITS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "squeezed": lambda rgb: cv2.imdecode(
        cv2.imencode(".jpg", cv2.resize(rgb, None, fx=0.5, fy=0.5), [1, 30])[1], 1
    ),
    "mirrored": lambda rgb: rgb[:, ::-1],
    "turned": np.rot90,
    "cropped": lambda rgb: rgb[
        len(rgb) // 20 : -len(rgb) // 20, rgb.shape[1] // 20 : -rgb.shape[1] // 20
    ],
    "graded": lambda rgb: cv2.convertScaleAbs(rgb, alpha=1.2, beta=5),
    "logo": lambda rgb: cv2.rectangle(
        rgb.copy(),
        (rgb.shape[1] // 25, int(0.84 * len(rgb))),
        (int(0.29 * rgb.shape[1]), int(0.94 * len(rgb))),
        (230, 230, 230),
        -1,
    ),
}
_INDEX_ROW_BYTES = 24
# The data sets hold these twice.
SAME_FOOTAGE = {
    ("v_BasketballDunk_g01_c07", "v_BasketballDunk_g11_c02"),
    ("tennis/00000748", "tennis/00000771"),
}


@contextmanager
def new_library() -> Iterator[Library]:
    with tempfile.TemporaryDirectory() as folder, Library(Path(folder, "l"), create=True) as new:
        yield new


def judge(library: Library, contents: list[str]) -> None:
    library.set_verdicts(dict.fromkeys(contents, "explicit"))


def shares(library: Library) -> dict[str, tuple[str, float]]:
    with library.reading() as db:
        return {row[0]: row[1:] for row in db.execute("SELECT * FROM explicit_copies")}


def video_hashes(path: Path) -> bytes:
    hasher = FrameHasher()
    for _ in KeyframeReader(Source.of(path.read_bytes()), observer=hasher):
        pass
    return hasher.packed()


def picture_hashes(rgb: np.ndarray, quality: int = 85) -> bytes:
    """Of the picture saved as a JPEG."""
    jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    hasher = FrameHasher()
    for _ in PictureReader(Source.of(jpeg), observer=hasher):
        pass
    return hasher.packed()


def report(originals: dict[str, bytes], copies: dict[str, bytes]) -> None:
    """Copies are named ORIGINAL.KIND."""
    kinds, others = Counter(name.rpartition(".")[2] for name in copies), set()
    for order, hashes in (("after", originals | copies), ("before", copies | originals)):
        with new_library() as library:
            for name, packed in hashes.items():
                add_reading(library, name, packed)
            judge(library, list(originals))
            found, pairs = shares(library), list(library.matching_pairs())
        matched = {tuple(sorted(side.sha256 for side in pair)) for pair in pairs}
        named = [name for name in copies if (name.rpartition(".")[0], name) in matched]
        blocked = Counter(
            name.rpartition(".")[2] for name in named if found.get(name, ("", 0))[1] >= 0.5
        )
        print(f"Scanned {order} their originals: {len(named)} of {len(copies)} found, ", end="")
        print(f"{blocked.total()} blocked:", ", ".join(f"{k} {blocked[k]}" for k in kinds))
        sources = {name: name if name in originals else name.rpartition(".")[0] for name in hashes}
        others |= {
            pair
            for pair in matched
            if sources[pair[0]] != sources[pair[1]]
            and not originals.keys().isdisjoint(pair)
            and tuple(sorted(map(sources.get, pair))) not in SAME_FOOTAGE
        }
    possible = len(list(combinations(originals, 2))) + len(copies) * (len(originals) - 1)
    print(f"Other pairs that matched: {len(others)} of {possible:,}", *sorted(others)[:20])


def recall(data: Path, count: int, offset: int) -> None:
    clips, folder = sorted(data.glob("actions/*/*.avi")), FOLDER / "altered"
    script, filler = data.parent / "tools/make_altered_copies.sh", data / "films/bikes.mp4"
    copies, behind = {}, fillers(data)
    for clip in clips[offset :: -(-len(clips) // count)]:
        if not (folder / f"{clip.stem}.compiled.mp4").exists():
            subprocess.run(["bash", script, clip, filler, folder], check=True)
        copies |= {path.stem: video_hashes(path) for path in sorted(folder.glob(f"{clip.stem}.*"))}
        for kind in FRAMINGS:
            seed = clips.index(clip)
            copies[f"{clip.stem}.{kind}"] = framed_hashes(
                clip, kind, behind[seed % 2], seed, "framed"
            )
    report({clip.stem: video_hashes(clip) for clip in clips}, copies)


def pictures(data: Path) -> None:
    originals, copies, behind = {}, {}, fillers(data)[0][0]
    for number, path in enumerate(sorted(data.glob("sports/*/*.jpg"))):
        name, rgb = f"{path.parent.name}/{path.stem}", photo(path)
        originals[name] = picture_hashes(rgb)
        for kind, edit in PICTURE_EDITS.items() if number % 6 == 0 else ():
            copies[f"{name}.{kind}"] = picture_hashes(edit(rgb))
        for kind in FRAMINGS if number % 6 == 0 else ():
            copies[f"{name}.{kind}"] = picture_hashes(next(framed(kind, [rgb], [behind], number)))
    report(originals, copies)


def photo(path: Path) -> np.ndarray:
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def fillers(data: Path) -> list[list[np.ndarray]]:
    films = data / "films/bbb_0_30.webm", data / "films/tears_of_steel_battle.webm"
    return [
        list(islice(frames_of(film, (640, 360)), start, start + 5 * FPS))
        for film, start in zip(films, (200, 100), strict=True)
    ]


def framed_hashes(clip: Path, kind: str, filler: list[np.ndarray], seed: int, folder: str) -> bytes:
    frames = framed(kind, islice(frames_of(clip), 5 * FPS), filler, seed)
    return video_hashes(encoded(f"{folder}/{clip.stem}.{kind}.mp4", frames, crf="26"))


def caught(
    bans: dict[str, bytes], others: dict[str, bytes], *, bans_first: bool = True
) -> list[str]:
    """The others that are copies of the bans."""
    with new_library() as library:
        for name, packed in (bans | others if bans_first else others | bans).items():
            add_reading(library, name, packed)
        judge(library, list(bans))
        return [name for name in shares(library) if name in others]


def as_release_2(still: bytes) -> bytes:
    """It stored the first entry alone, with none of the later flags."""
    return still[:6] + bytes([still[6] & 3]) + still[7:120]


def stills(data: Path, count: int, offset: int) -> None:
    """Fast action is a frame whose hash differs by 64 bits from the one a quarter second before."""
    clips = sorted(data.glob("actions/*/*.avi"))
    groups = {"clips": clips[offset :: -(-len(clips) // count)], "films": data.glob("films/*")}
    for group, paths in groups.items():
        bans, taken, fast = {}, {}, set()
        for path in paths:
            bans[path.stem], recent = video_hashes(path), deque(maxlen=7)
            for number, rgb in enumerate(frames_of(path)):
                square = cv2.resize(rgb[..., 1], (64, 64), interpolation=cv2.INTER_AREA)
                recent.append(pdq_hashes(square))
                if number % 11 == offset % 11:
                    taken[name := f"{path.stem}.{number}"] = picture_hashes(rgb, 75)
                    if np.bitwise_count(recent[0] ^ recent[-1]).sum() >= 64:
                        fast.add(name)
        for order in ("after", "before"):
            found = caught(bans, taken, bans_first=order == "after")
            print(
                f"Stills of {group}, scanned {order} them: {len(found)} of {len(taken)} found, "
                f"and {len(fast.intersection(found))} of {len(fast)} in fast action"
            )


def surroundings(data: Path, count: int, offset: int) -> None:
    """One of each group is banned. The rest have its surroundings, and another picture."""
    photos = sorted(data.glob("sports/*/*.jpg"))
    totals: dict[str, Counter[str]] = {"new": Counter(), "old": Counter()}
    for seed in range(offset * count, (offset + 1) * count):
        advert, *chosen = map(photo, random.Random(seed).sample(photos, 10))
        banned, *pages = (page(rgb, advert, seed, n) for n, rgb in enumerate(chosen))
        others = {f"other pages.{n}": picture_hashes(rgb) for n, rgb in enumerate(pages)}
        others["the same text.0"] = picture_hashes(page(chosen[1], advert, seed, 0))
        others["the page again.0"] = picture_hashes(cv2.resize(banned, None, fx=0.7, fy=0.7), 50)
        others["its photo.0"] = picture_hashes(chosen[0])
        ban = picture_hashes(banned)
        for age, packed in ("new", ban), ("old", as_release_2(ban)):
            totals[age].update(name.partition(".")[0] for name in caught({"ban": packed}, others))
    for age, found in totals.items():
        print(f"Of {count} {age} bans of pages, with {8 * count} others, copies:", dict(found))
    clips, behind = sorted(data.glob("actions/*/*.avi")), fillers(data)
    for kind in FRAMINGS:
        wrong = 0
        for seed in range(offset * count, offset * count + count // 5):
            ban, *rest = (
                framed_hashes(clip, kind, behind[seed % 2], seed, f"alike-{seed}")
                for clip in random.Random(seed).sample(clips, 4)
            )
            wrong += len(caught({"ban": ban}, dict(zip("abc", rest, strict=True))))
        print(f"Other clips in the same {kind}: {wrong} of {3 * (count // 5)} are copies")


def scan_time(name: str, paths: list[Path]) -> None:
    """The hasher's calls are timed inside a real read, and the timer's own cost is taken off."""
    needs, spent, calls = Needs([load_model()], [SIGNATURE]), 0.0, 0

    def timed(method: Callable) -> Callable:
        def call(*arguments):
            nonlocal spent, calls
            start = time.thread_time()
            result = method(*arguments)
            spent, calls = spent + time.thread_time() - start, calls + 1
            return result

        return call

    read.read_source(
        Source.of(paths[0].read_bytes()), needs, ReadSettings(fast=True)
    )  # loads the model
    for _ in range(10_000):
        timed(int)()
    timer_s, spent, calls, matching = spent / calls, 0.0, 0, 0.0
    methods = {
        one: timed(getattr(FrameHasher, one)) for one in ("add_frame", "add_picture", "packed")
    }
    with new_library() as library, mock.patch.multiple(FrameHasher, **methods):
        start = time.process_time()
        for path in paths:
            packed = read.read_source(
                Source.of(path.read_bytes()), needs, ReadSettings()
            ).frame_hashes
            matching -= cpu(add_reading, library, f"bare {path}", b"")
            matching += cpu(add_reading, library, str(path), packed)
        hashing = spent - calls * timer_s
        rest = time.process_time() - start - spent - matching
        with library.reading() as db:
            (size,) = db.execute(
                """SELECT (SELECT sum(length(packed)) FROM frame_hashes)
                + ? * (SELECT count(*) FROM hash_index)""",
                (_INDEX_ROW_BYTES,),
            ).fetchone()
    decoding = sum(cpu(decode, path) for path in paths)
    print(
        f"{name}: hashing adds {hashing / rest:.1%}, and matching and storing "
        f"{matching / rest:.1%}, to {1000 * rest / len(paths):.0f} ms a file; together "
        f"{(hashing + matching) / decoding:.1%} of a plain decode; {size / len(paths):,.0f} bytes"
    )


def decode(path: Path) -> None:
    with av.open(str(path)) as container:
        container.streams.video[0].thread_count = 1
        deque(container.decode(video=0), maxlen=0)


def cpu(function: Callable, *arguments, **options) -> float:
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


COLD = """import sys, time, psutil, numpy, pathlib
from vidfilter.library import Library
from generated_hashes import add_reading
packed, start = sys.stdin.buffer.read(), time.process_time()
with Library(pathlib.Path(sys.argv[1])) as library, library.writing() as db:
    add_reading(library, "upload", packed)
    library.refresh()
    row = db.execute("SELECT share FROM explicit_copies WHERE sha256 = 'upload'").fetchone()
    megabytes = psutil.Process().memory_info().rss / 1e6
    seconds = time.process_time() - start
    print(f"{seconds:.3f} s, {megabytes:.0f} MB, share {row[0] if row else 0:.2f}")
    library.erase({"upload": []})
"""


def scale(data: Path, hours: int) -> None:
    path = FOLDER / f"hashes-{hours}h.db"
    if not path.exists():
        generate_library(path, hours, data)
    rng = np.random.default_rng(1)
    with Library(path) as library, library.reading() as db:
        first = db.execute("SELECT packed FROM frame_hashes WHERE content = 1").fetchone()[0]
    uploads = {
        f"a new video of {seconds} s": track(4 * seconds, rng, data) for seconds in (5, 600, 3600)
    }
    uploads["a copy of a judged hour"] = altered(first, rng)
    for name, packed in uploads.items():
        print(f"{hours:,} hours, in a new process, {name}: ", end="", flush=True)
        subprocess.run(
            [sys.executable, "-c", COLD, path], input=packed, cwd=Path(__file__).parent, check=True
        )
    with Library(path) as library:
        print(f"Listing: {cpu(lambda: list(all_copies(library))):.2f} s", end=" ")
        print(f"for {sum(1 for _ in all_copies(library)):,} pairs;", end=" ")
        print(f"groups: {cpu(library.copy_groups):.2f} s")
        judged = [hashlib.sha256(b"1").hexdigest()]
        library.set_verdicts(dict.fromkeys(judged))
        print(f"A verdict: {1000 * cpu(judge, library, judged):.1f} ms")


def crowds(data: Path) -> None:
    rng = np.random.default_rng(2)
    clip = track(40, rng, data)
    makers = {
        "copies of one clip": lambda: altered(clip, rng),
        "videos with one intro": lambda: track(120, rng, data, intro=altered(clip, rng)),
    }
    for name, make in makers.items():
        names = [hashlib.sha256(bytes(number)).hexdigest() for number in range(500)]
        with new_library() as library:
            times = [cpu(add_reading, library, one, make()) for one in names]
            verdict, found = cpu(judge, library, names[-1:]), len(shares(library))
            print(
                f"500 {name}: {10 * sum(times[100:200]):.0f} ms each for the second hundred, "
                f"{10 * sum(times[400:]):.0f} for the last; a verdict takes {verdict:.2f} s and "
                f"finds {found}; judging the rest takes {cpu(judge, library, names[:-1]):.2f} s"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clips", type=int, default=6, help="how many to copy, of 93")
    parser.add_argument("--offset", type=int, default=0, help="the first of them")
    parser.add_argument("--hours", type=int, default=1000)
    parser.add_argument(
        "--only",
        choices=["recall", "pictures", "stills", "surroundings", "time", "scale", "crowds"],
    )
    given = parser.parse_args()
    cv2.setNumThreads(1)
    FOLDER.mkdir(exist_ok=True)

    def times() -> None:
        scan_time("Small clips", sorted(given.data.glob("actions/*/*.avi"))[::2])
        scan_time("Photos", sorted(given.data.glob("sports/*/*.jpg"))[::10])
        scan_time("720p", [given.data / "films/bbb_0_30.webm"])
        scan_time("1080p H.264", [film_minute(given.data)])

    parts = {
        "recall": lambda: recall(given.data, given.clips, given.offset),
        "pictures": lambda: pictures(given.data),
        "stills": lambda: stills(given.data, given.clips, given.offset),
        "surroundings": lambda: surroundings(given.data, given.clips, given.offset),
        "time": times,
        "scale": lambda: scale(given.data, given.hours),
        "crowds": lambda: crowds(given.data),
    }
    with threadpool_limits(1):
        for name, part in parts.items():
            if given.only in (None, name):
                part()


if __name__ == "__main__":
    main()
