"""Giving a library another model or rule, without reading any file."""

from collections.abc import Sequence
from typing import NamedTuple

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import ModelError, VidfilterError
from vidfilter.extractors.protocol import ReadsThumbnails
from vidfilter.library import Library
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import (
    require_installed,
    reserve_model,
    score_vectors,
    second_opinions_for,
    set_rule,
    stored_copy,
    unscored_notes,
)
from vidfilter.scan.needs import Needs
from vidfilter.scan.pools import compute_from_thumbnails
from vidfilter.scorers.protocol import Scorer, stored_extractor
from vidfilter.scorers.starter import Starter
from vidfilter.text import printable


class RescoreReport(NamedTuple):
    """The files and items in `need_rescan` keep the decisions that another model gave them."""

    rescored: int
    need_rescan: int
    summary: str
    awaits_scan: bool  # for those, or for what a second opinion has not scored


def rescore(
    library: Library,
    model: Scorer,
    rule: Rule,
    also: Sequence[Scorer] = (),
    *,
    alone: bool = False,
    will_scan: bool = False,
    jobs: int | None = None,
) -> RescoreReport:
    """As `set_rule`, by stored scores, or else by stored vectors or thumbnails.

    All decisions change together at the end, so stopping early changes none. A model that can
    score nothing is refused, unless the caller `will_scan` with it or it is the default.
    """
    name = printable(model.name)
    seconds = [one for one, _ in second_opinions_for(library, model, also, alone=alone)]
    require_installed(one for one in seconds if one.fingerprint != model.fingerprint)
    for scorer in (model, *seconds):
        score_stored(library, scorer, jobs)
    checkpoint()
    with library.writing():
        before = library.model()
        is_new = before and before.id != reserve_model(library, model)
        change = set_rule(library, model, rule, also, alone=alone)
        rescored, need_rescan = library.count_scored()
        is_useless = is_new and need_rescan and not rescored
        if is_useless and stored_extractor(model):
            raise ModelError(f"{name} needs embeddings; run `vidfilter embed` first")
        if is_useless and not (will_scan or model.fingerprint == Starter().fingerprint):
            raise ModelError(
                f"a rescan is needed: {name} has to see the pictures, and the library holds"
                " no scores from it. Scan the files again with this model"
            )
    what = "picture or video" if rescored == 1 else "pictures and videos"
    sentences = [change, f"Rescored {rescored:,} {what} with {name} ({rule})."]
    if need_rescan:
        sentences.append(
            f"A rescan is needed for {need_rescan:,} more, which this model cannot"
            " score from what is stored; until then their old decisions stand."
        )
    if is_new and model.extractor and not library.second_opinions():
        sentences.append(f"{name} keeps no detector beside it, so there is no second opinion.")
    unscored = unscored_notes(library)
    awaits_scan, sentences = bool(need_rescan or unscored), [*sentences, *unscored]
    if awaits_scan and library.has_uploads():
        sentences.append("The file of an upload is not kept, so that one has to be sent again.")
    return RescoreReport(rescored, need_rescan, " ".join(filter(None, sentences)), awaits_scan)


def score_stored(library: Library, model: Scorer, jobs: int | None) -> None:
    """Each video's scores are stored as they come, so a stopped rescore resumes."""
    if not isinstance(model, ReadsThumbnails):
        return score_vectors(library, model)
    stored, readings = reserve_model(library, model), {}
    for reading in library.unscored_readings(stored):
        checkpoint()
        readings[tuple(library.keyframe_ids(reading))] = reading
    total, done = sum(map(len, readings)), 0
    scored = compute_from_thumbnails(library, Needs([model]), [*readings], jobs)
    for group, outputs in scored:
        library.record_scores(readings[tuple(group)], stored, outputs[model.fingerprint])
        done += len(group)
        checkpoint(done / total)


def previous_model(library: Library) -> Scorer:
    if not (model := stored_copy(library, library.model_before())):
        raise VidfilterError("this library has no earlier model to go back to")
    return model
