"""The model, thresholds and vote that a library is scanned with."""

import os
from collections.abc import Iterable

from vidfilter.library import Library, labelling
from vidfilter.library.models import (
    model_id,
    recent_model,
    recent_models,
    reserve_model,
    set_fallback,
    standing_model,
    use_model,
)
from vidfilter.library.settings import get_setting
from vidfilter.rules import DEFAULT_VOTE, Rule, Vote
from vidfilter.scorers.protocol import Scorer, fallback_of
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
    """As `current_model`, but `--parts` holds only for the scan that names it."""
    stored = standing_model(library)
    model = unpack_model(stored.content, stored.name) if stored else Starter()
    return Starter() if isinstance(model, Starter) else model


def version_in(library: Library, model: Scorer) -> Scorer:
    """The model, or version 1 of the starter if the library has scores by that version alone."""
    if isinstance(model, Starter) and model_id(library, model.fingerprint) is None:
        first = Starter(model.parts, version=1)
        return model if model_id(library, first.fingerprint) is None else first
    return model


def make_current(library: Library, model: Scorer, *, for_one_scan: bool = False) -> int:
    """Keep a copy of the model as the library's current one, and return its id there."""
    content = pack_model(model)
    with library.writing():
        stored = use_model(
            library, model.fingerprint, model.name, content, for_one_scan=for_one_scan
        )
        if fallback := fallback_of(model):
            detector = reserve_model(library, fallback.fingerprint, fallback.name)
            set_fallback(library, stored, detector, rule_in_use(library, fallback).threshold)
    return stored


def library_rule(library: Library, model: Scorer) -> Rule:
    """What the user has set, else the defaults. A scan's options go over it."""
    # The starter keeps its thresholds when an upgrade changes its fingerprint.
    name = model.name if isinstance(model, Starter) else None
    threshold, review_threshold = labelling.chosen_thresholds(library, model.fingerprint, name)
    vote = get_setting(library, "vote")
    return Rule(model.threshold).overridden(threshold, vote, review_threshold)


def starting_rule(library: Library, model: Scorer, vote: Vote = DEFAULT_VOTE) -> Rule:
    """The rule for a change to a model: its own threshold, and any review threshold that it had."""
    return Rule(model.threshold, vote, library_rule(library, model).review_threshold)


def review_threshold_note(library: Library, model: Scorer, rule: Rule) -> str | None:
    """What to tell the user if making a model current, with this rule, ends a review threshold."""
    current, name = next(iter(recent_models(library)), (None, ""))
    if rule.review_threshold is not None or current == model_id(library, model.fingerprint):
        return None
    before = labelling.commonest_rule(library, current)
    if before is None or before.review_threshold is None:
        return None
    return (
        f"The review threshold of {before.review_threshold:g} belongs to {printable(name)}, whose"
        f" scores are on another scale. {printable(model.name)} has none until you calibrate again."
    )


def rule_in_use(library: Library, model: Scorer) -> Rule:
    """What labels most of a model's videos, which a scan's options may have set."""
    stored = model_id(library, model.fingerprint)
    return labelling.commonest_rule(library, stored) or library_rule(library, model)
