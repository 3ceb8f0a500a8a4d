"""Which model a library is scanned with."""

import os
from collections.abc import Iterable

from vidfilter.library import Library
from vidfilter.library.models import recent_model, use_model
from vidfilter.scorers.protocol import Scorer
from vidfilter.scorers.registry import load_model, pack_model, unpack_model
from vidfilter.scorers.starter import Starter
from vidfilter.text import printable


def named_model(source: str | None, parts: Iterable[str] | None = None) -> Scorer | None:
    """The model that `--model`, `--parts` or VIDFILTER_MODEL asks for, if any does."""
    if source is None and parts is None:
        source = os.environ.get("VIDFILTER_MODEL") or None
        return load_model(source) if source else None
    return load_model("starter" if source is None else source, parts=parts)


def current_model(library: Library) -> Scorer:
    """The model that the library was last scanned or rescored with, else the starter."""
    stored = recent_model(library)
    return unpack_model(stored.content, stored.name) if stored else Starter()


def model_for_scan(library: Library) -> Scorer:
    """As `current_model`, but the starter's parts hold only for the scan that names them."""
    model = current_model(library)
    return Starter() if isinstance(model, Starter) else model


def make_current(library: Library, model: Scorer) -> int:
    """Keep a copy of the model as the library's current one, and return its id there."""
    return use_model(library, model.fingerprint, printable(model.name), pack_model(model))
