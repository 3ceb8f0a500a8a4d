"""Recording each file's outcome in one transaction, under the rule that holds at that moment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from vidfilter.fs.files import Stamp, absolute
from vidfilter.fs.volumes import is_deleted
from vidfilter.fs.walk import FoundFile
from vidfilter.library import Library, lookup, paths, readings, recording
from vidfilter.library.models import recent_models
from vidfilter.library.settings import get_setting
from vidfilter.library.thumbnails import thumbnails_at
from vidfilter.library.vectors import keyframe_ids
from vidfilter.results import Analysis, VideoResult
from vidfilter.rules import effective_label
from vidfilter.scan.library_rule import library_rule, make_current
from vidfilter.scan.options import ScanOptions
from vidfilter.scan.plan import Plan, Planner, needs_of


class ModelChanged(Exception):
    """A rescore has given the library another model since this scan began."""


class Recorder:
    def __init__(self, library: Library, options: ScanOptions) -> None:
        self._library, self._options, self._rule = library, options, options.rule
        self._seen: set[str] = set()  # hashes that this scan has recorded
        self.needs = needs_of(library, options.model)
        with library.writing():
            self._model = make_current(library, options.model, for_one_scan=options.for_one_scan)
            self._planner = Planner(library, self.needs, options.settings)
            self._rule_changes = get_setting(library, "rule_changes")

    def clear_old_failures(self, roots: list[Path]) -> None:
        """Delete the failure records of deleted files, and of folders that are scanned again."""
        scanned = set(map(str, roots))
        stale = [
            path
            for path, _, volume in paths.unread_paths(self._library)
            if not scanned.isdisjoint(map(str, (path, *path.parents)))
            and (os.path.isdir(path) or is_deleted(path, volume))
        ]
        recording.drop_paths(self._library, stale)

    def unchanged(self, found: FoundFile) -> VideoResult | None:
        """The result for a file that need not be opened at all."""
        library, options = self._library, self._options
        if options.rescan:
            return None
        known = lookup.unchanged_result(library, found, options.settings, self._model, self._rule)
        if known and self._planner.has_extras(known[0]):
            return known[1]
        sha256 = self.known_hash(found)
        outcome = self.result_or_plan(found, sha256) if sha256 else None
        return outcome if isinstance(outcome, VideoResult) else None

    def known_hash(self, found: FoundFile) -> str | None:
        if self._options.rescan:
            return None
        return paths.unchanged_hash(self._library, found.path, found.stamp)

    def result_or_plan(self, found: FoundFile, sha256: str) -> VideoResult | Plan:
        """The recorded result if the library has all that is needed, else the work that is left."""
        with self._transaction():
            rescan = self._options.rescan and sha256 not in self._seen
            outcome = self._planner.plan(sha256, rescan=rescan)
            if isinstance(outcome, Plan):
                return outcome
            if outcome.labelled_by != (self._model, self._rule):
                recording.label_with(self._library, outcome.id, self._model, self._rule)
            return self._record_path(found, sha256)

    def analysed(self, found: FoundFile, sha256: str, analysis: Analysis) -> VideoResult:
        library = self._library
        with self._transaction():
            # Another scan may have read it in full meanwhile.
            if analysis.fast and isinstance(
                known := self.result_or_plan(found, sha256), VideoResult
            ):
                return known
            partial = analysis.status == "partial"
            if partial and analysis.frames < readings.frames_read_whole(library, sha256):
                return self.failed(found.path, sha256, f"{analysis.message}")
            labelling = (self._options.settings, self._model, self._rule)
            recording.record_analysis(library, found.path, sha256, analysis, *labelling)
            return self._record_path(found, sha256)

    def thumbnails(self, reading_id: int) -> list[bytes]:
        return thumbnails_at(self._library, keyframe_ids(self._library, reading_id))

    def add_outputs(self, reading_id: int, outputs: dict[str, np.ndarray]) -> None:
        recording.record_outputs(self._library, reading_id, outputs)

    def failed(self, path: Path, sha256: str | None, cause: str) -> VideoResult:
        with self._transaction():
            for earlier in lookup.summaries(self._library, [path]) if sha256 is None else ():
                # Its content is unknown now, so only a finding carries over, and no safe verdict.
                found = earlier.verdict or any(map(earlier.rule.is_positive, earlier.scores))
                if found and effective_label(earlier) != "clean":
                    sha256 = earlier.sha256
            recording.record_file(self._library, path, None, sha256, cause)
            result = self._stored(path)
        return result if result.keyframes else replace(result, model=self._options.model.name)

    def not_a_video(self, path: Path) -> None:
        if lookup.summaries(self._library, [path]):
            recording.drop_paths(self._library, [path])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """A rule that was set since the scan began takes the place of the scan's own."""
        with self._library.writing():
            changes = get_setting(self._library, "rule_changes")
            if changes != self._rule_changes:
                if recent_models(self._library)[0][0] != self._model:
                    raise ModelChanged
                self._rule = library_rule(self._library, self._options.model)
                self._rule_changes = changes
            yield

    def _record_path(self, found: FoundFile, sha256: str) -> VideoResult:
        if sha256 not in self._seen:
            self._seen.add(sha256)
            others = paths.paths_with(self._library, sha256)
            moved = [other.path for other in others if _was_moved(other, found.stamp)]
            recording.drop_paths(self._library, moved)
        recording.record_file(self._library, found.path, found.stamp, sha256)
        return self._stored(found.path)

    def _stored(self, path: Path) -> VideoResult:
        self._library.refresh_derived()
        result = lookup.result_for(self._library, path)
        assert result  # written in this very transaction
        return result


def _was_moved(old: paths.StoredPath, now: Stamp) -> bool:
    """Whether a file that has turned up is this one, and not a copy of one on an absent disk."""
    if old.stamp and (old.stamp.inode, old.stamp.modified_ns) == (now.inode, now.modified_ns):
        respelt = str(absolute(old.path)) != str(old.path)  # Windows paths compare without case
        return respelt or not os.path.lexists(old.path)
    return os.path.isdir(old.path.parent) and is_deleted(old.path, old.volume)
