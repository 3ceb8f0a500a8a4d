"""Tables 4 and 6 of Avila et al. (2013) on 15-Scenes, or on any folder with a folder per class.

python benchmarks/scene15.py DIR [--format jsonl] [--ablation]
"""

import argparse
import json
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from scene15_ablation import ablation
from scene15_kernels import (
    at_unit_length,
    bossa_parts,
    dot_products,
    gaussian,
    linear,
    variant,
    weighted_sum,
)
from scene15_protocol import INNER_FOLDS, Splits

from vidfilter.features import EncoderSettings, FrameEncoder, fit_encoder

SETTINGS = {
    "descriptor": "sift",
    "scales": 8,
    "mirror": True,
    "pca": 64,
    "words": 4096,
    "bins": 2,
    "lambda_max": 2,
    "gaussians": 256,
    "pyramid": 21,
    "level_weight": 0.5,
}
BOSSANOVA_WEIGHTS = (0.1, 0.25, 0.5)
SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png"}


def read_classes(folder: Path, per_class: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Grey images, and the number of each one's class."""
    classes = sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] != ".")
    if len(classes) < 2:
        raise ValueError(f"{folder} must hold a folder of images for each of two or more classes")
    images, labels = [], []
    for label, members in enumerate(classes):
        paths = sorted(path for path in members.glob("[!.]*") if path.suffix.lower() in SUFFIXES)
        if len(paths) <= per_class:
            raise ValueError(f"{members} has {len(paths)} images; it needs more than {per_class}")
        for path in paths:
            if (image := cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) is None:
                raise ValueError(f"cannot read {path}")
            images.append(image)
            labels.append(label)
    return images, np.array(labels)


def hard_assignments(encoder: FrameEncoder, images: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Dot products for three methods from one search: BOSSA's counts are a bag of words."""
    histograms, counts = bossa_parts(encoder.settings)
    views = [histograms, counts, lambda vector: np.sqrt(counts(vector))]
    rest, bag, root = dot_products(variant(encoder, encoder="bossa"), images, views)
    return {"bow": at_unit_length(bag), "root bow": at_unit_length(root), "bossa": rest + bag}


def comparison(
    encoder: FrameEncoder, images: Sequence[np.ndarray], splits: Splits
) -> Iterator[dict]:
    """A record for each row of Table 4, and for two more methods."""
    for name, dots in hard_assignments(encoder, images).items():
        yield splits.score(gaussian(dots)).record(name)
    (fisher,) = dot_products(variant(encoder, encoder="fisher"), images)
    yield splits.score(linear(fisher)).record("fisher")
    (bossanova,) = dot_products(variant(encoder, encoder="bossanova"), images)
    yield splits.score(gaussian(bossanova)).record("bossanova")
    for name, first in (("bossanova+fisher", gaussian), ("concatenated", linear)):
        sums = {w: weighted_sum(first(bossanova), linear(fisher), w) for w in BOSSANOVA_WEIGHTS}
        yield splits.score_best(sums).record(name)


def as_text(record: dict) -> str:
    if "share" in record:
        return f"{record['source']:22}{record['share']:6.1%} of the variation"
    line = f"{record['name']:22}{100 * record['accuracy']:5.1f} +/- {100 * record['spread']:.1f}"
    line += f"   by image {100 * record['image_accuracy']:.1f}"
    for pair, (low, high) in record.get("intervals", {}).items():
        line += f"   {pair} [{100 * low:.2f}, {100 * high:.2f}]"
    return line + (f"   mostly chose {record['choice']:g}" if record["choice"] else "")


def run(options: argparse.Namespace) -> Iterator[dict]:
    if options.splits < 2 or options.train < INNER_FOLDS:
        raise ValueError(f"it takes at least 2 splits and {INNER_FOLDS} training images a class")
    learnt = {"encoder": "bossanova" if options.ablation else "bossanova+fisher"}
    settings = EncoderSettings.from_dict(SETTINGS | dict(options.settings) | learnt)
    images, labels = read_classes(options.folder, options.train)
    splits = Splits(labels, options.splits, options.train)
    print(f"{len(images)} images; learning the codebook, without labels", file=sys.stderr)
    unlabelled = [images[index] for index in splits.training_sets[0]]
    encoder = fit_encoder(settings, unlabelled, max_descriptors=options.descriptors)
    print("encoding, and testing on each split", file=sys.stderr)
    return (ablation if options.ablation else comparison)(encoder, images, splits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR")
    add("--format", choices=["table", "jsonl"], default="table")
    add("--ablation", action="store_true", help="run Table 6 instead of Table 4")
    add("--splits", type=int, default=30)
    add("--train", type=int, default=100, help="training images a class")
    add("--descriptors", type=int, default=500_000, help="how many to learn the codebook from")
    add("--settings", type=json.loads, default={}, help="EncoderSettings to change, as JSON")
    options = parser.parse_args()
    start = time.monotonic()
    try:
        for record in run(options):
            print(json.dumps(record) if options.format == "jsonl" else as_text(record), flush=True)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(
        f"wall time {(time.monotonic() - start) / 60:.1f} min, "
        f"CPU time {time.process_time() / 60:.1f} min, peak memory {peak / 1e9:.1f} GB",
        file=sys.stderr,
    )


if __name__ == "__main__":
    main()
