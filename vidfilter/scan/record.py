"""Recording each file's outcome in one transaction, under the rule that holds at that moment."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from vidfilter.fs.files import Stamp, absolute
from vidfilter.fs.volumes import is_deleted
from vidfilter.fs.walk import FoundFile, OtherFile, OtherFiles
from vidfilter.library import Library, items, lookup, paths, readings, recording, skipped
from vidfilter.library.models import recent_models
from vidfilter.library.settings import get_setting
from vidfilter.library.thumbnails import thumbnails_at
from vidfilter.library.vectors import keyframe_ids
from vidfilter.results import Analysis, VideoResult
from vidfilter.rules import UNREAD, effective_label
from vidfilter.scan.library_rule import library_rule, make_current
from vidfilter.scan.options import ScanOptions
from vidfilter.scan.own_files import own_files
from vidfilter.scan.plan import Plan, Planner, needs_of


class ModelChanged(Exception):
    """A rescore has given the library another model since this scan began."""


class Recorder:
    def __init__(self, library: Library, options: ScanOptions) -> None:
        self._library, self._options, self._rule = library, options, options.rule
        self._is_ours = own_files(library)
        # Hashes, so that one scan does nothing twice.
        self._read: set[str] = set()
        self._opened: set[str] = set()
        self._placed: set[str] = set()
        self.needs = needs_of(library, options.model)
        with library.writing():
            self._model = make_current(library, options.model, for_one_scan=options.for_one_scan)
            self._planner = Planner(library, self.needs, options.settings)
            self._rule_changes = get_setting(library, "rule_changes")

    def forget_work_done(self) -> None:
        """For a scan that never ends."""
        for hashes in (self._read, self._opened, self._placed):
            hashes.clear()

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

    def not_ours(self, others: OtherFiles) -> list[OtherFile]:
        return [file for file in others.unpacked() if not self._is_ours(file.path)]

    def pass_over(self, files: Iterable[OtherFile]) -> None:
        skipped.record_skipped(self._library, files)

    def known_paths(self, files: Iterable[OtherFile]) -> set[str]:
        return paths.known_paths(self._library, (file.path for file in files))

    def unchanged(self, found: FoundFile) -> VideoResult | None:
        """The result for a file that need not be opened at all."""
        library, options = self._library, self._options
        if options.rescan:
            return None
        known = lookup.unchanged_result(library, found, options.settings, self._model, self._rule)
        if known and self._planner.has_extras(known[0]):
            return known[1]
        if sha256 := self.known_hash(found):
            with self.transaction():
                reading = self.plan(sha256)
                if isinstance(reading, readings.Reading) and self.has_items(reading, sha256):
                    return self.record_path(found, sha256)
        return None

    def known_hash(self, found: FoundFile) -> str | None:
        if self._options.rescan:
            return None
        return paths.unchanged_hash(self._library, found.path, found.stamp)

    def plan(self, sha256: str) -> readings.Reading | Plan:
        """Some content's reading, labelled by this scan's rule, or else the work that is left."""
        outcome = self._planner.plan(
            sha256, rescan=self._options.rescan and sha256 not in self._read
        )
        if not isinstance(outcome, Plan) and outcome.labelled_by != (self._model, self._rule):
            recording.label_with(self._library, outcome.id, self._model, self._rule)
        return outcome

    def has_items(self, reading: readings.Reading, sha256: str) -> bool:
        """Whether the library has all that this scan needs of some content's items."""
        if not reading.holds_items:
            return True
        opened = items.opening_of(self._library, sha256)
        if not opened or opened.archives < self._options.archives:
            return False
        if (opened.retry or self._options.rescan) and sha256 not in self._opened:
            return False
        contents = {item.sha256 for item in self.items_of(sha256) if item.sha256}
        return not any(isinstance(self.plan(content), Plan) for content in contents)

    def opens_archives(self, sha256: str) -> bool:
        """Reading again only adds, so what an earlier scan opened is opened again."""
        opened = items.opening_of(self._library, sha256)
        return self._options.archives or bool(opened and opened.archives)

    def items_of(self, sha256: str) -> list[items.Item]:
        return items.items_of(self._library, sha256)

    def opening_of(self, sha256: str) -> items.Opening | None:
        return items.opening_of(self._library, sha256)

    def record_items(self, sha256: str, opening: items.Opening, found: list[items.Item]) -> None:
        if opening.retry:  # a passing failure must not hide what an earlier scan found
            earlier = {item.name: item for item in self.items_of(sha256) if item.sha256}
            now = {item.name: item for item in found}
            found = list((now | earlier | {n: i for n, i in now.items() if i.sha256}).values())
        if opening.retry or self._options.rescan:
            self._opened.add(sha256)
        items.record_items(self._library, sha256, opening, found)

    def analysed(self, path: Path, sha256: str, analysis: Analysis) -> readings.Reading | None:
        """Store a reading, unless an earlier one shows that this read failed by chance."""
        library, settings = self._library, self._options.settings
        # Another scan may have read it in full meanwhile.
        if analysis.fast and isinstance(known := self.plan(sha256), readings.Reading):
            return known
        if analysis.status in UNREAD and analysis.frames < readings.frames_read_whole(
            library, sha256
        ):
            return None
        if self._options.rescan:
            self._read.add(sha256)
        labelled_by = self._model, self._rule
        stored = recording.record_analysis(library, path, sha256, analysis, settings, *labelled_by)
        return readings.Reading(
            stored, analysis.fast, settings.thumbnails, labelled_by, analysis.holds_items
        )

    def thumbnails(self, reading_id: int) -> list[bytes]:
        return thumbnails_at(self._library, keyframe_ids(self._library, reading_id))

    def add_outputs(self, reading_id: int, outputs: dict[str, np.ndarray]) -> None:
        recording.record_outputs(self._library, reading_id, outputs)

    def failed(self, path: Path, sha256: str | None, cause: str) -> VideoResult:
        with self.transaction():
            for earlier in lookup.summaries(self._library, [path]) if sha256 is None else ():
                # Its content is unknown now, so only a finding carries over, and no safe verdict.
                positive = any(map(earlier.rule.is_positive, earlier.scores))
                found = earlier.verdict or earlier.copy_of or positive
                if found and effective_label(earlier) != "clean":
                    sha256 = earlier.sha256
            recording.record_file(self._library, path, None, sha256, cause)
            result = self._stored(path)
        return result if result.keyframes else replace(result, model=self._options.model.name)

    def not_a_video(self, path: Path) -> None:
        recording.drop_paths(self._library, [path])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A rule that was set since the scan began takes the place of the scan's own.

        Derived tables wait for a file's result, or each item would refresh its whole container.
        """
        with self._library.writing(refresh=False):
            changes = get_setting(self._library, "rule_changes")
            if changes != self._rule_changes:
                if recent_models(self._library)[0][0] != self._model:
                    raise ModelChanged
                self._rule = library_rule(self._library, self._options.model)
                self._rule_changes = changes
            yield

    def record_path(self, found: FoundFile, sha256: str) -> VideoResult:
        if sha256 not in self._placed:
            self._placed.add(sha256)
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
