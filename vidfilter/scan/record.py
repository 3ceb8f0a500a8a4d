"""What the library has of each file, and recording each outcome in one transaction."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from vidfilter.fs import temporary
from vidfilter.fs.files import Stamp, absolute
from vidfilter.fs.folders import real_name
from vidfilter.fs.hashes import Hashes
from vidfilter.fs.volumes import is_deleted
from vidfilter.fs.walk import FoundFile, OtherFile, OtherFiles
from vidfilter.library import Library
from vidfilter.library.containers import Batch, Item, Opening
from vidfilter.library.readings import Reading
from vidfilter.results import Analysis, Reach, Unexamined, VideoResult
from vidfilter.rules import UNREAD
from vidfilter.scan.given import Upload
from vidfilter.scan.options import ScanOptions
from vidfilter.scan.plan import Plan, Planner, needs_of

# For a watch: why an upload that would be allowed may not be whole yet, if it may not.
Doubt = Callable[[FoundFile, VideoResult], str | None]

# What is on a safe list needs no reading.
_LISTED = Reading(0, fast=False, has_thumbnails=False, holds_items=False, is_shown=True)
_MOST_ITEMS = 20_000  # in a scan's result; see `Library.record_at`


class ModelChanged(Exception):
    """The library has been given another model, or other second opinions, since this scan began."""


def own_files(library: Library) -> Callable[[str], bool]:
    """A test for the library's files and unpacked items, by their place: uploaders choose names."""
    bases = real_name(library.path), library.path.resolve()
    ends = ("", "-wal", "-shm", "-journal", "-lock", "-tokens")
    files = {f"{base}{end}" for base in bases for end in ends}
    names = tuple(base.name for base in bases)
    unpacked = str(temporary.parent_folder().resolve() / temporary.PREFIX)

    def is_ours(path: str) -> bool:
        if not (path.rpartition(os.sep)[2].startswith(names) or temporary.PREFIX in path):
            return False
        real = str(real_name(Path(path)))
        return real in files or real.startswith(unpacked)

    return is_ours


