"""Every choice that decides how a frame becomes a vector."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from vidfilter.features.checks import check_choice, check_number, check_whole

DESCRIPTOR_LENGTHS = {"huesift": 165, "sift": 128, "opponentsift": 384}
ENCODERS = ("bow", "bossa", "bossanova", "fisher", "bossanova+fisher", "hbow")
COMBINATIONS = ("concatenate", "kernels")
BLOCK_NORMS = ("parts", "codewords")
PYRAMIDS = (1, 8, 21)
MAX_SIZE = 2**22

# Settings are also read from model files that anyone may have written, so all are bounded.
_WHOLE_RANGES = {
    "scales": (1, 12),
    "words": (1, 16384),
    "bins": (1, 64),
    "neighbors": (1, 64),
    "gaussians": (1, 1024),
}
_NUMBER_RANGES = {
    "hue_weight": (0, 10),
    "level_weight": (0.01, 100),
    "bossanova_weight": (0.01, 0.99),
    "lambda_min": (0, 100),
    "lambda_max": (0, 100),
    "count_weight": (0, 1000),
}
_CHOICES: dict[str, tuple[object, ...]] = {
    "descriptor": tuple(DESCRIPTOR_LENGTHS),
    "encoder": ENCODERS,
    "combination": COMBINATIONS,
    "block_norm": BLOCK_NORMS,
    "pyramid": PYRAMIDS,
    **dict.fromkeys(
        ("mirror", "root_sift", "weighted", "soft", "power_norm", "root_bow"), (True, False)
    ),
}


@dataclass(frozen=True, kw_only=True)
class EncoderSettings:
    """The defaults are HueSIFT and BossaNova as in Table 10 of Avila et al. (2013).

    docs/commands.md explains each setting. One that the chosen encoder does not use is ignored.
    """

    descriptor: str = "huesift"
    scales: int = 1
    """Patch sizes, from 16 pixels upwards by a factor of 1.2."""
    step: int | None = None
    """Pixels between the smallest patches. None is 6 for one scale, half a patch for several."""
    mirror: bool = False
    """Also pool the patches of the frame's mirror image, so that both get the same vector."""
    root_sift: bool = True
    hue_weight: float = 0.25
    pca: int | None = None
    """How many principal components of the descriptors to keep. None leaves them as they are."""

    encoder: str = "bossanova"
    pyramid: int = 1
    """Spatial cells: 1, 8 (1x1, 2x2, 3x1) or 21 (1x1, 2x2, 4x4)."""
    level_weight: float = 1.0
    """What a descriptor counts for in a level's cells, relative to the level before."""
    words: int = 256
    bins: int = 10
    neighbors: int = 10
    lambda_min: float = 0.0
    lambda_max: float = 3.0
    count_weight: float = 1e-3
    """The paper's s."""
    weighted: bool = True
    """BossaNova's first improvement. False is s = 1."""
    soft: bool = True
    """Its second. False gives each descriptor to its nearest codeword alone."""
    power_norm: bool = True
    """Its third. False is L1 by blocks in place of square roots and L2."""
    block_norm: str = "parts"
    """Those blocks: all the histograms as one ("parts") or each on its own, then the counts."""
    root_bow: bool = False
    """Square roots of the counts, for `bow` and `hbow`."""
    gaussians: int = 256
    combination: str = "kernels"
    """How `bossanova+fisher` joins the two: "concatenate", or a weighted sum of "kernels"."""
    bossanova_weight: float = 0.5
    """BossaNova's share in that combination; Fisher vectors get the rest."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.generic):
                object.__setattr__(self, field.name, value.item())
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        for name, whole_range in _WHOLE_RANGES.items():
            check_whole(name, getattr(self, name), *whole_range)
        for name, number_range in _NUMBER_RANGES.items():
            check_number(name, getattr(self, name), *number_range)
            object.__setattr__(self, name, float(getattr(self, name)))  # 3 and 3.0 hash alike
        if self.step is not None:
            check_whole("step", self.step, 2, 64)
        if self.pca is not None:
            check_whole("pca", self.pca, 1, self.descriptor_length)
        if self.lambda_min >= self.lambda_max:
            raise ValueError("lambda_min must be less than lambda_max")
        if self.size > MAX_SIZE:
            raise ValueError(f"these settings make {self.size:,} values; the limit is {MAX_SIZE:,}")

    @property
    def descriptor_length(self) -> int:
        """Before any PCA."""
        return DESCRIPTOR_LENGTHS[self.descriptor]

    @property
    def dimensions(self) -> int:
        """The length of a descriptor as the encoder sees it."""
        return self.pca or self.descriptor_length

    @property
    def size(self) -> int:
        """The length of a frame's vector."""
        per_word = {"bow": 1, "fisher": 0}.get(self.encoder, self.bins + 1)
        per_gaussian = 2 * self.dimensions if "fisher" in self.encoder else 0
        return self.pyramid * (self.words * per_word + self.gaussians * per_gaussian)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, values: object) -> "EncoderSettings":
        """The reverse of `to_dict`. A missing setting takes its default."""
        if not isinstance(values, Mapping):
            raise ValueError("the encoder settings must be a mapping of names to values")
        known = {field.name for field in fields(cls)}
        for name in values:
            if name not in known:
                raise ValueError(f"unknown encoder setting {name!r:.40}")
        return cls(**values)
