"""Make the example clips from photos that scikit-image ships: python examples/make_examples.py"""

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from skimage import data

FOLDER = Path(__file__).parent
SIZE, FPS = (320, 240), 12
CLIPS = {
    "launch.mp4": ["astronaut", "rocket", "hubble_deep_field"],
    "portrait.mp4": ["astronaut"],
    "cat.mp4": ["chelsea"],
    "morning.mp4": ["coffee", "grass"],
}
TRAINING = {
    "positive": ["chelsea"] * 6,
    "negative": ["coffee", "rocket", "astronaut", "brick", "grass", "hubble_deep_field"],
}


def shot(name: str, random: np.random.Generator, seconds: float) -> Iterator[np.ndarray]:
    """A slow pan across the upper part of a photo."""
    photo = getattr(data, name)()
    photo = np.dstack([photo] * 3) if photo.ndim == 2 else photo
    height, width = photo.shape[:2]
    scale = min(width / SIZE[0], height / SIZE[1]) * random.uniform(0.7, 0.9)
    room = np.array([width, height]) - scale * np.array(SIZE)
    start, end = random.uniform(0, (1, 0.3), (2, 2)) * room
    for left, top in np.linspace(start, (start + end) / 2, round(seconds * FPS)):
        view = np.array([[scale, 0, left], [0, scale, top]])
        yield cv2.warpAffine(photo, view, SIZE, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)


def write(path: Path, photos: list[str], random: np.random.Generator, seconds: float) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=FPS, options={"crf": "29"})
        stream.width, stream.height = SIZE
        for name in photos:
            for rgb in shot(name, random, seconds):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))


def main() -> None:
    random = np.random.default_rng(0)
    for name, photos in CLIPS.items():
        write(FOLDER / "clips" / name, photos, random, seconds=2)
    for kind, photos in TRAINING.items():
        for number, photo in enumerate(photos, 1):
            name = f"{'cat' if kind == 'positive' else 'other'}{number}.mp4"
            write(FOLDER / "train" / kind / name, [photo], random, seconds=1)


if __name__ == "__main__":
    main()
