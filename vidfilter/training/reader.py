"""Labelled files' keyframes, as vectors, scores or pictures: from library, cache or workers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.extractors.protocol import Extractor
from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import FoundFile
from vidfilter.library import Library
from vidfilter.media.source import OnDisk
from vidfilter.results import READER_VERSION, ReadSettings
from vidfilter.rules import voting
from vidfilter.scan.needs import Needs
from vidfilter.scan.tasks import Hash, Read
from vidfilter.scorers.protocol import stored_extractor
from vidfilter.training.cache import Cache
from vidfilter.workers.local import LocalPool
from vidfilter.workers.scheduler import run_tasks
from vidfilter.workers.tasks import Context, Limits, Task, TaskFailure


@dataclass(frozen=True)
class Example:
    """A video or a still image. `paths` lists all its identical copies."""

    paths: tuple[Path, ...]
    stamp: Stamp
    sha256: str
    positive: bool
    group: int

    @property
    def path(self) -> Path:
        return self.paths[0]


@dataclass(frozen=True, eq=False)
class Keyframes:
    """Row i is keyframe `indices[i]` of `examples[videos[i]]`. `videos` never decreases."""

    examples: Sequence[Example]
    videos: np.ndarray
    indices: np.ndarray

    @classmethod
    def of(cls, examples: Sequence[Example], counts: np.ndarray | int = 1) -> Self:
        """All the keyframes of examples that have `counts` of them."""
        videos = np.repeat(np.arange(len(examples)), counts)
        return cls(examples, videos, np.arange(len(videos)) - np.searchsorted(videos, videos))

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array([example.positive for example in self.examples], bool)[self.videos]

    @cached_property
    def groups(self) -> np.ndarray:
        return np.array([example.group for example in self.examples], int)[self.videos]

    def rows_of(self, video: int) -> slice:
        return slice(*np.searchsorted(self.videos, (video, video + 1)))

    def subset(self, wanted: np.ndarray) -> "Keyframes":
        """Those of the examples where `wanted` is True."""
        rows = wanted[self.videos]
        kept, videos = np.unique(self.videos[rows], return_inverse=True)
        return Keyframes([self.examples[video] for video in kept], videos, self.indices[rows])


class _Pictures(Extractor):
    """The keyframes themselves, as PNG, since learning a codebook takes several passes."""

    name, version, size, stored = "pictures", "1", 1, False

    def extract(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        return np.array([cv2.imencode(".png", rgb)[1].tobytes() for rgb in pictures], bytes)


PICTURES = _Pictures()


@dataclass
class ExampleReader:
    """Call `read`, and then take its outputs by their keys. It only reads the library."""

    cache: Cache
    library: Library | None
    max_shot: float
    jobs: int
    note: Callable[[str], None]
    track: Callable[[Iterable[Any], int, str], Iterator[Any]]  # shows progress through the items

    def __post_init__(self) -> None:
        self._settings = ReadSettings(self.max_shot, thumbnails=False, looks=False)
        self._needs = Needs()
        self._pool = LocalPool(self.jobs, self._needs, Limits())

    def close(self) -> None:
        self._pool.close()

    def hashes(self, files: Sequence[FoundFile]) -> list[str | TaskFailure]:
        library = self.library
        found: list[Any] = [library and library.unchanged_hash(f.path, f.stamp) for f in files]
        tasks = {i: Hash(OnDisk(f.path)) for i, f in enumerate(files) if not found[i]}
        for index, outcome in self._run(tasks, "Hashing"):
            found[index] = outcome if isinstance(outcome, TaskFailure) else outcome.sha256
        return found

    def why_unreadable(self, path: Path) -> str | None:
        """None if the file gives a keyframe."""
        ((_, outcome),) = self._run({0: Read(OnDisk(path), self._settings)}, "Reading")
        if isinstance(outcome, TaskFailure):
            return outcome.cause
        return None if outcome.keyframes else str(outcome.message)

    def read(self, examples: Sequence[Example], needs: Needs) -> Keyframes:
        """Decode, once, each file that lacks an output. Unreadable ones are noted and left out."""
        self._pool.close()
        self._needs, self._pool = needs, LocalPool(self.jobs, needs, Limits())
        counts, tasks = np.zeros(len(examples), int), {}
        problems: dict[int, str | None] = {}
        for index, example in enumerate(examples):
            stored = {key: self._stored(example, key) for key in needs.keys}
            if missing := frozenset(key for key in stored if stored[key] is None):
                tasks[index] = Read(OnDisk(example.path), self._settings, missing)
            for values, problem in filter(None, stored.values()):
                counts[index], problems[index] = len(values), problem
        for index, outcome in self._run(tasks, "Reading"):
            counts[index], problems[index] = self._keep(examples[index], outcome)
        for index, problem in sorted(problems.items()):
            if problem:
                what = "Using only a part of" if counts[index] else "Skipped"
                self.note(f"{what} {examples[index].path}: {problem}")
        if not counts.any():
            raise VidfilterError("too few examples: none of the files can be read")
        return Keyframes.of(examples, counts).subset(counts > 0)

    def values(self, keyframes: Keyframes, key: str) -> np.ndarray:
        """A scorer's scores or an extractor's vectors, with a row for each keyframe."""
        stored = (self._stored(example, key) for example in keyframes.examples)
        parts = (
            _take(found and found[0], keyframes.indices[keyframes.rows_of(video)])
            for video, found in enumerate(stored)
        )
        return _join(keyframes, enumerate(parts))

    def pictures(self, keyframes: Keyframes) -> Sequence[np.ndarray]:
        keys = [self._key(example, PICTURES.key) for example in keyframes.examples]
        return _CachedPictures(self.cache, keys, keyframes.videos, keyframes.indices)

    def encode(self, keyframes: Keyframes, extractor: Extractor) -> np.ndarray:
        """The vectors of keyframes whose pictures were read."""
        tasks = {}
        for video, example in enumerate(keyframes.examples):
            key, rows = self._key(example, PICTURES.key), keyframes.rows_of(video)
            tasks[video] = partial(_encode, extractor, self.cache, key, keyframes.indices[rows])
        return _join(keyframes, self._run(tasks, "Encoding"))

    def _key(self, example: Example, key: str) -> tuple[object, ...]:
        return key, example.sha256, self.max_shot, READER_VERSION

    def _stored(self, example: Example, key: str) -> tuple[np.ndarray, str | None] | None:
        """An output, and what was wrong with the file if anything was."""
        wanted = (example.sha256, self._settings, self._needs.only({key}))
        if self.library and (stored := _from_library(self.library, *wanted)):
            return stored
        cached = self.cache.load(self._key(example, key))
        return (cached["values"], str(cached["problem"])) if cached else None

    def _keep(self, example: Example, outcome: Any) -> tuple[int, str | None]:
        """Cache a worker's outputs. Returns how many keyframes there are, and any problem."""
        if isinstance(outcome, TaskFailure):
            return 0, outcome.cause
        try:
            example.stamp.confirm(example.path)
        except UnreadableError as error:
            return 0, str(error)
        for key, values in outcome.outputs.items():
            arrays = {"values": values, "problem": outcome.message or ""}
            self.cache.save(self._key(example, key), arrays)
        return len(outcome.keyframes), outcome.message

    def _run(self, tasks: Mapping[int, Task], description: str) -> Iterator[tuple[int, Any]]:
        """Each task's index and outcome, in any order."""
        return self.track(run_tasks(self._pool, tasks.items()), len(tasks), description)


