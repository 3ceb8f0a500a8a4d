"""How well `train --from-reviews` learns from few reviews, on harmless stand-ins.

    python benchmarks/learning_curves.py DATA [--cache DIR] [--orders]

`--orders` compares the orders in which files could be put to the reviewer.
Needs the embedder (`vidfilter embed`). Exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.extractors.signature import extractor_for, shipped_encoder
from vidfilter.media.keyframes import KeyframeReader
from vidfilter.media.source import Source
from vidfilter.rules import Rule
from vidfilter.training.fit_model import train_model
from vidfilter.training.metrics import video_confusion
from vidfilter.training.sampling import least_certain_first

SETS = {
    "basketball": ("actions/basketball", "actions/other"),
    "badminton": ("sports/badminton", "sports/table_tennis", "sports/tennis"),
}
REVIEWS = (10, 20, 45)
TARGETS = {10: 0.92, 45: 0.97}  # for basketball, with embeddings
DRAWS = 20
MIXED_VIDEOS, MIXED_KEYFRAMES, MIXED_POSITIVES = 10, 8, 2
BATCH, BATCHES = 10, 3  # reviews between two trainings, after five of each class


def load(data: Path, task: str, encoder, cache: Path) -> tuple[np.ndarray, np.ndarray]:
    files = [path for folder in SETS[task] for path in sorted((data / folder).iterdir())]
    return encode(data, task, files, encoder, cache)


def encode(data: Path, name: str, files, encoder, cache: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each keyframe's vector and file."""
    extractor = extractor_for(encoder)
    if not (stored := cache / f"{name}-{extractor.key}.npz").exists():
        rows = [
            (path, one.rgb)
            for path in files
            for one in KeyframeReader(Source.of(path.read_bytes()))
        ]
        paths = [path.relative_to(data).as_posix() for path, _ in rows]
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(stored, path=paths, vector=extractor.extract([rgb for _, rgb in rows]))
    with np.load(stored) as arrays:
        return arrays["vector"], arrays["path"]


def learn(encoder, vectors, labels, videos, *, multiple_instance=True):
    doubtful = labels if multiple_instance else None
    return train_model(encoder, vectors, labels, videos, videos, name="", doubtful=doubtful).model


def accuracy(encoder, vectors, labels, videos, reviews: int, rng) -> float:
    """On the files not reviewed. A third of the reviews, and five or more, are positive."""
    positives = max(5, round(reviews / 3))
    reviewed = [
        *rng.permutation(np.unique(videos[labels]))[:positives],
        *rng.permutation(np.unique(videos[~labels]))[: reviews - positives],
    ]
    seen = np.isin(videos, reviewed)
    model = learn(encoder, vectors[seen], labels[seen], videos[seen])
    scores = model.score(vectors[~seen])
    return video_confusion(labels[~seen], scores, videos[~seen], Rule(model.threshold)).accuracy


def mixed(encoder, vectors, labels, files, rng) -> list[float]:
    """The shares of unseen positive and harmless keyframes that come out positive, both ways.

    Videos are put together from keyframes, and most of an explicit one's are harmless.
    """
    order = np.argsort(rng.permutation(files.max() + 1)[files], kind="stable")
    videos, place = np.divmod(np.arange(2 * MIXED_VIDEOS * MIXED_KEYFRAMES), MIXED_KEYFRAMES)
    explicit = videos < MIXED_VIDEOS
    truth, rows = explicit & (place < MIXED_POSITIVES), np.empty(len(videos), int)
    rows[truth] = order[labels[order]][: truth.sum()]
    rows[~truth] = order[~labels[order]][: (~truth).sum()]
    unseen, shares = ~np.isin(files, files[rows]), []
    for on in (False, True):
        model = learn(encoder, vectors[rows], explicit, videos, multiple_instance=on)
        positive = Rule(model.threshold).is_positive(model.score(vectors))
        shares += [positive[unseen & labels].mean(), positive[unseen & ~labels].mean()]
    return shares


def least_alike(candidates: np.ndarray, looks: np.ndarray, reviewed: list[int]) -> list[int]:
    """A batch in which each file is the farthest from those before it and those reviewed."""
    batch: list[int] = []
    for _ in range(BATCH):
        nearest = (looks[candidates] @ looks[reviewed + batch].T).max(axis=1)
        batch.append(candidates[nearest.argmin()])
    return batch


