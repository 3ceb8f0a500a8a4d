"""What the Settings dialog sets."""

from dataclasses import dataclass, replace

from vidfilter.media.blur import DEFAULT_STRENGTH

THEMES = ("system", "light", "dark")


@dataclass(frozen=True)
class Preferences:
    blur: int = DEFAULT_STRENGTH
    greyscale: bool = False
    theme: str = "system"
    fast: bool = False
    images: bool = False
    all_files: bool = False
    archives: bool = False
    reviewer: str = ""  # the name on verdicts, in place of the login name
    suggest: bool = True

    @property
    def everything(self) -> bool:
        return self.images and self.all_files and self.archives

    def with_everything(self, on: bool) -> "Preferences":
        return replace(self, images=on, all_files=on, archives=on)
