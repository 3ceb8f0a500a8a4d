"""What a scan asks of the library, and tells it."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from vidfilter.extractors.protocol import VECTOR_TYPE
from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import FoundFile
from vidfilter.library import Library, lookup, recording
from vidfilter.results import Analysis, ReadSettings, VideoResult
from vidfilter.scan.model_choice import make_current
from vidfilter.scan.options import ScanOptions
from vidfilter.scorers.protocol import stored_extractor


class Ledger:
    def __init__(self, library: Library, options: ScanOptions) -> None:
        self._library, self._options = library, options
        self._model = make_current(library, options.model)
        self._met: set[str] = set()  # hashes that this scan has tied to a path

    def clear_old_failures(self, roots: list[Path]) -> None:
        """Those that still hold are about to be recorded again."""
        stale = [
            path
            for path in lookup.failed_paths(self._library)
            if any(map(path.is_relative_to, roots))
            and (os.path.isdir(path) or not os.path.lexists(path))
        ]
        recording.drop_paths(self._library, stale)

    def unchanged(self, found: FoundFile) -> VideoResult | None:
        """The result for a file that need not be opened at all."""
        options = self._options
        if options.rescan:
            return None
        wanted = (options.settings, self._model, options.rule)
        if result := lookup.standing_result(self._library, found, *wanted):
            return result
        sha256 = lookup.unchanged_hash(self._library, found.path, found.stamp)
        if sha256 is None:
            return None
        with self._library.writing():  # or another scan could relabel it in between
            known = self._bring_up_to_date(sha256)
            return lookup.result_for(self._library, found.path) if known else None

    def recognised(self, found: FoundFile, sha256: str) -> VideoResult | None:
        """The result for a file whose content need not be decoded."""
        with self._library.writing():
            return self._tie(found, sha256) if self._bring_up_to_date(sha256) else None

    def reading_for(self, sha256: str) -> ReadSettings:
        """How to read content. A glance does not replace what this model made of a full read."""
        reading = self._options.settings
        if self._options.rescan or not lookup.scored_in_full(self._library, sha256, self._model):
            return reading
        return replace(reading, fast=False)

    def analysed(self, found: FoundFile, sha256: str, analysis: Analysis) -> VideoResult:
        with self._library.writing():
            # Another scan may have read it in full meanwhile.
            if not (analysis.fast and self._bring_up_to_date(sha256)):
                reading = self._options.settings
                recording.record_analysis(
                    self._library,
                    found.path,
                    sha256,
                    analysis,
                    reading,
                    self._model,
                    self._options.rule,
                )
            return self._tie(found, sha256)

    def failed(self, path: Path, sha256: str | None, cause: str) -> VideoResult:
        with self._library.writing():
            recording.record_failure(self._library, path, sha256, cause)
            return replace(self._stored(path), model=self._options.model.name)

    def not_a_video(self, path: Path) -> None:
        if lookup.result_for(self._library, path):
            recording.drop_paths(self._library, [path])

    def _bring_up_to_date(self, sha256: str) -> bool:
        """Label stored content with this scan's model and rule, if that needs no decoding."""
        library, options = self._library, self._options
        if options.rescan and sha256 not in self._met:
            return False
        known = lookup.known_video(library, sha256, options.settings, self._model)
        if known is None:
            return False
        if not known.scored:
            vectors = lookup.signatures_of(library, known.id)
            if vectors and not stored_extractor(options.model):
                return False
            matrix = np.array([np.frombuffer(vector, VECTOR_TYPE) for vector in vectors])
            scores = options.model.score(matrix).tolist() if vectors else []
            recording.record_scores(library, known.id, self._model, scores)
        if known.labelled_by != (self._model, options.rule):
            recording.label_with(library, known.id, self._model, options.rule)
        return True

    def _tie(self, found: FoundFile, sha256: str) -> VideoResult:
        if sha256 not in self._met:
            self._met.add(sha256)
            others = lookup.paths_with(self._library, sha256).items()
            old_names = [path for path, stamp in others if _was_moved(path, stamp, found.stamp)]
            recording.drop_paths(self._library, old_names)
        recording.record_file(self._library, found.path, found.stamp, sha256)
        return self._stored(found.path)

    def _stored(self, path: Path) -> VideoResult:
        result = lookup.result_for(self._library, path)
        assert result  # written in this very transaction
        return result


def _was_moved(path: Path, then: Stamp | None, now: Stamp) -> bool:
    """Whether a copy that has turned up is this file, and not a twin of one on an absent disk."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        same_file = then and (then.inode, then.modified_ns) == (now.inode, now.modified_ns)
        return bool(same_file) or os.path.isdir(path.parent)
    except OSError:
        pass
    return False
