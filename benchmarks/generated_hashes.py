"""Made-up tracks of hashes, correlated as those of real video are, and a large library of them.

A shot begins with the hashes of a real photo, blended from three so that they seldom repeat. So
its bits have the bias and correlation of real pictures. They then drift at the shot's own pace.
"""

import hashlib
import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from vidfilter.extractors.hash_track import CUT, ENTRY, KEY_BITS, TICKS_PER_S, key_words
from vidfilter.features.pdq import pdq_hashes
from vidfilter.library import Library
from vidfilter.library.copies.index import index_keys
from vidfilter.library.copies.track import Track
from vidfilter.results import Analysis, KeyframePosition, ReadSettings
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import set_rule
from vidfilter.scorers.starter import Starter

_SHOT_TICKS = 20
_VIDEO_TICKS = 600 * TICKS_PER_S
_COPIED = 20  # one video in so many also has a copy


@cache
def _photos(data: Path) -> np.ndarray:
    paths = [
        *data.glob("sports/*/*.jpg"),
        *data.glob("action_frames/*/*"),
        *data.glob("scene15/*/*"),
    ]
    greys = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(paths))
    squares = np.array(
        [
            [cv2.resize(view, (64, 64), interpolation=cv2.INTER_AREA) for view in _views(grey)]
            for grey in greys
        ]
    )
    photos = np.zeros(len(squares), ENTRY)
    photos["hashes"], photos["words"] = pdq_hashes(squares).view("<u8"), key_words(squares)
    return photos


def _views(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    y, x = (side // 20 for side in grey.shape)
    return grey, grey[y:-y, x:-x]


def _bits(shape: tuple[int, ...], halvings: int, rng: np.random.Generator) -> np.ndarray:
    """Words in which each bit is set with a chance of 1 / 2 ** halvings."""
    return np.bitwise_and.reduce(rng.integers(0, 2**64, (halvings, *shape), np.uint64))


def _words(entries: np.ndarray) -> np.ndarray:
    """The hashes and key words of each entry, as a writable row."""
    return entries.view("<u8").reshape(len(entries), -1)[:, 1:]


def _signs_only(changes: np.ndarray) -> np.ndarray:
    changes[..., 8:] &= np.uint64(2**KEY_BITS - 1)
    return changes


def track(ticks: int, rng: np.random.Generator, data: Path, intro: bytes = b"") -> bytes:
    photos, shots = _words(_photos(data)), -(-ticks // _SHOT_TICKS)
    first, second, third = photos[rng.integers(len(photos), size=(3, shots))]
    starts = first ^ _signs_only((first ^ second) & (first ^ third))  # the majority of three
    # A tick changes 3% of the bits, and two ticks in three of a quiet shot change none.
    steps = _signs_only(_bits((shots, _SHOT_TICKS, photos.shape[1]), 5, rng))
    steps[rng.random((shots, _SHOT_TICKS)) < rng.choice([0, 0.67], (shots, 1))] = 0
    entries = np.zeros(shots * _SHOT_TICKS, ENTRY)
    drift = np.bitwise_xor.accumulate(steps, axis=1)
    _words(entries)[:] = (starts[:, None] ^ drift).reshape(len(entries), -1)
    entries["flags"][::_SHOT_TICKS] = CUT
    entries = np.concatenate([np.frombuffer(intro, ENTRY), entries[:ticks]])
    entries["tick"], entries["ticks"] = np.arange(len(entries)), 1
    return entries.tobytes()


def altered(packed: bytes, rng: np.random.Generator) -> bytes:
    """With 3% of the bits changed."""
    entries = np.frombuffer(packed, ENTRY).copy()
    _words(entries)[:] ^= _signs_only(_bits(_words(entries).shape, 5, rng))
    return entries.tobytes()


def add_reading(library: Library, sha256: str, packed: bytes, seconds: float = 1.0) -> None:
    """Hashes are kept only for content that was read, here with one keyframe."""
    model = Starter()
    if not library.model():
        set_rule(library, model, Rule(0.5))
    analysis = Analysis(
        status="ok",
        frames=1,
        duration_s=seconds,
        keyframes=[KeyframePosition(0, 0, seconds, 0, 0)],
        outputs={model.fingerprint: [0.0]},
        frame_hashes=packed,
    )
    library.record_analysis(Path("/"), sha256, analysis, ReadSettings(), library.model().id)


def generate_library(path: Path, hours: int, data: Path) -> None:
    """A video of an hour and others of ten minutes, all judged explicit, and some copies.

    The judged videos are stored without being compared, since they share nothing.
    """
    rng, part = np.random.default_rng(0), path.with_suffix(".part")
    part.unlink(missing_ok=True)
    with Library(part, create=True) as library:
        rows, copies = [], []

        def add_file(name: str, ticks: int, packed: bytes = b"") -> str:
            sha256 = hashlib.sha256(name.encode()).hexdigest()
            add_reading(library, sha256, packed, ticks / TICKS_PER_S)
            library.record_file(Path(f"/{name}.mp4"), None, sha256)
            return sha256

        for content in range(1, 6 * hours - 4):
            ticks = _VIDEO_TICKS * (6 if content == 1 else 1)
            packed, footage = track(ticks, rng, data), json.dumps([[0, ticks / TICKS_PER_S]])
            with library.writing() as db:
                sha256 = add_file(str(content), ticks)
                hashed = "INSERT INTO hashed (id, sha256, fast, footage) VALUES (?, ?, 0, ?)"
                db.execute(hashed, (content, sha256, footage))
                db.execute("INSERT INTO frame_hashes VALUES (?, ?)", (content, packed))
                library.set_verdicts({sha256: "explicit"})
            keys = index_keys(Track(packed))
            rows.append(np.column_stack([keys.keys, 0 * keys.keys + content, *keys[1:]]))
            if content % _COPIED == 0:
                copies.append(altered(packed[: 60 * ENTRY.itemsize], rng))
        index = np.concatenate(rows)
        index = index[np.argsort(index[:, 0], kind="stable")]
        for chunk in np.array_split(index, len(index) // 200_000 + 1):
            with library.writing() as db:
                db.executemany("INSERT INTO hash_index VALUES (?, ?, ?, ?)", chunk.tolist())
        for number, packed in enumerate(copies):
            add_file(f"copy {number}", 60, packed)
    part.rename(path)
