"""Clips and photos as an editor frames them: under captions, on a blur, in a window, on a page.

A seed chooses the design, so two pictures with one seed have the same surroundings.
"""

import random
from collections.abc import Iterable, Iterator
from itertools import cycle

import cv2
import numpy as np

FRAMINGS = ("bars", "blur", "window")
_WORDS = "when you see it wait for the end nobody told me this would happen today again"
_CANVASES = [(640, 360), (480, 360), (480, 480), (854, 480), (360, 640), (1280, 720)]


def _resized(rgb: np.ndarray, width: int, height: int) -> np.ndarray:
    method = cv2.INTER_AREA if width < rgb.shape[1] else cv2.INTER_CUBIC
    return cv2.resize(rgb, (width, height), interpolation=method)


def _paste(canvas: np.ndarray, rgb: np.ndarray, x: int, y: int, width: int, height: int) -> None:
    canvas[y : y + height, x : x + width] = _resized(rgb, width, height)


def _write(canvas: np.ndarray, chance: random.Random, x: int, y: int, size: int, most: int) -> None:
    ink = (0, 0, 0) if canvas[y, x].mean() > 110 else (255, 255, 255)
    text = " ".join(chance.choices(_WORDS.split(), k=most))
    cv2.putText(canvas, text, (x, y), 0, size / 30, ink, max(size // 12, 1), cv2.LINE_AA)


def framed(
    kind: str, frames: Iterable[np.ndarray], filler: list[np.ndarray], seed: int
) -> Iterator[np.ndarray]:
    for rgb, behind in zip(frames, cycle(filler)):
        chance, aspect = random.Random(seed), rgb.shape[1] / rgb.shape[0]
        if kind == "bars":
            width = chance.choice([320, 480, 640])
            height = 2 * round(width / aspect / 2)
            above, below = (
                2 * round(height * chance.uniform(0.05, 0.2)) * has
                for has in chance.choice([(1, 0), (0, 1), (1, 1)])
            )
            colour = chance.choice([(255, 255, 255), (0, 0, 0), (250, 220, 30), (30, 60, 140)])
            canvas = np.full((above + height + below, width, 3), colour, np.uint8)
            for top, bar in (0, above), (above + height, below):
                if bar:
                    _write(canvas, chance, 12, top + 2 * bar // 3, min(bar // 2, width // 14), 5)
            x, y = 0, above
        else:
            upright = [(360, 640), (540, 960), (480, 600)]
            wide, high = chance.choice(upright if kind == "blur" else _CANVASES)
            scale = chance.choice([1, 1, 0.9]) if kind == "blur" else chance.uniform(0.3, 0.7)
            width = round(scale * min(wide, high * aspect))
            height = min(round(width / aspect), high)
            if kind == "blur":
                blurred = cv2.GaussianBlur(_resized(rgb, 90, 160), (0, 0), chance.uniform(1.5, 5))
                dimmed = cv2.convertScaleAbs(blurred, alpha=chance.choice([1, 0.6]))
                canvas = cv2.resize(dimmed, (wide, high))
                x, y = (wide - width) // 2, round((high - height) * chance.choice([0.5, 0.3]))
            else:
                canvas = cv2.resize(behind, (wide, high))
                x, y = (
                    round(room * min(max(chance.uniform(-0.1, 1.1), 0), 1))
                    for room in (wide - width, high - height)
                )
        _paste(canvas, rgb, x, y, width, height)
        yield canvas


def page(photo: np.ndarray, advert: np.ndarray, seed: int, text_seed: int) -> np.ndarray:
    """A screenshot of a site. One site in three shows the same advert on every page."""
    chance, words = random.Random(seed), random.Random(text_seed)
    wide, high = chance.choice([(1920, 1080), (1366, 768), (1080, 1920), (1440, 900)])
    paper = chance.choice([(255, 255, 255), (255, 255, 255), (244, 240, 228), (28, 28, 32)])
    canvas = np.full((high, wide, 3), paper, np.uint8)
    top, left = chance.randrange(60, 180), chance.choice([0, wide // 8, wide // 6])
    for part in canvas[top:, :left], canvas[:top], canvas[-40:]:
        part[:] = [chance.randrange(256) for _ in range(3)]
    width = chance.choice([160, 200, 280, 400])
    x, y = left + chance.randrange(30, 120), top + chance.randrange(30, 120)
    height, size = 3 * width // 4, chance.randrange(14, 24)
    for line in range(y + size, high - 80, 8 * size // 5):
        start = x + width + 30 if line < y + height + 2 * size else x
        _write(canvas, words, start, line, size, words.randrange(8, 13))
    _paste(canvas, photo, x, y, width, height)
    if chance.random() < 1 / 3:
        _paste(canvas, advert, wide - 270, high - 270, 240, 200)
    return canvas
