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
from vidfilter.fs.extensions import kind_by_name
from vidfilter.fs.volumes import is_on_network
from vidfilter.fs.walk import FoundFile, Listing, existing, listing_of
from vidfilter.library import Library
from vidfilter.results import VideoResult
from vidfilter.scan.batch import Scan, begin_scan, with_current_model
from vidfilter.scan.options import Progress, ScanOptions
from vidfilter.scan.record import ModelChanged, own_files

_LOOK_EVERY_S = 0.1
_PAUSED_UPLOAD_S = 5.0  # so long, a file that seems damaged may be an upload that has paused
# Longer than web servers wait for a stalled client, and than NFS caches a file's size: 60 s each.
SETTLED_S = 75.0
_CLOCK_TICK_NS = 20_000_000  # files' times advance in steps of up to this
_MOST_AT_ONCE = 200
_TIDY_EVERY_S = 60.0


def watch_files(
    library: Library,
    paths: Sequence[Path],
    options: ScanOptions,
    *,
    poll: bool = False,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> Generator[VideoResult, None, None]:
    """As `scan_files`, and then a result for each file that arrives, changes or is decided anew.

    It ends when the checkpoint raises Cancelled.
    """
    roots = existing(paths)
    is_ours = own_files(library)
    options = replace(options, idle_s=math.inf)
    with closing(Arrivals(roots, poll=poll, ignores=is_ours)) as arrivals:
        listing = options.list_files(roots)
        scan_id = begin_scan(library, listing, options, watch=True)
        watch = _Watch(library, listing, arrivals, scan_id)
        with suppress(Cancelled):
            while True:
                try:
                    scan = Scan(library, options, listing.files, on_progress, watch.doubt)
                    with closing(scan):
                        yield from watch.results(scan)
                except ModelChanged:
                    options = with_current_model(library, options)
        watch.tidy()
        library.end_scan(scan_id)


class _Watch:
    def __init__(
        self, library: Library, listing: Listing, arrivals: Arrivals, scan_id: int
    ) -> None:
        self._library, self._arrivals, self._scan_id = library, arrivals, scan_id
        self._like = replace(listing, files=[], problems=[], notes=[], others=[])
        self._first: Listing | None = listing
        self._latest_change = _watched_until(library, listing.roots)
        self._stored_change: str | None = None
        self._at_start = {found.path for found in listing.files}
        self._unsettled: dict[FoundFile, float] = {}  # when each counts as whole
        self._settled: set[FoundFile] = set()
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

    def doubt(self, found: FoundFile, result: VideoResult) -> str | None:
        """Why an upload may not be whole. If so, it is looked at again later."""
        path, stamp, wait_s = found.path, found.stamp, 0.0
        # A rename moves only the change time, and so does the end of a copy that keeps the times.
        was_finished = stamp.changed_ns - stamp.modified_ns > _CLOCK_TICK_NS
        # Only its name tells the first frame of Motion JPEG from a photo.
        is_frame = result.format == "JPEG picture" and kind_by_name(path.name) == "video"
        states_length = self._library.states_length(result.reading) and not is_frame
        if not (was_finished or states_length or found in self._settled):
            has_our_clock = path in self._at_start or not is_on_network(path.parent)
            wait_s = SETTLED_S - max(_age_s(path), 0) * has_our_clock
        if (is_open := is_open_for_writing(path)) or wait_s > 0:
            self._unsettled[found] = time.monotonic() + wait_s
        if is_open:
            return "it is still being written"
        return (
            f"it may still be growing, until it rests for {SETTLED_S:g} s" if wait_s > 0 else None
        )

    def tidy(self) -> None:
        """An unfinished upload is left out under one name, and then gets another."""
        for root in self._like.roots:
            self._library.drop_deleted_skipped(root)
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
        now = time.monotonic()
        for found in [found for found, until in self._unsettled.items() if until < now]:
            del self._unsettled[found]
            if (path := found.path) in self._reading or is_open_for_writing(path):
                self._unsettled[found] = now + QUIET_S
            elif os.path.lexists(path) and not self._arrivals.is_changing(path):
                self._settled.add(found)
                ready.append(path)
                self._reading[path] = self._doubtful.pop(path, None) is not None
        yield from self._given_now(scan.add(listing_of(ready, self._like)))
        for path in [path for path, until in self._doubtful.items() if until < now]:
            del self._doubtful[path]
            if not os.path.lexists(path):  # an unfinished upload, since renamed or removed
                self._library.drop_paths([path])
            elif self._arrivals.is_changing(path):
                self._arrivals.wait_for(path)
            else:
                yield from self._stored(path)
        yield from self._changed_elsewhere()
        if not scan.dispatcher.busy:
            self._first = None
            self._reading.clear()
            self._at_start.clear()
            self._settled.clear()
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
            elif result.reason == "unread" and _age_s(path) < _PAUSED_UPLOAD_S:
                self._doubtful[path] = time.monotonic() + _PAUSED_UPLOAD_S - QUIET_S
            else:
                self._given[path] = result.changed_at
                yield result

    def _changed_elsewhere(self) -> Iterator[VideoResult]:
        with self._library.reading():
            paths = self._library.changed_since(self._latest_change)
            latest = self._library.latest_change() or ""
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
            if (at or "") > latest or path in self._changed
        }

        if latest != self._stored_change and not self._changed:
            self._library.set_watched_until(self._scan_id, latest)
            self._stored_change = latest

    def _stored(self, path: Path, *, unless_given: bool = False) -> Iterator[VideoResult]:
        result = self._library.record_at(path)
        if result and not (unless_given and self._given.get(path) == result.changed_at):
            self._given[path] = result.changed_at
            yield result


def _watched_until(library: Library, roots: Sequence[Path]) -> str:
    """Where earlier watches of these folders left off, so that no change since is lost."""
    marks = dict.fromkeys(roots, library.latest_change() or "")
    for scan in library.all_scans():
        for root in roots if scan.watched_until is not None else ():
            if any(map(root.is_relative_to, scan.roots)):
                marks[root] = scan.watched_until or ""
    return min(marks.values())


def _age_s(path: Path) -> float:
    with suppress(OSError):
        info = path.lstat()
        return time.time() - max(info.st_mtime, info.st_ctime)
    return 0.0
