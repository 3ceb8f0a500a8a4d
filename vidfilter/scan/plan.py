"""What a file still needs: what the scan asks for, minus what the library has."""

from dataclasses import replace
from typing import NamedTuple

from vidfilter.extractors.embedding import EMBEDDER
from vidfilter.extractors.protocol import Extractor
from vidfilter.extractors.signature import SIGNATURE
from vidfilter.library import Library
from vidfilter.library.readings import Reading
from vidfilter.results import ReadSettings
from vidfilter.scan.library_rule import require_installed, reserve_model, second_opinion
from vidfilter.scan.needs import Needs
from vidfilter.scorers.protocol import Scorer, stored_extractor


class Plan(NamedTuple):
    """The outputs to compute, by their keys: from the file, or from a reading's thumbnails."""

    keys: frozenset[str]
    settings: ReadSettings
    thumbnails_of: int | None = None


def needs_of(library: Library, model: Scorer) -> Needs:
    """What a scan with a model stores. The library's second opinions follow that scorer."""
    scorers = [model, *(second_opinion(library, one) for one in library.second_opinions())]
    require_installed(scorers[1:])
    is_used = not library.in_memory or library.has_false_alarms()
    extractors: list[Extractor] = [SIGNATURE] if is_used else []
    extractors += filter(None, map(stored_extractor, scorers))
    extractors += [EMBEDDER] if library.get_setting("embed") else []
    return Needs(scorers, list({extractor.key: extractor for extractor in extractors}.values()))


class Planner:
    def __init__(self, library: Library, needs: Needs, settings: ReadSettings) -> None:
        self._library, self._needs, self._settings = library, needs, settings
        self.models = [reserve_model(library, one) for one in needs.scorers]

    def plan(self, sha256: str, *, rescan: bool) -> Plan | Reading:
        """The work that some content needs or, if it needs no worker, its complete reading.

        Scores that stored vectors can give are computed and stored here.
        """
        library, settings, everything = self._library, self._settings, self._needs.keys
        if rescan:
            return Plan(everything, settings)
        reading = library.find_reading(sha256, settings, self.models[0])
        missing = self.complete(reading.id) if reading else everything
        if reading and not missing:
            return reading
        # Scores from vectors follow in the next plan, once the vectors are stored.
        direct = missing - {one.fingerprint for one in self._needs.scorers if stored_extractor(one)}
        if reading and reading.has_thumbnails and direct <= self._needs.thumbnail_readers.keys():
            return Plan(direct, settings, reading.id)
        # A fast result never replaces a full one by the same model.
        if settings.fast and library.scored_in_full(sha256, self.models[0]):
            settings = replace(settings, fast=False)
        same_keyframes = reading and reading.fast == settings.fast
        labelling = {self._needs.scorers[0].fingerprint, SIGNATURE.key}  # every reading has these
        return Plan(missing | labelling if same_keyframes else everything, settings)

    def has_all(self, reading_id: int) -> bool:
        """Whether a reading has all that is needed. Each has its signatures."""
        library = self._library
        return all(library.has_scores(reading_id, model) for model in self.models) and all(
            library.has_vectors(one, reading_id) for one in self._needs.extractors[1:]
        )

    def complete(self, reading_id: int) -> frozenset[str]:
        """Score what stored vectors allow, and return the keys that a reading still lacks."""
        library, needs = self._library, self._needs
        keyframes = library.keyframe_ids(reading_id)
        missing = {one.key for one in needs.extractors if not library.has_vectors(one, reading_id)}
        for scorer, model in zip(needs.scorers, self.models, strict=True):
            if library.has_scores(reading_id, model):
                continue
            extractor = stored_extractor(scorer)
            if not keyframes:
                library.record_scores(reading_id, model, ())
            elif extractor and extractor.key not in missing:
                stored = library.vectors_at(extractor, keyframes)
                library.record_scores(reading_id, model, scorer.score(stored))
            else:
                missing.add(scorer.fingerprint)
        return frozenset(missing)
