"""A library's one rule: its model, second opinions, thresholds and vote."""

import os
import shlex
from collections.abc import Iterable, Sequence
from itertools import groupby

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import ModelError
from vidfilter.extractors.store import models_folder
from vidfilter.library import Library, library_path
from vidfilter.library.models import StoredModel
from vidfilter.rules import Rule
from vidfilter.scorers.classifier import Classifier, network_folder
from vidfilter.scorers.protocol import Scorer, brought_by, default_rule, stored_extractor
from vidfilter.scorers.registry import load_model, pack_model, unpack_model
from vidfilter.scorers.starter import Starter
from vidfilter.text import counted, printable

_DROP = "give --alone to `vidfilter rescore`, or see Model, Second opinions in the window"


def named_model(source: str | None, parts: str | None = None) -> Scorer | None:
    """The model that `--model`, `--parts` or VIDFILTER_MODEL asks for, if any does."""
    if source is None and parts is None:
        source = os.environ.get("VIDFILTER_MODEL") or None
        return load_model(source) if source else None
    listed = None if parts is None else parts.split(",")
    return load_model("starter" if source is None else source, parts=listed)


def stored_copy(library: Library, stored: StoredModel | None) -> Scorer | None:
    content = stored and library.model_content(stored.id)
    return unpack_model(content, stored.name) if stored and content else None


def current_model(library: Library) -> Scorer:
    """The library's model, which at first is the starter."""
    return stored_copy(library, library.model()) or Starter()


def second_opinion(library: Library, stored: StoredModel) -> Scorer:
    if not (copy := stored_copy(library, stored)):
        raise ModelError(f"the library has lost its second opinion {stored.name}; {_DROP}")
    return copy


def require_installed(second_opinions: Iterable[Scorer]) -> None:
    for one in (one for one in second_opinions if isinstance(one, Classifier)):
        try:
            network_folder(one)
        except ModelError:
            raise ModelError(
                f"the second opinion {one.name} ({one.source}) is not in {models_folder()}."
                f" Add it with `vidfilter models add`. To do without it, {_DROP}"
            ) from None


def require_others(model: Scorer, also: Iterable[Scorer]) -> None:
    if any(one.fingerprint == model.fingerprint for one in also):
        raise ModelError(f"{printable(model.name)} cannot be both the model and a second opinion")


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
        if (stored := find_model(library, model)) and stored.fingerprint != model.fingerprint:
            library.renew_model(stored.id, model.fingerprint)
        return library.reserve_model(model)


def rule_for(library: Library, model: Scorer) -> Rule:
    """The thresholds that a model last had here, or else its own, and the library's vote."""
    stored = find_model(library, model)
    return stored.rule if stored else default_rule(model, library.vote())


def second_opinions_for(
    library: Library, model: Scorer, also: Sequence[Scorer] = (), *, alone: bool = False
) -> list[tuple[Scorer, bool]]:
    """What is listed once a model is the library's, and whether the model brings each along.

    Those that were named stay through a change of model. With `alone`, only `also` counts.
    """
    require_others(model, also)
    found = find_model(library, model)
    stays, listed = found and found == library.model(), list[tuple[Scorer, bool]]()
    if not alone:
        for stored, is_brought in library.listed_second_opinions().items():
            if stays or not is_brought:
                listed.append((second_opinion(library, stored), is_brought))
        if not stays and (brought := brought_by(model)):
            listed.insert(0, (brought, True))
    names = {one.name for one in also}  # a model that is made anew replaces its namesake
    listed = [pair for pair in listed if pair[0].name not in names]
    listed += [(one, False) for one in also]
    return list({one.fingerprint: (one, is_brought) for one, is_brought in listed}.values())


def set_rule(
    library: Library, model: Scorer, rule: Rule, also: Sequence[Scorer] = (), *, alone: bool = False
) -> str | None:
    """Make them the library's, for all that the models have scored or can score from vectors.

    Returns a sentence on what has changed, if anything has.
    """
    seconds = second_opinions_for(library, model, also, alone=alone)
    listed = {reserve_model(library, one): is_brought for one, is_brought in seconds}
    stored, before, was = reserve_model(library, model), library.model(), rule_text(library)
    listed_before = {one.id: brought for one, brought in library.listed_second_opinions().items()}
    if before and (before.id, before.rule, listed_before) == (stored, rule, listed):
        return None
    scorers = [*(one for one, _ in seconds), model]
    for one in scorers:
        score_vectors(library, one)
    with library.writing():
        for one in scorers:
            score_vectors(library, one)  # what a running scan has added meanwhile
            library.keep_model(one, pack_model(one))
        library.use_models(stored, listed)
        library.set_rule(stored, rule)
        now = rule_text(library)
    if not before or (before.id, was) == (stored, now):
        return None
    return f"The rule of the whole library has changed from {was} to {now}."


def rule_text(library: Library) -> str:
    """Empty while nothing was ever scanned."""
    model, seconds = library.model(), library.second_opinions()
    text = f"{model.name} ({model.rule})" if model else ""
    named = " and ".join(f"{one.name} (from {one.rule.held_from:g})" for one in seconds)
    return f"{text} with the second opinion{'s' * (len(seconds) > 1)} {named}" if seconds else text


def unscored_notes(library: Library) -> list[str]:
    """A sentence for each second opinion that has content left to score."""
    return [
        f"{one.name} has not seen {counted(count, 'file')}, which will not be allowed until a scan"
        " adds its second opinion."
        for one in library.second_opinions()
        if (count := library.count_unscored_by(one.id))
    ]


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
    if not now or (now.name, now.rule, library.second_opinions()) == (starter.name, default, []):
        return None
    note = f"This library's rule is not the default: it is {rule_text(library)}."
    if not command:
        return f"{note} The default is the starter ({default}); see Model, and View, Thresholds."
    words = ["vidfilter", "rescore", "--model", starter.name]
    listed = library.listed_second_opinions()
    words += ["--alone"] * any(one.name != starter.name and not listed[one] for one in listed)
    for name, value in vars(default).items():
        words += [f"--{name.replace('_', '-')}", str(value)] * (getattr(rule, name) != value)
    words += ["--db", str(library.path)] * (library.path != library_path())
    return f"{note} To go back: {shlex.join(words)}"
