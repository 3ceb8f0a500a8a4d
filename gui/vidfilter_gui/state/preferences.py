"""What the Settings dialog sets."""

from dataclasses import dataclass

BLUR_LEVELS = range(1, 11)
THEMES = ("system", "light", "dark")


@dataclass(frozen=True)
class Preferences:
    blur: int = 5
    greyscale: bool = False
    theme: str = "system"
    fast: bool = False
    images: bool = False
    all_files: bool = False
