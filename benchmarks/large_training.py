"""What the Nystroem map loses against the exact kernel, and what more keyframes gain.

    python benchmarks/large_training.py DIR

DIR holds a folder of photos for each class, as 15-Scenes does. Keyframes are random crops of the
photos, every third class is positive, and the test crops come from photos kept out of training.
Exits 1 if the map loses more than a point of accuracy.
"""

import argparse
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import average_precision_score

from vidfilter.extractors.signature import SIGNATURE, shipped_encoder
from vidfilter.training.fit_model import train_model
from vidfilter.training.sampling import MAX_KEYFRAMES
from vidfilter.training.svm.fitting import EXACT_LIMIT

CROP = 128
CROPS_BY_PHOTO = [4] * 1000 + [6] * 3400
TEST_KEYFRAMES = 4000  # the first thousand photos
LARGEST_LOSS = 0.01


def crop_signatures(path: Path, count: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    rgb = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
    corners = rng.integers(np.maximum(np.subtract(rgb.shape[:2], CROP), 1), size=(count, 2))
    return SIGNATURE.extract([rgb[top : top + CROP, left : left + CROP] for top, left in corners])


def labelled_crops(folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each crop's signature, label and photo."""
    classes = sorted({path.parent for path in folder.glob("*/*.jpg")})
    photos = [
        (path, number % 3 == 0)
        for number, class_folder in enumerate(classes)
        for path in sorted(class_folder.glob("*.jpg"))
    ]
    if len(photos) < len(CROPS_BY_PHOTO):
        sys.exit(f"DIR must hold {len(CROPS_BY_PHOTO):,} .jpg photos, in folders")
    photos = [photos[index] for index in np.random.default_rng(0).permutation(len(photos))]
    crops = [crop_signatures(photos[i][0], count, i) for i, count in enumerate(CROPS_BY_PHOTO)]
    sources = np.repeat(np.arange(len(crops)), CROPS_BY_PHOTO)
    return np.concatenate(crops), np.array([positive for _, positive in photos])[sources], sources


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    signatures, labels, sources = labelled_crops(parser.parse_args().folder)
    accuracies = []
    for count, limit in ((EXACT_LIMIT, EXACT_LIMIT), (EXACT_LIMIT, 0), (MAX_KEYFRAMES, 0)):
        rows, start = slice(TEST_KEYFRAMES, TEST_KEYFRAMES + count), time.process_time()
        data = (signatures[rows], labels[rows], sources[rows], sources[rows])
        model = train_model(shipped_encoder(), *data, name="", exact_limit=limit).model
        seconds = time.process_time() - start
        scores, truth = model.score(signatures[:TEST_KEYFRAMES]), labels[:TEST_KEYFRAMES]
        accuracies.append(np.mean((scores >= model.threshold) == truth))
        print(
            f"{count:6,} keyframes, {'exact' if limit else 'Nystroem':8}  {seconds:3.0f} s of CPU"
            f"  accuracy {accuracies[-1]:.1%}  AP {average_precision_score(truth, scores):.1%}",
            flush=True,
        )
    return int(accuracies[0] - accuracies[1] > LARGEST_LOSS)


if __name__ == "__main__":
    sys.exit(main())
