"""What the Settings dialog sets."""

from dataclasses import dataclass

from vidfilter.media.blur import DEFAULT_STRENGTH

THEMES = ("system", "light", "dark")


@dataclass(frozen=True)
class Preferences:
    blur: int = DEFAULT_STRENGTH
    greyscale: bool = False
    theme: str = "system"
    fast: bool = False
    reviewer: str = ""  # the name on verdicts, in place of the login name
    suggest: bool = True
