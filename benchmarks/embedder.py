"""The 8-bit embedder beside its full-precision graph: CPU time, cosine, start-up and memory.

python benchmarks/embedder.py DATA [PICTURES]
"""

import random
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from vidfilter.extractors import embedding, onnx_runtime, store
from vidfilter.media.conversion import thumbnail, thumbnail_rgb

SETS = "sports", "action_frames", "scene15"


def thumbnails(data: Path, count: int) -> list[bytes]:
    jpegs = []
    for name in SETS:
        for path in random.Random(0).sample(sorted(data.glob(f"{name}/*/*")), count // len(SETS)):
            picture = Image.open(path).convert("RGB")
            picture.thumbnail((320, 320))
            jpegs.append(thumbnail(np.asarray(picture)))
    return jpegs


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def main(data: Path, count: int) -> None:
    jpegs, embedder, process = thumbnails(data, count), embedding.EMBEDDER, psutil.Process()
    _, start_s = timed(embedder.from_thumbnails, [])
    embedder.from_thumbnails(jpegs[:1])
    print(f"start {start_s:.2f} s, {process.memory_info().rss / 1e6:.0f} MB resident")
    exact = onnx_runtime.open_session(store.models_folder() / embedding.NAME / "vision.onnx")
    rows = []
    for jpeg in jpegs:  # in turns, so that a busy machine slows both alike
        picture = Image.fromarray(thumbnail_rgb(jpeg)).resize((224, 224), Image.Resampling.BILINEAR)
        (full,), full_s = timed(exact.run, None, {"input": np.asarray(picture)})
        vectors, int8_s = timed(embedder.from_thumbnails, [jpeg])
        rows.append((full[0] @ vectors[0], full_s, int8_s))
    cosines, full_s, int8_s = np.array(rows).T
    print(f"CPU ms a keyframe: 8 bits {1e3 * int8_s.mean():.0f}, full {1e3 * full_s.mean():.0f}")
    print(
        f"cosine of {len(rows)}: mean {cosines.mean():.4f}, lowest {np.sort(cosines)[:3].round(4)}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 60)
