"""Find pornographic videos and pictures, offline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vidfilter.errors import VidfilterError
    from vidfilter.evaluation.measures import annotation_measures
    from vidfilter.results import Keyframe, VideoResult
    from vidfilter.scan.scanner import Scanner, scan_video
    from vidfilter.scorers.registry import load_model
    from vidfilter.training.one_versus_all import train_one_versus_all

__all__ = [
    "Keyframe",
    "Scanner",
    "VideoResult",
    "VidfilterError",
    "annotation_measures",
    "load_model",
    "scan_video",
    "train_one_versus_all",
]

# Imported on first use, so that `vidfilter --help` loads nothing heavy.
_MODULE_OF = {
    "Keyframe": "results",
    "Scanner": "scan.scanner",
    "VideoResult": "results",
    "VidfilterError": "errors",
    "annotation_measures": "evaluation.measures",
    "load_model": "scorers.registry",
    "scan_video": "scan.scanner",
    "train_one_versus_all": "training.one_versus_all",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'vidfilter' has no attribute {name!r}")
    return getattr(import_module(f"vidfilter.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
