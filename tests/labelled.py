"""Small labelled sets: upright stripes stand in for the positive class, level ones for the rest."""

import cv2
import numpy as np

from clips import write_clip
from vidfilter.training.cache import Cache
from vidfilter.training.reader import ExampleReader
from vidfilter.workers.tasks import Context


def quiet_reader(cache, library=None, max_shot=5.0, jobs=0):
    """A reader that lists its notes in `notes`."""
    notes = []
    reader = ExampleReader(Cache(cache), library, max_shot, jobs, notes.append, lambda x, *_: x)
    reader.notes = notes
    return reader


def reader_here(cache, library=None, max_shot=5.0):
    """A reader that runs its tasks in this process, and lists them in `tasks`."""
    reader = quiet_reader(cache, library, max_shot)
    reader.tasks = []

    def run(tasks, description):
        context = Context(b"", lambda *_: None)
        context.shared = reader._needs
        reader.tasks += tasks.values()
        return ((index, task(context)) for index, task in tasks.items())

    reader._run = run
    return reader


def stripes(seed, upright):
    rng = np.random.default_rng(seed)
    wave = np.sin(np.arange(64) * rng.uniform(0.7, 0.8) + rng.uniform(0, 6))
    grey = np.broadcast_to(wave if upright else wave[:, None], (64, 64))
    colours = rng.uniform(125, 135, 3) + grey[..., None] * [90, 50, 20]
    return np.clip(colours + rng.normal(0, 12, (64, 64, 1)), 0, 255).astype(np.uint8)


def write_example(path, seed, upright):
    """An image or, for any other extension, a clip of a few frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".png":
        cv2.imwrite(str(path), stripes(seed, upright))
    else:
        write_clip(path, [stripes(seed, upright)] * 4)
    return path


def write_classes(root, count=6):
    """Folders with one clip and some images each. Returns the options that name them."""
    for upright, name in ((True, "positive"), (False, "negative")):
        for number in range(count):
            suffix = ".png" if number else ".mp4"
            write_example(root / name / f"{name}{number}{suffix}", 2 * number + upright, upright)
    return ["--positive", root / "positive", "--negative", root / "negative"]
