"""Making picture files, and reading them back without a model."""

import io

import cv2
import numpy as np
import pillow_heif
from PIL import Image

from sources import source_at
from vidfilter.media.pictures.reader import PictureReader


def photo(seed, width=320, height=240):
    """Smooth and coloured, with no border, so that it survives compression and is not cropped."""
    coarse = np.random.default_rng(seed).integers(40, 216, (height // 16, width // 16, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def encoded(kind, first, *others, mode=None, **options):
    first, *others = (Image.fromarray(one).convert(mode) for one in (first, *others))
    out = io.BytesIO()
    if kind == "HEIF":
        file = pillow_heif.from_pillow(first)
        for other in others:
            file.add_from_pillow(other)
        file.save(out, enc_params={"preset": "ultrafast"}, **options)
    else:
        first.save(out, kind, save_all=bool(others), append_images=others, **options)
    return out.getvalue()


def written(folder, content, name="picture"):
    (folder / name).write_bytes(content)
    return folder / name


def read(folder, content, **options):
    reader = PictureReader(source_at(written(folder, content)), **options)
    return reader, list(reader)


def shows(rgb, expected, within=8):
    expected = cv2.resize(expected, rgb.shape[1::-1], interpolation=cv2.INTER_AREA)
    return cv2.absdiff(np.ascontiguousarray(rgb), expected).mean() < within
