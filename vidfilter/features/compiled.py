"""What the compiled inner loops share."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
import platformdirs

f32 = np.float32

# Lets sums be vectorised. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}
_SETTING_CACHE = threading.Lock()


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code in the user's cache if that is writable.

    Never beside the source, where Numba falls back to: pip would leave it behind on uninstalling.
    """
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    config: Any = numba.config
    with _SETTING_CACHE, suppress(RuntimeError):  # no place is writable
        given = config.CACHE_DIR  # read only while decorating, so others' functions keep theirs
        config.CACHE_DIR = given or str(platformdirs.user_cache_path("vidfilter") / "numba")
        try:
            cached: Any = numba.njit(cache=True, **options)(function)
        finally:
            config.CACHE_DIR = given
        if config.DISABLE_JIT or not cached.stats.cache_path.endswith("__pycache__"):
            return cached
    return numba.njit(**options)(function)


@compiled
def polar(xs: np.ndarray, ys: np.ndarray, lengths: np.ndarray, turns: np.ndarray) -> None:
    """Fill in each vector's length, and its angle from the x axis as a share of a turn, 0 to 1.

    Unlike the C library's atan2 this vectorises. The angle is right to float32's last bit or two.
    """
    for i in range(len(xs)):
        x, y = xs[i], ys[i]
        small, large = min(abs(x), abs(y)), max(abs(x), abs(y), f32(1e-30))
        # Past 22.5 degrees, measure from the diagonal, so that the series below converges quickly.
        diagonal = small > f32(0.41421356) * large
        t = (small - large if diagonal else small) / (small + large if diagonal else large)
        u = t * t
        series = f32(1 / 9) - u * (f32(1 / 11) - u * (f32(1 / 13) - u * f32(1 / 15)))
        series = f32(1) - u * (f32(1 / 3) - u * (f32(1 / 5) - u * (f32(1 / 7) - u * series)))
        turn = t * series * f32(0.5 / np.pi) + (f32(0.125) if diagonal else f32(0))
        turn = f32(0.25) - turn if abs(y) > abs(x) else turn
        turn = f32(0.5) - turn if x < 0 else turn
        turns[i] = f32(1) - turn if y < 0 else turn
        lengths[i] = np.sqrt(x * x + y * y)
