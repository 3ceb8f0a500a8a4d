"""Embedding a library's keyframes, and ranking them by a description, a file or a keyframe."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.extractors.embedding import EMBEDDER, Embedder
from vidfilter.extractors.protocol import Extractor, ReadsThumbnails
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.fs.files import Stamp, absolute
from vidfilter.library import Library
from vidfilter.media.source import OnDisk
from vidfilter.results import ReadSettings
from vidfilter.scan.needs import Needs
from vidfilter.scan.pools import compute_from_thumbnails
from vidfilter.scan.tasks import Read, ReadThumbnails
from vidfilter.workers.local import LocalPool, usable_cores
from vidfilter.workers.scheduler import run_tasks
from vidfilter.workers.tasks import Limits, Task, TaskFailure

_QUERY_KEYFRAMES = 16  # of a longer video, this many are compared, evenly spread
_KEYFRAMES_PER_TASK = 8  # each task's vectors are stored at once, so a stop loses little


class Match(NamedTuple):
    path: Path
    sha256: str
    keyframe_index: int
    time_s: float
    item: str | None
    similarity: float  # a cosine


def best_extractor(library: Library) -> Extractor:
    """The embedder if the library has embeddings, else the signature."""
    return EMBEDDER if library.has_any_vector(EMBEDDER) else SIGNATURE


def search_text(library: Library, text: str, *, limit: int) -> list[Match]:
    """The videos that best fit a description, each by its best keyframe."""
    if not text.strip():
        raise VidfilterError("the description is empty")
    if best_extractor(library) is not EMBEDDER:
        raise VidfilterError("the library has no embeddings; run `vidfilter embed` first")
    query = Embedder(threads=usable_cores()).embed_text(text)
    return nearest_videos(library, EMBEDDER, query[None], limit=limit)


def search_like(library: Library, path: Path, *, limit: int) -> list[Match]:
    """The videos nearest to a picture or to any of a video's keyframes."""
    extractor = best_extractor(library)
    try:
        queries = _vectors_of_file(library, extractor, absolute(path))
    except UnreadableError as error:
        raise VidfilterError(f"cannot search with {path}: {error}") from error
    return nearest_videos(library, extractor, queries, limit=limit)


def _vectors_of_file(library: Library, extractor: Extractor, path: Path) -> np.ndarray:
    with library.reading():
        reading_id = library.current_reading(library.unchanged_hash(path, Stamp.of(path)))
        keyframes = library.keyframe_ids(reading_id) if reading_id else []
        if reading_id and keyframes and library.has_vectors(extractor, reading_id):
            return library.vectors_at(extractor, _spread(keyframes))
    # Embedding is slow, so the keyframes are chosen first.
    later = isinstance(extractor, ReadsThumbnails)
    keys = frozenset[str]() if later else None
    with closing(LocalPool(1, Needs(extractors=[extractor]), Limits())) as pool:
        analysis = _run(
            pool, Read(OnDisk(path), ReadSettings(thumbnails=later), keys, usable_cores())
        )
        if not analysis.keyframes:
            raise UnreadableError(analysis.message)
        if later:
            return np.array(_run(pool, ReadThumbnails(_spread(analysis.thumbnails)))[extractor.key])
    return np.array(_spread(analysis.outputs[extractor.key]))


def _spread(keyframes: Sequence[Any]) -> list[Any]:
    places = np.linspace(0, len(keyframes) - 1, min(len(keyframes), _QUERY_KEYFRAMES))
    return [keyframes[round(place)] for place in places]


def _run(pool: LocalPool, task: Task) -> Any:
    ((_, outcome),) = run_tasks(pool, [(0, task)])
    if isinstance(outcome, TaskFailure):
        raise UnreadableError(outcome.cause)
    return outcome


def nearest_videos(
    library: Library, extractor: Extractor, queries: np.ndarray, *, limit: int
) -> list[Match]:
    best: dict[str, Match] = {}
    for match in _ranked(library, extractor, queries):
        best.setdefault(match.sha256, match)
        if len(best) == limit:
            break
    return list(best.values())


def find_similar(
    library: Library, sha256: str, keyframe_index: int, *, limit: int = 60
) -> list[Match]:
    """The other keyframes nearest to one, by embeddings if its video has them."""
    with library.reading():
        reading_id = library.current_reading(sha256)
        keyframes = library.keyframe_ids(reading_id) if reading_id else []
        if not (reading_id and 0 <= keyframe_index < len(keyframes)):
            raise VidfilterError("that keyframe is no longer in the library")
        extractor = EMBEDDER if library.has_vectors(EMBEDDER, reading_id) else SIGNATURE
        query = library.vectors_at(extractor, [keyframes[keyframe_index]])
    ranked = _ranked(library, extractor, query)
    return list(islice((one for one in ranked if one[1:3] != (sha256, keyframe_index)), limit))


def _ranked(library: Library, extractor: Extractor, queries: np.ndarray) -> Iterator[Match]:
    """Keyframes by falling similarity to the nearest query. Identical files count once."""
    keyframes, values = [np.empty(0, int)], [np.empty(0, np.float32)]
    for block in library.cosines(extractor, queries):
        keyframes.append(block.keyframes)
        values.append(block.values)
        checkpoint(block.progress)
    ids, similarities = np.concatenate(keyframes), np.concatenate(values)
    for row in np.argsort(-similarities):
        if found := library.locate_keyframe(int(ids[row])):
            for path, item in library.places_of(found[0])[:1]:
                yield Match(Path(path), *found, item, round(float(similarities[row]), 6))


class EmbedReport(NamedTuple):
    keyframes: int  # embedded now
    videos_left: int  # that still lack embeddings, for want of thumbnails that can be read


def embed_library(library: Library, *, jobs: int | None = None) -> EmbedReport:
    """Embed every keyframe that has a thumbnail and no embedding, and have later scans go on."""
    library.set_setting("embed", True)
    lacking, done = library.keyframes_lacking(EMBEDDER), 0
    groups = [
        lacking[start : start + _KEYFRAMES_PER_TASK]
        for start in range(0, len(lacking), _KEYFRAMES_PER_TASK)
    ]
    needs = Needs(extractors=[EMBEDDER])
    for keyframes, outputs in compute_from_thumbnails(library, needs, groups, jobs):
        library.record_vectors(EMBEDDER.key, keyframes, outputs[EMBEDDER.key])
        done += len(keyframes)
        checkpoint(done / len(lacking))
    library.build_index(EMBEDDER)
    return EmbedReport(done, library.count_readings_lacking(EMBEDDER))
