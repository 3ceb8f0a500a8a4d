"""A scan that does not end: new files as they arrive, and records that change elsewhere."""

import math
import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from vidfilter.errors import Cancelled
from vidfilter.fs.arrivals import OPEN_QUIET_S, QUIET_S, Arrivals, is_open_for_writing
from vidfilter.fs.walk import Listing, existing, find_files, listing_of
from vidfilter.library import Library, changes, lookup, recording, scans, skipped
from vidfilter.results import VideoResult
from vidfilter.rules import UNREAD
from vidfilter.scan.batch import Scan, begin_scan, with_current_model
from vidfilter.scan.options import Progress, ScanOptions
from vidfilter.scan.own_files import own_files
from vidfilter.scan.record import ModelChanged

_LOOK_EVERY_S = 0.1
_PAUSED_UPLOAD_S = 5.0  # so long, a file that seems damaged may be an upload that has paused
_MOST_AT_ONCE = 200
_TIDY_EVERY_S = 60.0


def watch_files(
    library: Library,
    paths: Sequence[Path],
    options: ScanOptions,
    *,
    all_files: bool = False,
    poll: bool = False,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    checkpoint: Callable[[], None] = lambda: None,
) -> Generator[VideoResult, None, None]:
    """As `scan_files`, and then a result for each file that arrives, changes or is decided anew.

    It ends when `checkpoint` raises Cancelled.
    """
    roots = existing(paths)
    wanted = {"images": options.images, "archives": options.archives, "all_files": all_files}
    is_ours = own_files(library)
    options = replace(options, idle_s=math.inf)
    with closing(Arrivals(roots, poll=poll, ignores=is_ours, checkpoint=checkpoint)) as arrivals:
        listing = find_files(roots, **wanted, checkpoint=checkpoint)
        scan_id = begin_scan(library, listing, options, watch=True)
        watch = _Watch(library, listing, arrivals)
        with suppress(Cancelled):
            while True:
                try:
                    with closing(Scan(library, listing, options, on_progress, checkpoint)) as scan:
                        yield from watch.results(scan)
                except ModelChanged:
                    options = with_current_model(library, options)
        watch.tidy()
        scans.end_scan(library, scan_id)


class _Watch:
    def __init__(self, library: Library, listing: Listing, arrivals: Arrivals) -> None:
        self._library, self._arrivals = library, arrivals
        self._like = replace(listing, files=[], problems=[], notes=[], others=[])
        self._first: Listing | None = listing
        self._latest_change = changes.latest_change(library)
        self._given: dict[Path, str | None] = {}  # `changed_at`, since changes were last asked for
        self._doubtful: dict[Path, float] = {}  # when each one's result is given after all
        self._reading: dict[Path, bool] = {}  # with the scan now, and whether each is an upload
        self._changed: dict[Path, None] = {}  # records that wait for a newer result, in order
        self._tidy_at = time.monotonic() + _TIDY_EVERY_S

    def results(self, scan: Scan) -> Iterator[VideoResult]:
        """Raises ModelChanged, and may then be called again."""
        while self._reading:
            path, is_upload = self._reading.popitem()
            self._arrivals.wait_for(path, is_upload=is_upload)
        scan.dispatcher.warm_up()
        if self._first:
            yield from self._catch_up(scan, self._first)
        look_at = 0.0
        while True:
            yield from self._given_now(scan.dispatcher.step())
            scan.tick()
            if time.monotonic() > look_at:
                yield from self._look(scan)
                look_at = time.monotonic() + _LOOK_EVERY_S

    def tidy(self) -> None:
        """An unfinished upload is passed over under one name, and then gets another."""
        for root in self._like.roots:
            skipped.drop_deleted(self._library, root)
        self._tidy_at = time.monotonic() + _TIDY_EVERY_S

    def _catch_up(self, scan: Scan, listing: Listing) -> Iterator[VideoResult]:
        scan.clear_gone(listing)
        quiet = []
        for found in listing.files:
            age_s = _age_s(found.path)
            if age_s < QUIET_S or (age_s < OPEN_QUIET_S and is_open_for_writing(found.path)):
                self._arrivals.wait_for(found.path)
            else:
                quiet.append(found)
                self._reading[found.path] = True
        self._first = replace(listing, files=[], problems=[])  # after a change of model
        yield from self._given_now(scan.add(replace(listing, files=quiet)))

    def _look(self, scan: Scan) -> Iterator[VideoResult]:
        ready = []
        for path, is_upload in self._arrivals.take(_MOST_AT_ONCE).items():
            needs_answer = self._doubtful.pop(path, None) is not None or is_upload
            if path in self._reading:
                self._arrivals.wait_for(path, is_upload=needs_answer)
            else:
                ready.append(path)
                self._reading[path] = needs_answer
        yield from self._given_now(scan.add(listing_of(ready, self._like)))
        now = time.monotonic()
        for path in [path for path, until in self._doubtful.items() if until < now]:
            del self._doubtful[path]
            if not os.path.lexists(path):  # an unfinished upload, since renamed or removed
                recording.drop_paths(self._library, [path])
            elif self._arrivals.is_changing(path):
                self._arrivals.wait_for(path)
            else:
                yield from self._stored(path)
        yield from self._changed_elsewhere()
        if not scan.dispatcher.busy:
            self._first = None
            self._reading.clear()  # what is left was passed over
            scan.recorder.forget_work_done()
        if now > self._tidy_at:
            self.tidy()

    def _given_now(self, results: Iterator[VideoResult]) -> Iterator[VideoResult]:
        """A file that is no upload is given only if its record has changed, as any other is."""
        for result in results:
            path = result.path
            is_upload = self._reading.pop(path, True)
            if self._arrivals.is_changing(path):  # the result may be of what was there before
                self._arrivals.wait_for(path, is_upload=is_upload)
            elif not is_upload and os.path.lexists(path):
                continue
            elif result.status in UNREAD and _age_s(path) < _PAUSED_UPLOAD_S:
                self._doubtful[path] = time.monotonic() + _PAUSED_UPLOAD_S - QUIET_S
            else:
                self._given[path] = result.changed_at
                yield result

    def _changed_elsewhere(self) -> Iterator[VideoResult]:
        with self._library.reading():
            paths = changes.changed_since(self._library, self._latest_change)
            latest = changes.latest_change(self._library)
        self._latest_change = latest
        for path in paths:
            # As spelt, since a scan through a link gives the same files further records.
            if any(map(path.is_relative_to, self._like.roots)):
                self._arrivals.notice(path)  # it may have just been moved in, by `restore`
                self._changed[path] = None
        for path in list(self._changed):
            if not (
                path in self._reading or path in self._doubtful or self._arrivals.is_changing(path)
            ):
                del self._changed[path]
                yield from self._stored(path, unless_given=True)
        self._given = {
            path: at
            for path, at in self._given.items()
            if (at or "") > (latest or "") or path in self._changed
        }

    def _stored(self, path: Path, *, unless_given: bool = False) -> Iterator[VideoResult]:
        result = lookup.result_for(self._library, path)
        if result and not (unless_given and self._given.get(path) == result.changed_at):
            self._given[path] = result.changed_at
            yield result


def _age_s(path: Path) -> float:
    with suppress(OSError):
        info = path.lstat()
        return time.time() - max(info.st_mtime, info.st_ctime)
    return 0.0
