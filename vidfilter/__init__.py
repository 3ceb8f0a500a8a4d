"""Find pornographic videos in folders, offline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vidfilter.errors import VidfilterError
    from vidfilter.results import Keyframe, VideoResult
    from vidfilter.scanning import scan_video
    from vidfilter.scorers.loading import load_model

__all__ = ["Keyframe", "VideoResult", "VidfilterError", "load_model", "scan_video"]

# Imported on first use, so that `vidfilter --help` loads nothing heavy.
_HOMES = {
    "Keyframe": "results",
    "VideoResult": "results",
    "VidfilterError": "errors",
    "load_model": "scorers.loading",
    "scan_video": "scanning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vidfilter' has no attribute {name!r}")
    return getattr(import_module(f"vidfilter.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
