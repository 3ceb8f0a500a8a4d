"""Labelling a library by another model or rule, without reading any video."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from vidfilter.errors import ModelError, VidfilterError
from vidfilter.extractors.protocol import ReadsThumbnails
from vidfilter.library import Library, labelling, second_opinions
from vidfilter.library.models import model_id, recent_model, recent_models, reserve_model
from vidfilter.library.readings import noun_for_files
from vidfilter.library.scores import record_scores, unscored_videos
from vidfilter.library.vectors import keyframe_ids, unscored_vectors
from vidfilter.rules import Rule
from vidfilter.scan.from_thumbnails import compute_from_thumbnails
from vidfilter.scan.library_rule import make_current, review_threshold_note, version_in
from vidfilter.scan.needs import Needs
from vidfilter.scorers.protocol import Scorer, fallback_of, stored_extractor
from vidfilter.scorers.registry import unpack_model
from vidfilter.scorers.starter import Starter
from vidfilter.text import counted, printable


@dataclass(frozen=True)
class RescoreReport:
    """The files in `need_rescan` keep the labels that another model gave them."""

    model: str
    rule: Rule
    rescored: int
    need_rescan: int
    notes: tuple[str, ...]
    noun: str

    @property
    def summary(self) -> str:
        review = self.rule.review_threshold
        sentences = [
            f"Rescored {counted(self.rescored, self.noun)} with {printable(self.model)}"
            f" (threshold {self.rule.threshold:g}, vote {self.rule.vote}"
            f"{'' if review is None else f', review threshold {review:g}'})."
        ]
        if self.need_rescan:
            sentences.append(
                f"A rescan is needed for {self.need_rescan:,} more, which this model cannot"
                " score from what is stored; until then their old labels stand."
            )
        return " ".join([*sentences, *self.notes])


def rescore(
    library: Library,
    model: Scorer,
    rule: Rule,
    *,
    checkpoint: Callable[[], None] = lambda: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> RescoreReport:
    """Make a model the current one, by its stored scores, or else stored vectors or thumbnails.

    All labels change together at the end, so stopping early changes none.
    """
    model = version_in(library, model)
    for scorer in (model, fallback_of(model)):
        if scorer and isinstance(scorer, ReadsThumbnails):
            _score_thumbnails(library, scorer, checkpoint, on_progress)
    _score_missing(library, model, checkpoint, on_progress)
    checkpoint()
    noun = noun_for_files(library)
    with library.writing():
        _score_missing(library, model, checkpoint)  # what a running scan has added meanwhile
        notes = [review_threshold_note(library, model, rule), _no_fallback_note(library, model)]
        stored, other = make_current(library, model), _other_version(library, model)
        rescored, need_rescan = labelling.relabel(library, stored, rule, other)
        if need_rescan and not rescored and stored_extractor(model):
            raise ModelError(f"{model.name} needs embeddings; run `vidfilter embed` first")
        if need_rescan and not rescored:
            raise ModelError(
                f"a rescan is needed: {model.name} has to see the pictures, and the library holds"
                f" no scores from it. Scan the {noun}s again with this model"
            )
        notes.append(_unscored_note(library, model, noun))
    on_progress(1.0)
    return RescoreReport(model.name, rule, rescored, need_rescan, tuple(filter(None, notes)), noun)


def _other_version(library: Library, model: Scorer) -> int | None:
    """After an upgrade, files have scores by either version of the starter, on the same scale."""
    if not isinstance(model, Starter):
        return None
    other = Starter(model.parts) if model.version == 1 else Starter(model.parts, version=1)
    return model_id(library, other.fingerprint)


def _no_fallback_note(library: Library, model: Scorer) -> str | None:
    current = [stored for stored, _ in recent_models(library)[:1]]
    replaces = current and model_id(library, model.fingerprint) not in current
    if not replaces or not model.extractor or fallback_of(model):
        return None
    return f"{printable(model.name)} keeps no detector beside it, so there is no second opinion."


def _unscored_note(library: Library, model: Scorer, noun: str) -> str | None:
    fallback = fallback_of(model)
    if not fallback or not (count := second_opinions.count_unscored(library)):
        return None
    return (
        f"{printable(fallback.name)} has not seen {counted(count, noun)}, which will not be"
        " allowed until a scan adds its second opinion."
    )


def _score_thumbnails(
    library: Library,
    model: Scorer,
    checkpoint: Callable[[], None],
    on_progress: Callable[[float], None],
) -> None:
    """Each video's scores are stored as they come, so a stopped rescore resumes."""
    stored = reserve_model(library, model.fingerprint, model.name)
    reading_ids = {}
    for reading_id in unscored_videos(library, stored):
        checkpoint()
        reading_ids[tuple(keyframe_ids(library, reading_id))] = reading_id
    total, done = sum(map(len, reading_ids)), 0
    for group, outputs in compute_from_thumbnails(
        library, Needs([model]), [*reading_ids], checkpoint
    ):
        record_scores(library, reading_ids[tuple(group)], stored, outputs[model.fingerprint])
        done += len(group)
        on_progress(done / total)


def _score_missing(
    library: Library,
    model: Scorer,
    checkpoint: Callable[[], None],
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> None:
    extractor = stored_extractor(model)
    if extractor is None:
        return
    stored = reserve_model(library, model.fingerprint, model.name)
    for batch in unscored_vectors(library, extractor, stored):
        checkpoint()
        scored = zip(batch.reading_ids, model.score(batch.vectors), strict=True)
        with library.writing():
            for reading_id, pairs in groupby(scored, lambda pair: pair[0]):
                record_scores(library, reading_id, stored, (score for _, score in pairs))
        on_progress(batch.progress)


def previous_model(library: Library) -> tuple[Scorer, Rule]:
    """The model before the current one, with the thresholds and vote that it last had."""
    with library.reading():
        stored = recent_model(library, steps_back=1)
        if stored is None:
            raise VidfilterError("this library has no earlier model to go back to")
        rule = labelling.commonest_rule(library, stored.id)
    model = unpack_model(stored.content, stored.name)
    return model, rule or Rule(model.threshold)
