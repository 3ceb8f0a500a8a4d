"""A rectangle of pixels."""

from typing import NamedTuple

import numpy as np


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, image: np.ndarray) -> "Box":
        return cls(0, 0, image.shape[1], image.shape[0])

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    def cut(self, image: np.ndarray) -> np.ndarray:
        return image[self.top : self.bottom, self.left : self.right]

    def shared(self, other: "Box") -> int:
        """The area that lies in both."""
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(width, 0) * max(height, 0)

    def union(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def placed_in(self, outer: "Box") -> "Box":
        """A box in what `outer` cuts from an image, as a box in that image."""
        x, y = outer.left, outer.top
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def rescaled(self, old: "Box", new: "Box") -> "Box":
        """The part of `new` that this is of `old`; at least one pixel of it."""
        x, y = new.width / old.width, new.height / old.height
        left = min(round((self.left - old.left) * x), new.width - 1)
        top = min(round((self.top - old.top) * y), new.height - 1)
        right = max(round((self.right - old.left) * x), left + 1)
        bottom = max(round((self.bottom - old.top) * y), top + 1)
        return Box(left, top, right, bottom).placed_in(new)