def _from_library(
    library: Library, sha256: str, settings: ReadSettings, wanted: Needs
) -> tuple[np.ndarray, str | None] | None:
    """The one output in `wanted`. Scores are also computed from stored vectors."""
    scorer = wanted.scorers[0] if wanted.scorers else None
    extractor = stored_extractor(scorer) if scorer else wanted.extractors[0]
    with library.reading():
        model = library.model_id(scorer.fingerprint) if scorer else None
        if not (reading := library.find_reading(sha256, settings, model)):
            return None
        values = np.array(library.scores_of(reading.id, model))
        if not len(values) and extractor and library.has_vectors(extractor, reading.id):
            keyframes = library.keyframe_ids(reading.id)
            values = library.vectors_at(extractor, keyframes)
            values = scorer.score(values) if scorer else values
        values = values[voting(range(len(values)), library.votes(reading.id))]
        return (values, library.message_of(reading.id)) if len(values) else None


def _take(values: np.ndarray | None, indices: np.ndarray) -> np.ndarray:
    if values is None or len(values) <= indices.max():
        raise VidfilterError("a file that was read earlier no longer reads the same; run again")
    return values[indices]


def _join(keyframes: Keyframes, parts: Iterable[tuple[int, Any]]) -> np.ndarray:
    """One array from each video's rows, without holding them twice."""
    joined = np.empty(0)
    for video, part in parts:
        if isinstance(part, TaskFailure):
            raise VidfilterError(f"cannot encode {keyframes.examples[video].path}: {part.cause}")
        if not len(joined):
            joined = np.empty((len(keyframes.videos), *part.shape[1:]), part.dtype)
        joined[keyframes.rows_of(video)] = part
    return joined


class _CachedPictures(Sequence[np.ndarray]):
    """Picture i is number `indices[i]` under `keys[videos[i]]`. One video is in memory at once."""

    def __init__(
        self, cache: Cache, keys: Sequence[object], videos: np.ndarray, indices: np.ndarray
    ) -> None:
        self._load = lru_cache(maxsize=1)(cache.load)
        self._keys, self._videos, self._indices = keys, videos, indices

    def __len__(self) -> int:
        return len(self._videos)

    def __getitem__(self, row: Any) -> Any:
        cached = self._load(self._keys[self._videos[row]]) or {}
        (png,) = _take(cached.get("values"), self._indices[[row]])
        return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)


def _encode(
    extractor: Extractor, cache: Cache, key: object, indices: np.ndarray, context: Context
) -> np.ndarray:
    context.loading()  # the first picture may compile, which must not pass for a hang
    rows = []
    for rgb in _CachedPictures(cache, [key], np.zeros_like(indices), indices):
        rows.append(extractor.extract([rgb]))
        context.progress()
    return np.concatenate(rows)