def next_batch(order: str, left, peaks, looks, reviewed: list[int], rng) -> list[int]:
    if order in ("uncertain", "both"):
        left = left[least_certain_first(peaks[left], 0.5)][: 3 * BATCH]
    if order in ("diverse", "both"):
        return least_alike(left, looks, reviewed)
    return (rng.permutation(left) if order == "random" else left)[:BATCH].tolist()


def curves(encoder, vectors, labels, files, rng) -> dict[str, list[float]]:
    """For each order, the accuracy after each batch on a third of the files that is set aside."""
    classes = [rng.permutation(np.unique(files[rows])) for rows in (labels, ~labels)]
    aside = [file for members in classes for file in members[-len(members) // 3 :]]
    unseen, looks = np.isin(files, aside), np.zeros((files.max() + 1, vectors.shape[1]), np.float32)
    looks[files] = vectors

    def trained(reviewed: list[int]) -> tuple[np.ndarray, float]:
        seen, peaks = np.isin(files, reviewed), np.zeros(len(looks))
        scores = learn(encoder, vectors[seen], labels[seen], files[seen]).score(vectors)
        np.maximum.at(peaks, files, scores)
        judged = labels[unseen], scores[unseen], files[unseen]
        return peaks, video_confusion(*judged, Rule(0.5)).accuracy

    first = [file for members in classes for file in members[:5]]
    first_peaks, found = trained(first)[0], {}
    for order in ("random", "uncertain", "diverse", "both"):
        reviewed, peaks, found[order] = [*first], first_peaks, []
        for _ in range(BATCHES):
            left = np.setdiff1d(files, reviewed + aside)
            reviewed += next_batch(order, left, peaks, looks, reviewed, rng)
            peaks, right = trained(reviewed)
            found[order].append(right)
    return found


def compare_orders(data: Path, cache: Path) -> int:
    gains = []
    for name, encoder in (("siglip2", EMBEDDER), ("bossanova", shipped_encoder())):
        for task, folders in SETS.items():
            vectors, paths = load(data, task, encoder, cache)
            labelled = (
                np.char.startswith(paths, folders[0]),
                np.unique(paths, return_inverse=True)[1],
            )
            rngs = (np.random.default_rng([1, seed]) for seed in range(DRAWS))
            draws = [curves(encoder, vectors, *labelled, rng) for rng in rngs]
            for order in draws[0]:
                curve = np.mean([draw[order] for draw in draws], axis=0)
                gain = [np.mean(draw[order]) - np.mean(draw["random"]) for draw in draws]
                error = np.std(gain, ddof=1) / np.sqrt(DRAWS)
                print(
                    f"{name}, {task}, {order}: {', '.join(f'{one:.1%}' for one in curve)};"
                    f" {np.mean(gain):+.1%} ± {error:.1%} against random",
                    flush=True,
                )
                gains += gain if order == "uncertain" else []
    return int(np.mean(gains) <= 0)


def main(data: Path, cache: Path) -> int:
    missed, draws = False, range(DRAWS)
    for name, encoder in (("siglip2", EMBEDDER), ("bossanova", shipped_encoder())):
        sets = [load(data, task, encoder, cache) for task in SETS]
        vectors, paths = map(np.concatenate, zip(*sets, strict=True))
        files = np.unique(paths, return_inverse=True)[1]
        for task, (_, own_paths) in zip(SETS, sets, strict=True):
            labels, own = np.char.startswith(paths, SETS[task][0]), np.isin(paths, own_paths)
            for count in REVIEWS:
                labelled = (encoder, vectors[own], labels[own], files[own], count)
                found = [accuracy(*labelled, np.random.default_rng(seed)) for seed in draws]
                mean, worst = np.mean(found), min(found)
                print(f"{name}, {task}, {count} reviews: {mean:.1%}, worst draw {worst:.1%}")
                missed |= (name, task) == ("siglip2", "basketball") and mean < TARGETS.get(count, 0)
            labelled = (encoder, vectors, labels, files)
            shares = np.mean([mixed(*labelled, np.random.default_rng(seed)) for seed in draws], 0)
            print(
                "{}, {}, mostly harmless videos: finds {:.0%} with {:.1%} false alarms learning"
                " every keyframe, and {:.0%} with {:.1%} as train does".format(name, task, *shares),
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the vectors between runs")
    parser.add_argument("--orders", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = compare_orders if options.orders else main
        sys.exit(run(options.data, options.cache or Path(scratch)))
