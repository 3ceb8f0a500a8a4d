"""Harmless files under the names that the manual uses."""

import shutil
import tarfile
import zipfile

from PIL import Image

from clips import numbered_shots, scene, write_clip
from data_set_files import parquet

RED, BLUE = 0, 2
EXPLICIT_VERDICTS = 19  # as many as a miss rate of 5% needs

# What the Python examples leave to the reader.
PYTHON_PRELUDE = """
import numpy as np
from manual_stand_ins import BLUE, RED, tinted
images = [tinted(seed, (RED, BLUE)[seed % 2])[::2, ::2] for seed in range(12)]
labels, test_images, truth = ["red", "blue"] * 6, images[:2], np.array([[0, 1], [1, 0]])
"""


def tinted(seed, channel):
    picture = scene(seed) // 2
    picture[..., channel] += 120
    if channel == BLUE:  # so that the classifier below scores these lowest, and allows them
        picture[..., 1] = 0
    return picture


def write_pictures(folder, channel, seeds):
    folder.mkdir(parents=True)
    for seed in seeds:
        Image.fromarray(tinted(seed, channel)).save(folder / f"{seed}.jpg")


def write_stand_ins(root, examples):
    """Red pictures stand for explicit ones, and lie in folders named `bad`."""
    from classifiers import write_classifier

    shutil.copytree(examples, root / "examples")
    for name, count in {
        "videos": EXPLICIT_VERDICTS,
        "uploads": EXPLICIT_VERDICTS,
        "shard": 5,
        "evidence": 1,
    }.items():
        write_pictures(root / name / "bad", RED, range(count))
        write_pictures(root / name / "holiday", BLUE, range(100, 105))
        write_pictures(root / name / "unjudged", BLUE, [200])  # for a spot check
    (root / "known-explicit.txt").write_text(f"{'1' * 32}\n")
    (root / "programs.csv").write_text(f"name,sha1\na.dll,{'2' * 40}\n")
    (root / "dataset").mkdir()
    with tarfile.open(root / "dataset" / "00000.tar", "w") as shard:
        shard.add(root / "shard", ".")
    write_clip(root / "clip.mp4", numbered_shots([10, 10]))
    shutil.copy(root / "clip.mp4", root / "uploads" / "banned.mp4")
    Image.fromarray(tinted(300, BLUE)).save(root / "still.jpg")
    with zipfile.ZipFile(root / "backup.zip", "w") as archive:
        archive.write(root / "still.jpg", "holiday/a.jpg")

    pictures = [(root / "still.jpg").read_bytes(), b"no picture"]
    (root / "photos.parquet").write_bytes(parquet({"jpg": [*pictures, None]}))
    images = [{"bytes": one, "path": None} for one in pictures]
    (root / "train.parquet").write_bytes(parquet({"image": images}))

    # `models add` takes a folder before a name on the hub. This one looks for green.
    write_classifier(root / "Marqo" / "nsfw-image-detection-384", labels=("red", "nsfw", "blue"))
    _write_npdi(root)


def _write_npdi(root):
    """Its layout, with two folds."""
    classes = {"vPorn": RED, "vNonPornEasy": BLUE, "vNonPornDifficulty": BLUE}
    names = []
    for name, channel in classes.items():
        (root / name).mkdir()
        for _ in range(4):
            names.append(f"{name}{len(names)}")
            picture = tinted(len(names), channel)[:120, :160]
            write_clip(root / name / f"{names[-1]}.avi", [picture] * 3, codec="mpeg4")
    (root / "test").mkdir()
    for fold in range(2):
        (root / "test" / f"fold{fold}_video.txt").write_text("\n".join(names[fold::2]))
