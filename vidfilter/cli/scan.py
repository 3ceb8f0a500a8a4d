"""vidfilter scan"""

import signal
import sys
from contextlib import closing, suppress
from dataclasses import replace
from typing import Annotated, Literal

import typer

from vidfilter.checkpoint import Checkpoint, no_checkpoint, watched_by
from vidfilter.cli.common import (
    Also,
    Db,
    Jobs,
    MaxShot,
    Model,
    Parts,
    Paths,
    ReviewThreshold,
    Scheduler,
    Threshold,
    VoteOption,
    finite,
    say,
    showing_progress,
)
from vidfilter.errors import Cancelled, VidfilterError
from vidfilter.fs.elsewhere import is_url
from vidfilter.fs.extensions import is_disk
from vidfilter.results import DEFAULT_MAX_SHOT_S, DEFAULT_TIMEOUT_S

_STOP_WITHIN_S = 30


def scan(
    paths: Paths,
    db: Db = None,
    model: Model = None,
    also: Also = None,
    threshold: Threshold = None,
    review_threshold: ReviewThreshold = None,
    vote: VoteOption = None,
    max_shot: MaxShot = DEFAULT_MAX_SHOT_S,
    parts: Parts = None,
    fast: Annotated[
        bool, typer.Option("--fast", help="Triage: score only the codec's own key frames.")
    ] = False,
    images: Annotated[
        bool,
        typer.Option(help="Read still pictures. Those inside other files are read in any case."),
    ] = True,
    archives: Annotated[
        bool,
        typer.Option(
            help="Open archives, documents, e-mail and disk images. Without this, another file"
            " that holds an archive is partial."
        ),
    ] = True,
    all_files: Annotated[
        bool,
        typer.Option(
            help="Go by content. Extensions alone are quicker on a drive of many other files, but"
            " miss renamed ones."
        ),
    ] = True,
    everything: Annotated[
        bool,
        typer.Option(
            "--everything",
            help="Also seek deleted files in disk images, and keep metadata. It overrides the"
            " --no- options for what is read.",
        ),
    ] = False,
    exhibit: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Name the one file or folder that is scanned. Results then give paths from that"
            " name, and giving it for another place moves the exhibit there.",
        ),
    ] = None,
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
    scheduler: Scheduler = None,
    rescan: Annotated[
        bool,
        typer.Option(
            "--rescan", help="Read known files again. Only then does --fast replace a full reading."
        ),
    ] = False,
    no_thumbnails: Annotated[
        bool, typer.Option("--no-thumbnails", help="Store no pictures of what is read now.")
    ] = False,
    watch: Annotated[
        bool,
        typer.Option(
            "--watch",
            help="Go on, and answer each file that arrives. SIGTERM ends it with exit 0."
            " It exits 2 if the program that reads its records has gone.",
        ),
    ] = False,
    poll: Annotated[
        bool,
        typer.Option(
            "--poll",
            help="With --watch: walk the folders up to twice a second, since the system does not"
            " notify of changes that another machine makes. File systems that are known to be"
            " remote, such as NFS and SMB, are polled in any case.",
        ),
    ] = False,
    format: Annotated[
        Literal["table", "jsonl", "csv"],
        typer.Option(help="How to print each file's record, as it finishes."),
    ] = "table",
) -> None:
    """Decide on the videos, pictures, archives, documents and disk images in files and folders.

    The models, thresholds and vote that you give become the rule of the whole library. A file
    that you name, or a scanned one that has changed, is read whatever the --no- options say.
    Exits 0 if all are allowed, 3 if some are held only for being unread, and else 1.
    """
    stop_if_asked = _cancelled_by_sigterm() if watch else no_checkpoint
    from vidfilter.cli.scan_report import ScanReport
    from vidfilter.fs.walk import existing
    from vidfilter.library import Library
    from vidfilter.operations.diagnosis import device_note
    from vidfilter.operations.exhibits import name_exhibit
    from vidfilter.operations.rescoring import score_stored
    from vidfilter.results import Reach, ReadSettings
    from vidfilter.scan.batch import scan_files
    from vidfilter.scan.library_rule import (
        current_model,
        named_model,
        require_others,
        rule_for,
        rule_note,
        rule_text,
        set_rule,
        unscored_notes,
    )
    from vidfilter.scan.options import ScanOptions
    from vidfilter.scorers.registry import load_model

    named = named_model(model, parts)
    seconds = [load_model(source) for source in also or ()]
    if everything:
        images = all_files = archives = True
    if poll and not watch:
        raise VidfilterError("--poll goes with --watch")
    if watch and any(map(is_url, paths)):
        raise VidfilterError(
            "--watch takes no URL; scan it on a timer, which reads only what is new"
        )
    roots = existing(paths)
    if exhibit is not None and roots[1:]:
        raise VidfilterError("--exhibit names one file or folder; scan each exhibit by itself")
    with Library(db, create=True) as library:
        scorer = named or current_model(library)
        rule = rule_for(library, scorer).overridden(threshold, vote, review_threshold)
        require_others(scorer, seconds)
        moves = []
        if exhibit is not None:
            with showing_progress("Comparing the exhibit"):
                moves = name_exhibit(library, exhibit, roots[0])
        # Or what lies outside this scan would go to review. A cluster is left to do its own work.
        for second in seconds if library.model() and not scheduler else ():
            with showing_progress("Scoring the library"):
                score_stored(library, second, jobs)
        change = set_rule(library, scorer, rule, seconds)
        reading = ReadSettings(max_shot, fast, thumbnails=not no_thumbnails)
        options = ScanOptions(
            scorer, reading, images, archives, all_files, jobs, timeout, scheduler, rescan
        )
        options = replace(options, beyond=Reach.EVERYTHING) if everything else options
        say(f"Model: {rule_text(library)}")
        say(f"Library: {library.path}")
        if (trained_with := getattr(scorer, "max_shot", None)) not in (None, max_shot):
            say(
                f"Note: {scorer.name} was trained with --max-shot {trained_with:g}, and this scan"
                f" uses {max_shot:g}, so it sees other keyframes than it learnt from."
            )
        for note in filter(
            None, (*moves, change, rule_note(library), None if scheduler else device_note(library))
        ):
            say(note)
        report = ScanReport(format, flush_each=watch)
        if watch:
            from vidfilter.scan.watch import watch_files

            results = watch_files(
                library, roots, options, poll=poll, on_progress=report.show_progress
            )
            say("Watching. Stop with Ctrl-C or SIGTERM.")
        else:
            listing = options.list_files(roots)
            for path, note in listing.notes:
                say(f"Note: {path}: {note}")
            results = scan_files(library, listing, options, on_progress=report.show_progress)
        try:
            with report, closing(results), suppress(Cancelled), watched_by(stop_if_asked):
                for result in results:
                    report.add(result)
                    if is_disk(result.format) and (hashes := library.disk_note(result.sha256)):
                        say(f"{result.location}: {hashes}")
        except BrokenPipeError:
            if watch:
                say("Error: the program that read the records has gone, so the watch has ended.")
            raise
        unscored = unscored_notes(library)
    if not watch:
        report.summarise()
        for note in unscored:
            say(note)
        raise typer.Exit(report.exit_code)


def _cancelled_by_sigterm() -> Checkpoint:
    """A checkpoint, so that the signal never falls inside a transaction or a record."""
    signals: list[int] = []

    def on_signal(number: int, frame: object) -> None:
        signals.append(number)
        if sys.platform != "win32":  # a reader that has stalled keeps us from the checkpoint
            signal.alarm(_STOP_WITHIN_S)

    signal.signal(signal.SIGTERM, on_signal)

    def checkpoint(fraction: float | None = None, /) -> None:
        if signals:
            raise Cancelled

    return checkpoint