class Recorder:
    def __init__(
        self, library: Library, options: ScanOptions, uploads: Doubt | None = None
    ) -> None:
        self.library, self._options, self.uploads = library, options, uploads
        self._is_ours = own_files(library)
        # Hashes, so that one scan does nothing twice.
        self._read: set[str] = set()
        self._opened: set[str] = set()
        self._placed: set[str] = set()
        with library.reading():
            self.needs, self._seconds = needs_of(library, options.model), self._second_opinions()
        self._planner = Planner(library, self.needs, options.settings)
        self._model = self._planner.models[0]
        self._check_model()

    def forget_work_done(self) -> None:
        """For a scan that never ends."""
        for hashes in (self._read, self._opened, self._placed):
            hashes.clear()

    def clear_old_failures(self, roots: list[Path]) -> None:
        """Delete the failure records of deleted files, and of folders that are scanned again."""
        scanned = set(map(str, roots))
        self.library.drop_paths(
            path
            for path, sha256, _, volume in self.library.unread_paths()
            if not scanned.isdisjoint(map(str, (path, *path.parents)))
            and (os.path.isdir(path) or is_deleted(path, volume))
            and not self.library.is_banned(sha256)
        )

    def not_ours(self, others: OtherFiles) -> list[OtherFile]:
        return [file for file in others.unpacked() if not self._is_ours(file.path)]

    def is_judged(self, path: Path) -> bool:
        record = self.library.record_at(path, keyframes=False)
        return bool(record and record.reason == "verdict")

    def unchanged(self, found: FoundFile) -> VideoResult | None:
        """The result for a file that need not be opened at all."""
        with self.library.reading():
            if not (sha256 := self.known_hash(found)) or self.lacks_metadata(found.path):
                return None
            known = self.library.find_reading(sha256, self._options.settings, self._model)
            if (
                known
                and known.is_shown
                and not known.holds_items
                and self._planner.has_all(known.id)
            ):
                result = self.library.record_at(found.path)
                if not (result and self._doubt(found, result)):
                    return result
        with self.transaction():
            reading = self.plan(sha256)
            if isinstance(reading, Reading) and self.has_items(reading, sha256):
                return self.record_path(found, sha256)
        return None

    def known_hash(self, found: FoundFile) -> str | None:
        """None too if an earlier release took only its SHA-256."""
        sha256 = None if self._options.rescan else self.library.unchanged_hash(*found)
        return sha256 if sha256 and self.library.has_all_hashes(sha256) else None

    def hashed(self, hashes: Hashes) -> None:
        self.library.record_hashes(hashes)

    def lacks_metadata(self, path: Path) -> bool:
        return self._options.reach == Reach.EVERYTHING and not self.library.has_metadata(path)

    def plan(self, sha256: str) -> Reading | Plan:
        """Some content's reading, which records then show, or else the work that is left."""
        if self.library.is_listed_safe(sha256):
            return _LISTED
        rescan = self._options.rescan and sha256 not in self._read
        outcome = self._planner.plan(sha256, rescan=rescan)
        if isinstance(outcome, Reading) and not outcome.is_shown:
            self.library.show_reading(outcome.id, self._model)
        return outcome

    def has_items(self, reading: Reading, sha256: str) -> bool:
        """Whether the library has all that this scan needs of some content's items."""
        if not reading.holds_items:
            return True
        opened = self.library.opening_of(sha256)
        if not opened or opened.reach < self._options.reach:
            return False
        if (opened.retry or self._options.rescan) and sha256 not in self._opened:
            return False
        return self._has_read(sha256)

    def has_batch(self, sha256: str, batch: Batch) -> bool:
        is_stored = not self._options.rescan and self.library.has_batch(sha256, batch)
        return is_stored and self._has_read(sha256, batch)

    def _has_read(self, sha256: str, batch: Batch | None = None) -> bool:
        with closing(self.library.readable_in(sha256, batch)) as contents:
            return not any(isinstance(self.plan(content), Plan) for content in contents)

    def _is_read(self, item: Item) -> bool:
        return not item.failure or bool(self.library.current_reading(item.sha256))

    def reach_for(self, sha256: str) -> Reach:
        """Reading again only adds, so what an earlier scan opened is opened again."""
        opened = self.library.opening_of(sha256)
        return Reach(max(self._options.reach, opened.reach if opened else 0))

    def record_items(
        self,
        sha256: str,
        opening: Opening,
        found: list[Item],
        unexamined: list[Unexamined],
        batch: Batch | None = None,
    ) -> None:
        if opening.retry:  # a passing failure must not hide what an earlier scan found
            earlier = filter(self._is_read, self.library.items_of(sha256, batch))
            found = list(
                {i.name: i for i in (*found, *earlier, *filter(self._is_read, found))}.values()
            )
        if not batch and (opening.retry or self._options.rescan):
            self._opened.add(sha256)
        self.library.record_items(sha256, opening, found, unexamined, batch)

    def end_disk(self, sha256: str, opening: Opening, batches: int) -> None:
        self._opened.add(sha256)
        self.library.end_disk(sha256, opening, batches)

    def analysed(self, path: Path, sha256: str, analysis: Analysis) -> Reading | None:
        """Store a reading, unless an earlier one shows that this read failed by chance."""
        library, settings = self.library, self._options.settings
        # Another scan may have read it in full meanwhile.
        if analysis.fast and isinstance(known := self.plan(sha256), Reading):
            return known
        if analysis.status in UNREAD and analysis.frames < library.frames_read_whole(sha256):
            return None
        if self._options.rescan:
            self._read.add(sha256)
        stored = library.record_analysis(path, sha256, analysis, settings, self._model)
        return Reading(stored, analysis.fast, settings.thumbnails, analysis.holds_items, True)

    def failed(
        self, path: Path, cause: str, stamp: Stamp | None = None, sha256: str | None = None
    ) -> VideoResult:
        with self.transaction():
            # Without a hash its content is unknown now, so only a finding carries over.
            if not sha256 and (earlier := self.library.record_at(path, keyframes=False)):
                sha256 = earlier.sha256 if earlier.is_finding else None
            return self._place(path, stamp, sha256, cause)

    def placeless(
        self, path: Path, size: int, sha256: str | None, failure: str | None
    ) -> VideoResult:
        """The record of content that lies at no path."""
        self.library.refresh()
        result = self.library.with_keyframes(self.library.record_of(sha256, path, failure))
        result.size = size
        return result

    def upload(self, upload: Upload, failure: str | None) -> VideoResult:
        """What shows no picture is held, since nothing in it was examined."""
        self.library.refresh()
        content = self.library.record_of(upload.sha256, failure=failure, brief=True)
        if content.status == "no_video" and not content.scores:
            failure = content.message
        self.library.record_upload(upload.path, upload.sha256, upload.size, failure)
        return self._fresh_record(upload.path)

    def record_path(self, found: FoundFile, sha256: str) -> VideoResult:
        result = self._place(*found, sha256)
        cause = self._doubt(found, result)
        return self._place(*found, sha256, cause) if cause else result

    def _doubt(self, found: FoundFile, result: VideoResult) -> str | None:
        return self.uploads(found, result) if self.uploads and result.decision == "allow" else None

    def _place(
        self, path: Path, stamp: Stamp | None, sha256: str | None, failure: str | None = None
    ) -> VideoResult:
        if stamp and sha256:
            self._drop_old_names(stamp, sha256)
        self.library.record_file(path, stamp, sha256, failure)
        return self._fresh_record(path)

    def _fresh_record(self, path: Path) -> VideoResult:
        self.library.refresh()
        result = self.library.record_at(path, most_items=_MOST_ITEMS)
        assert result  # written in this very transaction
        return result

    def _drop_old_names(self, stamp: Stamp, sha256: str) -> None:
        """Those of this very file, and of deleted copies; but none that is on an absent disk."""
        library = self.library
        for old in library.paths_with_inode(stamp.inode):
            if old.stamp and (old.sha256, old.stamp.modified_ns) == (sha256, stamp.modified_ns):
                # Windows paths compare without case.
                if not os.path.lexists(old.path) or str(absolute(old.path)) != str(old.path):
                    library.drop_paths([old.path])
            elif self.uploads and is_deleted(old.path, old.volume):
                record = library.record_at(old.path, keyframes=False)
                if record and record.reason == "unread":  # it was answered before it was whole
                    library.drop_paths([old.path])
        if sha256 not in self._placed:
            self._placed.add(sha256)
            library.drop_paths(
                old.path
                for old in library.paths_with(sha256)
                if os.path.isdir(old.path.parent) and is_deleted(old.path, old.volume)
            )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.library.writing():
            self._check_model()
            yield

    def _second_opinions(self) -> set[int]:
        return {one.id for one in self.library.second_opinions()}

    def _check_model(self) -> None:
        model = self.library.model()
        if model and (model.id, self._second_opinions()) != (self._model, self._seconds):
            raise ModelChanged
