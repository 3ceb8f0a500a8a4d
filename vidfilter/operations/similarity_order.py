"""An order of keyframes in which neighbours look alike.

The vectors are reduced to a few principal components, and split in two again and again by k-means.
The path always enters the nearer half first, and within a small group goes to the nearest point.
"""

from collections.abc import Sequence

import numpy as np

from vidfilter.checkpoint import checkpoint
from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.extractors.protocol import Extractor
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.library import Library

_COMPONENTS = 48
_BATCH = 500  # keyframes read at a time, and the sample from which the components come
_SMALL_GROUP = 32
_LEAST_SHARE = 0.05  # of a split, so that the depth stays logarithmic
_ROUNDS = 4


def similarity_order(library: Library, keyframes: Sequence[tuple[int, int]]) -> list[int]:
    """Indices into `keyframes`, each of which is a reading's id and a keyframe's index in it.

    Those with embeddings come first, then those with only signatures. Any that are no longer
    stored are left out.
    """
    embedded = library.has_any_vector(EMBEDDER)
    order: list[int] = []
    waiting = np.random.default_rng(0).permutation(len(keyframes)).tolist()
    for extractor in (EMBEDDER, SIGNATURE)[not embedded :]:
        numbers, reduced, basis = [], [], None
        for start in range(0, len(waiting), _BATCH):
            checkpoint((len(order) + start) / len(keyframes))
            batch = {number: keyframes[number] for number in waiting[start : start + _BATCH]}
            found, rows = _stored(library, extractor, batch)
            if found:
                # A batch with few vectors would give too few components to stand for the rest.
                basis = _basis(rows, len(waiting) > _BATCH) if basis is None else basis
                numbers += found
                reduced.append(rows @ basis)
        if numbers:
            order += [numbers[place] for place in path_through(np.concatenate(reduced))]
            done = set(numbers)
            waiting = [number for number in waiting if number not in done]
    return order


def _stored(
    library: Library, extractor: Extractor, keyframes: dict[int, tuple[int, int]]
) -> tuple[list[int], np.ndarray]:
    with library.reading():
        ids = {
            number: keyframe
            for number, (reading, index) in keyframes.items()
            if library.has_vectors(extractor, reading)
            for keyframe in library.keyframe_ids(reading)[index : index + 1]
        }
        rows = library.vectors_at(extractor, list(ids.values()))
    return list(ids), rows.astype(np.float32)


def _basis(sample: np.ndarray, more_follow: bool) -> np.ndarray:
    """Principal axes as columns, by way of the sample's small Gram matrix."""
    if more_follow and len(sample) <= _COMPONENTS:
        return np.random.default_rng(0).standard_normal((sample.shape[1], _COMPONENTS), np.float32)
    centred = sample - sample.mean(axis=0)
    axes = centred.T @ np.linalg.eigh(centred @ centred.T)[1][:, -_COMPONENTS:]
    return axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-4)


def path_through(points: np.ndarray) -> list[int]:
    """Every row once, with short steps between them, in O(n log n)."""
    path: list[int] = []
    groups, at = [np.arange(len(points))], points[0]
    while groups:
        group = groups.pop()
        if len(group) > _SMALL_GROUP:
            halves = _split(points[group])
            nearest = halves[_squared_distances(points[group], at).argmin()]
            groups += [group[halves != nearest], group[halves == nearest]]
            continue
        members, visited = points[group], np.zeros(len(group))
        for _ in group:
            step = (_squared_distances(members, at) + visited).argmin()
            at, visited[step] = members[step], np.inf
            path.append(int(group[step]))
    return path


def _squared_distances(points: np.ndarray, to: np.ndarray) -> np.ndarray:
    return np.square(points - to).sum(axis=1)


def _split(points: np.ndarray) -> np.ndarray:
    """Which of two clusters each point is in. Neither is empty."""
    centred = points - points.mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    least = max(int(_LEAST_SHARE * len(points)), 1)
    for _ in range(_ROUNDS):
        size = min(max(int((along > 0).sum()), least), len(points) - least)
        side = np.zeros(len(points), bool)
        side[np.argpartition(-along, size)[:size]] = True
        one, other = centred[side].mean(axis=0), centred[~side].mean(axis=0)
        along = (centred - (one + other) / 2) @ (one - other)
    return side
