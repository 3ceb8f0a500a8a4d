"""A library's one rule: its model, thresholds and vote."""

import os
import shlex
from collections.abc import Iterable
from itertools import groupby

from vidfilter.checkpoint import checkpoint
from vidfilter.library import Library, library_path
from vidfilter.library.models import StoredModel
from vidfilter.rules import Rule
from vidfilter.scorers.protocol import Scorer, default_rule, fallback_of, stored_extractor
from vidfilter.scorers.registry import load_model, pack_model, unpack_model
from vidfilter.scorers.starter import Starter


def named_model(source: str | None, parts: Iterable[str] | None = None) -> Scorer | None:
    """The model that `--model`, `--parts` or VIDFILTER_MODEL asks for, if any does."""
    if source is None and parts is None:
        source = os.environ.get("VIDFILTER_MODEL") or None
        return load_model(source) if source else None
    return load_model("starter" if source is None else source, parts=parts)


def stored_copy(library: Library, stored: StoredModel | None) -> Scorer | None:
    content = stored and library.model_content(stored.id)
    return unpack_model(content, stored.name) if stored and content else None


def current_model(library: Library) -> Scorer:
    """The library's model, which at first is the starter."""
    return stored_copy(library, library.model()) or Starter()


def find_model(library: Library, model: Scorer) -> StoredModel | None:
    """What the library has of a model, or of an earlier version whose copy now loads as it."""
    earlier = (
        stored
        for stored in library.models_named(model.name)
        if (copy := stored_copy(library, stored)) and copy.fingerprint == model.fingerprint
    )
    return library.stored_model(model.fingerprint) or next(earlier, None)


def reserve_model(library: Library, model: Scorer) -> int:
    """The id under which to store a model's scores."""
    with library.writing():
        for one in filter(None, (fallback_of(model), model)):
            if (stored := find_model(library, one)) and stored.fingerprint != one.fingerprint:
                library.renew_model(stored.id, one.fingerprint)
        return library.reserve_model(model)


def rule_for(library: Library, model: Scorer) -> Rule:
    """The thresholds that a model last had here, or else its own, and the library's vote."""
    stored = find_model(library, model)
    return stored.rule if stored else default_rule(model, library.vote())


def set_rule(library: Library, model: Scorer, rule: Rule) -> str | None:
    """Make them the library's, for all that the model has scored or can score from its vectors.

    Returns a sentence on what has changed, if anything has.
    """
    before, stored = library.model(), reserve_model(library, model)
    if before and (before.id, before.rule) == (stored, rule):
        return None
    score_vectors(library, model)
    with library.writing():
        score_vectors(library, model)  # what a running scan has added meanwhile
        library.set_rule(library.use_model(model, pack_model(model)), rule)
    return before and (
        f"The rule of the whole library has changed from {before.name} ({before.rule})"
        f" to {model.name} ({rule})."
    )


def score_vectors(library: Library, model: Scorer) -> None:
    """Add a model's scores wherever stored vectors give them."""
    if not (extractor := stored_extractor(model)):
        return
    stored = reserve_model(library, model)
    for batch in library.unscored_vectors(extractor, stored):
        scored = zip(batch.reading_ids, model.score(batch.vectors), strict=True)
        with library.writing():
            for reading, pairs in groupby(scored, lambda pair: pair[0]):
                library.record_scores(reading, stored, (score for _, score in pairs))
        checkpoint(batch.progress)


def rule_note(library: Library, *, command: bool = True) -> str | None:
    """Sentences on the library's rule and the way back, unless it is the default one."""
    now, starter = library.model(), Starter()
    default, rule = default_rule(starter), rule_for(library, starter)
    if not now or (now.name, now.rule) == (starter.name, default):
        return None
    note = f"This library's rule is not the default: it is {now.name} ({now.rule})."
    if not command:
        return f"{note} The default is the starter ({default}); see Model, and View, Thresholds."
    words = ["vidfilter", "rescore", "--model", starter.name]
    for name, value in vars(default).items():
        words += [f"--{name.replace('_', '-')}", str(value)] * (getattr(rule, name) != value)
    words += ["--db", str(library.path)] * (library.path != library_path())
    return f"{note} To go back: {shlex.join(words)}"
