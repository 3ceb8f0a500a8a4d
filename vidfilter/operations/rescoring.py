"""Giving a library another model or rule, without reading any file."""

from typing import NamedTuple

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import ModelError, VidfilterError
from vidfilter.extractors.protocol import ReadsThumbnails
from vidfilter.library import Library
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import reserve_model, score_vectors, set_rule, stored_copy
from vidfilter.scan.needs import Needs
from vidfilter.scan.pools import compute_from_thumbnails
from vidfilter.scorers.protocol import Scorer, fallback_of, stored_extractor
from vidfilter.scorers.starter import Starter
from vidfilter.text import counted, printable


class RescoreReport(NamedTuple):
    """The files and items in `need_rescan` keep the decisions that another model gave them."""

    rescored: int
    need_rescan: int
    summary: str


def rescore(
    library: Library, model: Scorer, rule: Rule, *, will_scan: bool = False, jobs: int | None = None
) -> RescoreReport:
    """Make a model the library's, by its stored scores, or else stored vectors or thumbnails.

    All decisions change together at the end, so stopping early changes none. A model that can
    score nothing is refused, unless the caller `will_scan` with it or it is the default.
    """
    name, second = printable(model.name), fallback_of(model)
    for scorer in (model, second):
        if scorer and isinstance(scorer, ReadsThumbnails):
            _score_thumbnails(library, scorer, jobs)
    score_vectors(library, model)
    checkpoint()
    with library.writing():
        before = library.model()
        is_new = before and before.id != reserve_model(library, model)
        change = set_rule(library, model, rule)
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
    if is_new and model.extractor and not second:
        sentences.append(f"{name} keeps no detector beside it, so there is no second opinion.")
    if second and (count := library.count_without_second_opinion()):
        sentences.append(
            f"{printable(second.name)} has not seen {counted(count, 'file')}, which will not be"
            " allowed until a scan adds its second opinion."
        )
    return RescoreReport(rescored, need_rescan, " ".join(filter(None, sentences)))


def _score_thumbnails(library: Library, model: Scorer, jobs: int | None) -> None:
    """Each video's scores are stored as they come, so a stopped rescore resumes."""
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
