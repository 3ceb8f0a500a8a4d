"""From examples to a row for each keyframe, in parallel and through the cache.

With an encoder that is already learnt, only its vectors are cached. Learning one takes several
passes over the keyframes, and only then are the pictures cached.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.features.encoder import FrameEncoder
from vidfilter.fs.files import Stamp
from vidfilter.media.keyframes import READER_VERSION, KeyframeReader
from vidfilter.scorers.protocol import Scorer
from vidfilter.scorers.svm import SvmModel
from vidfilter.training.cache import Cache
from vidfilter.training.examples import Example
from vidfilter.training.isolation import RunTasks
from vidfilter.training.progress import Progress
from vidfilter.workers.tasks import Context, TaskFailure

Convert = Callable[[np.ndarray], Any]
_PICTURES = "pictures"


@dataclass(frozen=True, eq=False)
class Keyframes:
    """The keyframes of `examples`, one example after another; `counts` says how many each has."""

    examples: Sequence[Example]
    counts: np.ndarray

    @cached_property
    def videos(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.examples)), self.counts)

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array([example.positive for example in self.examples], bool)[self.videos]

    @cached_property
    def groups(self) -> np.ndarray:
        return np.array([example.group for example in self.examples], int)[self.videos]

    def subset(self, wanted: np.ndarray) -> "Keyframes":
        """Those of the examples where `wanted` is True."""
        return Keyframes(list(compress(self.examples, wanted)), self.counts[wanted])


class _Rows(NamedTuple):
    values: Any
    problem: str | None


@dataclass(frozen=True)
class _Source:
    """The side of the work that runs in the workers."""

    cache: Cache
    max_shot: float

    def read(self, kind: str, convert: Convert, example: Example, context: Context) -> _Rows:
        """`convert` of each keyframe, cached under `kind`."""

        def decode() -> tuple[Any, str | None]:
            reader = KeyframeReader(
                example.path, max_shot=self.max_shot, on_progress=context.progress
            )
            values = _convert_all(convert, (picture.rgb for picture in reader), context)
            if Stamp.of(example.path) != example.stamp:
                raise UnreadableError("the file changed while it was being read")
            return values if kind == _PICTURES else np.array(values), reader.damage

        try:
            key = (kind, example.sha256, self.max_shot, READER_VERSION)
            return _Rows(*self.cache.get(key, decode))
        except UnreadableError as error:
            return _Rows([], str(error))

    def pictures(self, example: Example, context: Context) -> _Rows:
        return self.read(_PICTURES, _pack, example, context)

    def count_pictures(self, example: Example, context: Context) -> _Rows:
        pictures, problem = self.pictures(example, context)
        return _Rows(np.zeros(len(pictures), bool), problem)

    def convert_pictures(self, convert: Convert, example: Example, context: Context) -> _Rows:
        pictures, problem = self.pictures(example, context)
        return _Rows(np.array(_convert_all(convert, map(_unpack, pictures), context)), problem)


def _convert_all(convert: Convert, pictures: Iterable[np.ndarray], context: Context) -> list[Any]:
    values: list[Any] = []
    for rgb in pictures:
        if not values:
            context.loading()  # the first call may compile, which must not pass for a hang
        values.append(convert(rgb))
        context.progress()
    return values


def _try_reading(path: Path, context: Context) -> str | None:
    try:
        next(iter(KeyframeReader(path, on_progress=context.progress)))
    except UnreadableError as error:
        return str(error)
    return None


class Extractor:
    """A file that cannot be read is reported through `progress`, once, and left out."""

    def __init__(self, cache: Cache, run: RunTasks, *, max_shot: float, progress: Progress) -> None:
        self.cache, self.max_shot, self.progress = cache, max_shot, progress
        self._source = _Source(cache, max_shot)
        self._run = run
        self._reported: set[str] = set()

    def why_unreadable(self, path: Path) -> str | None:
        """None if the file gives a keyframe."""
        ((_, outcome),) = self._run([partial(_try_reading, path)])
        return outcome.cause if isinstance(outcome, TaskFailure) else outcome

    def vectors(
        self, examples: Sequence[Example], encoder: FrameEncoder
    ) -> tuple[Keyframes, np.ndarray]:
        """float16, the precision in which a library keeps signatures."""
        task = partial(self._source.read, encoder.fingerprint, partial(_encode, encoder))
        return self._collect(task, examples, "Reading")

    def scores(self, examples: Sequence[Example], model: Scorer) -> tuple[Keyframes, np.ndarray]:
        if isinstance(model, SvmModel):
            keyframes, vectors = self.vectors(examples, model.encoder)
            return keyframes, model.score(vectors)
        task = partial(self._source.read, model.fingerprint, partial(_score, model))
        return self._collect(task, examples, "Scoring")

    def keep_pictures(self, examples: Sequence[Example]) -> Keyframes:
        """Decode the keyframes into the cache, for `pictures` and `encode_pictures`."""
        return self._collect(self._source.count_pictures, examples, "Reading")[0]

    def pictures(self, keyframes: Keyframes) -> Sequence[np.ndarray]:
        return _Pictures(self._source, keyframes)

    def encode_pictures(self, keyframes: Keyframes, encoder: FrameEncoder) -> np.ndarray:
        task = partial(self._source.convert_pictures, partial(_encode, encoder))
        return same_keyframes(keyframes, *self._collect(task, keyframes.examples, "Encoding"))

    def _collect(
        self, task: Callable[..., _Rows], examples: Sequence[Example], description: str
    ) -> tuple[Keyframes, np.ndarray]:
        values: list[Any] = [()] * len(examples)
        results = self._run(partial(task, example) for example in examples)
        for index, rows in self.progress.track(results, len(examples), description):
            values[index], problem = (
                _Rows([], rows.cause) if isinstance(rows, TaskFailure) else rows
            )
            example = examples[index]
            if problem and example.sha256 not in self._reported:
                self._reported.add(example.sha256)
                what = "Using only a part of" if len(values[index]) else "Skipped"
                self.progress.note(f"{what} {example.path}: {problem}")
        counts = np.array([len(rows) for rows in values], int)
        if not counts.any():
            raise VidfilterError("too few examples: none of the files can be read")
        keyframes = Keyframes(examples, counts).subset(counts > 0)
        return keyframes, np.concatenate([rows for rows in values if len(rows)])


def same_keyframes(expected: Keyframes, found: Keyframes, values: np.ndarray) -> np.ndarray:
    """`values`, if a later pass over the files found the keyframes that the first did."""
    if not np.array_equal(found.counts, expected.counts):
        raise VidfilterError("a file that was read earlier no longer reads the same; run again")
    return values


class _Pictures(Sequence[np.ndarray]):
    """Cached keyframes, loaded one example at a time."""

    def __init__(self, source: _Source, keyframes: Keyframes) -> None:
        self._keyframes = keyframes
        self._starts = np.cumsum(keyframes.counts) - keyframes.counts
        unwatched = Context(b"", lambda fraction: None)
        self._load = lru_cache(maxsize=1)(partial(source.pictures, context=unwatched))

    def __len__(self) -> int:
        return len(self._keyframes.videos)

    def __getitem__(self, index: Any) -> Any:
        video = self._keyframes.videos[index]
        example = self._keyframes.examples[video]
        pictures, problem = self._load(example)
        if len(pictures) != self._keyframes.counts[video]:
            raise VidfilterError(f"{example.path} no longer reads the same: {problem}")
        return _unpack(pictures[index - self._starts[video]])


def _encode(encoder: FrameEncoder, rgb: np.ndarray) -> np.ndarray:
    return encoder.encode(rgb).astype(np.float16)


def _score(model: Scorer, rgb: np.ndarray) -> float:
    return float(model.score([rgb])[0])


def _pack(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".png", rgb)[1].tobytes()


def _unpack(png: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED))
