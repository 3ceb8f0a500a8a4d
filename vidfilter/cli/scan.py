"""vidfilter scan"""

import signal
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Annotated, Literal

import typer

from vidfilter.cli.common import Db, Jobs, MaxShot, ReviewThreshold, Threshold, finite, say
from vidfilter.cli.paths import Paths
from vidfilter.errors import Cancelled, VidfilterError
from vidfilter.results import DEFAULT_MAX_SHOT_S, DEFAULT_TIMEOUT_S
from vidfilter.rules import Vote

_STOP_WITHIN_S = 30


def scan(
    paths: Paths,
    db: Db = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="Default: VIDFILTER_MODEL, then the library's last model, then the starter.",
        ),
    ] = None,
    threshold: Threshold = None,
    review_threshold: ReviewThreshold = None,
    vote: Annotated[
        Vote | None,
        typer.Option(
            help="Flag when more than half the keyframes are positive, or any is."
            " Default: the library's, else majority."
        ),
    ] = None,
    max_shot: MaxShot = DEFAULT_MAX_SHOT_S,
    parts: Annotated[
        str | None,
        typer.Option(metavar="NAME,...", help="The NudeNet classes that the starter counts."),
    ] = None,
    fast: Annotated[
        bool, typer.Option("--fast", help="Triage: score only the codec's own key frames.")
    ] = False,
    images: Annotated[bool, typer.Option("--images", help="Scan still images too.")] = False,
    all_files: Annotated[
        bool, typer.Option("--all-files", help="Go by content, which finds renamed videos.")
    ] = False,
    archives: Annotated[
        bool, typer.Option("--archives", help="Open archives, documents and e-mail.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--everything", help="The same as --images --all-files --archives.")
    ] = False,
    jobs: Jobs = None,
    timeout: Annotated[
        float,
        typer.Option(
            min=0.01,
            callback=finite,
            metavar="SECONDS",
            help="Give up on a file after this long without progress.",
        ),
    ] = DEFAULT_TIMEOUT_S,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    rescan: Annotated[bool, typer.Option("--rescan", help="Read known files again.")] = False,
    no_thumbnails: Annotated[
        bool, typer.Option("--no-thumbnails", help="Store no pictures of what is read now.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on, and answer each file that arrives.")
    ] = False,
    poll: Annotated[
        bool, typer.Option("--poll", help="With --watch: look for files, as a network share needs.")
    ] = False,
    format: Annotated[Literal["table", "jsonl", "csv"], typer.Option()] = "table",
) -> None:
    """Label the videos in files and folders.

    Exits 1 if any is labelled flagged or review, or is blocked, else 3 if any file failed, else 0.
    """
    stop_if_asked = _cancelled_by_sigterm() if watch else lambda: None
    from vidfilter.cli.scan_report import ScanReport
    from vidfilter.fs.walk import existing, find_files
    from vidfilter.library import Library
    from vidfilter.results import ReadSettings
    from vidfilter.scan.batch import scan_files
    from vidfilter.scan.library_rule import (
        library_rule,
        model_for_scan,
        named_model,
        review_threshold_note,
    )
    from vidfilter.scan.options import ScanOptions

    named = named_model(model, None if parts is None else parts.split(","))
    if everything:
        images = all_files = archives = True
    if poll and not watch:
        raise VidfilterError("--poll goes with --watch")
    roots = existing(paths)
    with Library(db, create=True) as library:
        scorer = named or model_for_scan(library)
        rule = library_rule(library, scorer).overridden(threshold, vote, review_threshold)
        reading = ReadSettings(max_shot, fast, thumbnails=not no_thumbnails)
        once = parts is not None and model is None
        options = ScanOptions(
            scorer, rule, reading, images, jobs, timeout, scheduler, rescan, once, archives
        )
        review = "" if rule.review_threshold is None else f", review from {rule.review_threshold:g}"
        say(f"Model: {scorer.name} (threshold {rule.threshold:g}, vote {rule.vote}{review})")
        say(f"Library: {library.path}")
        if (trained_with := getattr(scorer, "max_shot", None)) not in (None, max_shot):
            say(
                f"Note: {scorer.name} was trained with --max-shot {trained_with:g}, and this scan"
                f" uses {max_shot:g}, so it sees other keyframes than it learnt from."
            )
        if note := review_threshold_note(library, scorer, rule):
            say(f"Note: {note}")
        report = ScanReport(format, flush_each=watch)
        if watch:
            from vidfilter.scan.watch import watch_files

            results = watch_files(
                library,
                roots,
                options,
                all_files=all_files,
                poll=poll,
                on_progress=report.show_progress,
                checkpoint=stop_if_asked,
            )
            say("Watching. Stop with Ctrl-C or SIGTERM.")
        else:
            listing = find_files(roots, images=images, archives=archives, all_files=all_files)
            for path, note in listing.notes:
                say(f"Note: {path}: {note}")
            results = scan_files(library, listing, options, on_progress=report.show_progress)
        with report, closing(results), suppress(Cancelled):
            for result in results:
                report.add(result)
    if not watch:
        report.summarise(hint=not (images and all_files and archives))
        raise typer.Exit(report.exit_code)


def _cancelled_by_sigterm() -> Callable[[], None]:
    """A checkpoint, so that the signal never falls inside a transaction or a record."""
    signals: list[int] = []

    def on_signal(number: int, frame: object) -> None:
        signals.append(number)
        if sys.platform != "win32":  # a reader that has stalled keeps us from the checkpoint
            signal.alarm(_STOP_WITHIN_S)

    signal.signal(signal.SIGTERM, on_signal)

    def checkpoint() -> None:
        if signals:
            raise Cancelled

    return checkpoint
