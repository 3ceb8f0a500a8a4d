"""Scanning many files: skip what is known, dispatch the rest, record each outcome."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

from vidfilter.checkpoint import checkpoint
from vidfilter.fs.temporary import remove_abandoned_folders
from vidfilter.fs.walk import FoundFile, Listing
from vidfilter.library import Library
from vidfilter.results import Reach, VideoResult
from vidfilter.scan.dispatch import Dispatcher
from vidfilter.scan.library_rule import current_model, rule_for, set_rule
from vidfilter.scan.options import Progress, ScanOptions
from vidfilter.scan.pools import Pools
from vidfilter.scan.record import Doubt, ModelChanged, Recorder


def scan_files(
    library: Library,
    listing: Listing,
    options: ScanOptions,
    *,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> Generator[VideoResult, None, None]:
    """A result for each file, already recorded, as soon as there is one.

    `on_progress` runs several times a second, on the caller's thread. Closing the generator, or
    any exception, stops every worker. After a rescore, it goes on with that model.
    """
    done: set[Path] = set()
    scan = begin_scan(library, listing, options)
    while True:
        try:
            with closing(Scan(library, options, listing.files, on_progress)) as running:
                for result in running.results(listing):
                    if result.path not in done:
                        done.add(result.path)
                        yield result
            return library.end_scan(scan)
        except ModelChanged:
            options = with_current_model(library, options)


def begin_scan(library: Library, listing: Listing, options: ScanOptions, **more: object) -> int:
    """Record a scan, with its options under the names that the command gives them."""
    remove_abandoned_folders()
    settings, model = options.settings, options.model
    rule = rule_for(library, model)
    if not library.model():
        set_rule(library, model, rule)
    named = {
        **vars(rule),
        "also": [one.name for one in library.second_opinions()],
        **{f"no_{one}": not getattr(options, one) for one in ("images", "archives", "all_files")},
        "everything": options.reach == Reach.EVERYTHING,
        "rescan": options.rescan,
        "max_shot": settings.max_shot,
        "fast": settings.fast,
        "no_thumbnails": not settings.thumbnails,
        **more,
    }
    return library.begin_scan(listing.roots, named, model.name, model.fingerprint)


def with_current_model(library: Library, options: ScanOptions) -> ScanOptions:
    return replace(options, model=current_model(library), rescan=False)


class Scan:
    """The one pipeline, with one rule's models and one set of workers. Raises ModelChanged.

    `scan_files`, the watch and `Scanner` only feed it.
    """

    def __init__(
        self,
        library: Library,
        options: ScanOptions,
        files: Sequence[FoundFile] = (),
        on_progress: Callable[[Progress], None] = lambda progress: None,
        uploads: Doubt | None = None,
    ) -> None:
        """A cluster's workers must see a sample of the `files`."""
        self._on_progress = on_progress
        self._options, self._uploads, self._progress = options, uploads, Progress(0, 0)
        self._library, self.recorder = library, Recorder(library, options, uploads)
        self.pools = Pools(options, self.recorder.needs, [one.path for one in files])
        self.dispatcher = Dispatcher(self.recorder, self.pools, options, self._progress)

    def use(self, library: Library) -> None:
        """Go on with the same workers, while none is busy, in a library of the same rule."""
        self._library, self.recorder = library, Recorder(library, self._options, self._uploads)
        self.dispatcher = Dispatcher(self.recorder, self.pools, self._options, self._progress)

    def results(self, listing: Listing) -> Iterator[VideoResult]:
        self.clear_gone(listing)
        # These may lack the hashes that find their copies, so they go before any other file.
        bans = self._library.stale_bans()
        first = Listing(files=[found for found in listing.files if found.path in bans])
        rest = replace(listing, files=[found for found in listing.files if found.path not in bans])
        for result in chain(self._all_of(first), self._all_of(rest)):
            self._progress.items_not_examined += self._library.count_unexamined(result.sha256)
            yield result
        self.tick()

    def _all_of(self, listing: Listing) -> Iterator[VideoResult]:
        yield from self.add(listing)
        while self.dispatcher.busy:
            yield from self.dispatcher.step()
            self.tick()

    def clear_gone(self, listing: Listing) -> None:
        self.recorder.clear_old_failures(listing.roots)
        for root in listing.roots:
            self._library.drop_deleted_skipped(root)

    def add(self, listing: Listing) -> Iterator[VideoResult]:
        """Give the results that need no worker, and leave the other files to the dispatcher."""
        recorder, progress = self.recorder, self._progress
        progress.files_total += len(listing.files) + len(listing.problems)
        for path, cause in listing.problems:
            progress.files_done += 1
            yield recorder.failed(path, cause)
        for found in listing.files:
            if result := recorder.unchanged(found):
                progress.files_done += 1
                yield result
            else:
                self.dispatcher.add(found)
            self.tick()
        for others in listing.others:
            self.dispatcher.add_others(others)

    def tick(self) -> None:
        checkpoint()
        self._on_progress(self._progress)

    def close(self) -> None:
        self.dispatcher.close()
