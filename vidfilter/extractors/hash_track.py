"""The stored form of a video's perceptual hashes."""

import numpy as np

TICKS_PER_S = 4
CUT, SAMPLE = 1, 2  # flags: a shot starts here; only the first tick was seen
PAGE, INSET = 4, 8  # mostly blank and text; a window that may be an advert, or scenery
# Layers: the whole picture at each tick; frames of fast action between ticks; each further one is
# a window in the picture. Release 2 stored only the first.
WHOLE, BETWEEN, WINDOW = 0, 1, 2

# A key word has the signs of KEY_BITS low frequencies of the middle of the picture, which logos and
# captions leave alone. After them come the numbers of its least certain bits, five bits each.
BANDS, KEY_BITS, WEAK_BITS = 3, 26, 6
# Frequencies as (row, column), lowest first. A key has some of them, and then their transposes.
CELLS = np.array(sorted(((i, j) for j in range(16) for i in range(j)), key=lambda c: (sum(c), c)))
_HALVES = CELLS[: BANDS * KEY_BITS // 2].reshape(-1, BANDS, 2).swapaxes(0, 1)
KEY_CELLS = np.concatenate([_HALVES, _HALVES[..., ::-1]], axis=1)

# A track is an array of these, by layer and time. Black and flat frames have a hash of all zeros.
# Each has two views: the picture, and what is left of it when the frame is cropped by a tenth.
# In the layer BETWEEN they are two frames instead.
ENTRY = np.dtype(
    [
        ("tick", "<u4"),
        ("ticks", "<u2"),  # for how long the picture stays
        ("flags", "u1"),
        ("layer", "u1"),
        ("hashes", "<u8", (2, 4)),
        ("words", "<i8", (2, BANDS)),
    ]
)
# The four edges of a window, from 0 to PLACES across the picture, lie above its key words.
PLACES, PLACE_SHIFT = 127, KEY_BITS + 5 * WEAK_BITS
_MARGIN = 11  # of 64 pixels
_ORDERS = np.arange(KEY_CELLS.max() + 1)
_MIDDLE = np.cos(
    np.pi / (64 - 2 * _MARGIN) * np.outer(_ORDERS, np.arange(64 - 2 * _MARGIN) + 0.5), dtype="f4"
)


def key_words(squares: np.ndarray) -> np.ndarray:
    """From grey pictures (..., 64, 64) to (..., BANDS)."""
    middles = squares[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN].astype(np.float32)
    values = (_MIDDLE @ middles @ _MIDDLE.T)[..., KEY_CELLS[..., 0], KEY_CELLS[..., 1]]
    # Higher frequencies are weaker, and so is the noise in them.
    weakest = np.abs(values * (KEY_CELLS.sum(axis=-1) + 2)).argsort()[..., :WEAK_BITS]
    signs = (values > 0) @ (1 << np.arange(KEY_BITS))
    return signs | weakest @ (1 << KEY_BITS + 5 * np.arange(WEAK_BITS))


def distance(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How many bits differ, for hashes of four words along the last axis."""
    counts = [np.bitwise_count(hashes[..., word] ^ others[..., word]) for word in range(4)]
    return (counts[0] + counts[1]).astype(np.int16) + (counts[2] + counts[3])
