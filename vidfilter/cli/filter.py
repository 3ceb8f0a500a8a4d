"""vidfilter filter"""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vidfilter.cli.common import (
    Also,
    Jobs,
    Model,
    Parts,
    ReviewThreshold,
    Scheduler,
    Threshold,
    VoteOption,
    named_place,
    progress_bar,
    say,
)
from vidfilter.errors import LibraryError
from vidfilter.fs.elsewhere import path_text
from vidfilter.text import clock, counted

if TYPE_CHECKING:
    from vidfilter.filtering.run import Outcome

_LINE_EVERY_S = 10  # where there is no terminal for a bar


def filter(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE",
            parser=named_place,
            help="WebDataset tars, Parquet files, or folders of those or of pictures, videos and"
            " side files. Each may be a URL, such as s3://bucket/prefix.",
        ),
    ],
    to: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER",
            parser=named_place,
            help="An empty or new folder or URL, or that of an earlier run, to go on with.",
        ),
    ],
    scores: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            parser=named_place,
            help="Write a row for each sample: to a file named *.parquet or *.jsonl, else as CSV."
            " A hidden folder beside it keeps them for a later run.",
        ),
    ] = None,
    column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Examine this column of Parquet alone. Default: all."),
    ] = None,
    db: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Apply this library's rule and verdicts. Nothing is recorded in it."
            " Default: VIDFILTER_DB if that exists, else none.",
        ),
    ] = None,
    model: Model = None,
    also: Also = None,
    threshold: Threshold = None,
    review_threshold: ReviewThreshold = None,
    vote: VoteOption = None,
    parts: Parts = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a data set again without the samples that are not allowed.

    Models, thresholds and vote are refused if they differ from those of a library that is given.
    Exits 0 once all is written, whatever went, and 3 if a shard could not be read in full.
    """
    from vidfilter.filtering.run import Filter
    from vidfilter.scan.library_rule import named_model
    from vidfilter.scan.scanner import SampleScanner

    rule = {"threshold": threshold, "review_threshold": review_threshold, "vote": vote}
    options = {"model": named_model(model, parts), "also": also or None, **rule}
    if not db and os.path.exists(named := os.environ.get("VIDFILTER_DB", "")):
        db = Path(named)
    if db and not db.exists() and all(one is None for one in options.values()):
        raise LibraryError(f"there is no library at {db}")  # or a slip would drop its bans
    scanner = SampleScanner(db, jobs=jobs, **options)
    say(f"Model: {scanner.rule_text}")
    say(f"Library: {db.absolute() if db else 'none; --db would apply its rule and its verdicts'}")
    started = said = time.monotonic()
    with progress_bar() as bar:
        task = bar.add_task("Listing", total=1)

        def show(outcome: "Outcome") -> None:
            nonlocal said
            done, now = counted(outcome.samples_done, "sample"), time.monotonic()
            bar.update(task, description=done, completed=outcome.fraction)
            if bar.disable and outcome.fraction and now - said > _LINE_EVERY_S:
                said, left = now, (now - started) * (1 / outcome.fraction - 1)
                say(f"{done}, {outcome.fraction:.0%}; about {clock(left)} left.")

        outcome = Filter(
            sources,
            to,
            scanner,
            scores=scores,
            column=column,
            scheduler=scheduler,
            on_progress=show,
        ).run()
    _summarise(outcome, path_text(to), time.monotonic() - started)
    raise typer.Exit(3 if outcome.problems else 0)


def _summarise(outcome: "Outcome", to: str, took_s: float) -> None:
    def some(names: list[str]) -> str:
        return f"{counted(len(names), 'file')} ({', '.join(names[:3])}{', ...' * bool(names[3:])})"

    counts = outcome.counts
    say(f"Kept {counts.allow:,} of {counted(counts.samples, 'sample')} in {to}, in {took_s:.1f} s.")
    held = counts.review - counts.unread
    say(f"Left out: {counts.block:,} block, {held:,} review, {counts.unread:,} unread.")
    if outcome.finished_before:
        say(f"An earlier run had finished {counted(outcome.finished_before, 'sample')}.")
    if counts.unscored:
        what = "text, sound or pictures under 48 pixels"
        say(f"Kept without a score: {counted(counts.unscored, 'sample')} of {what}.")
    if outcome.extras:
        say(f"Kept, though beside no picture of their name: {some(outcome.extras)}.")
    if outcome.extras_gone:
        say(f"Left out whole, for what they hold: {some(outcome.extras_gone)}.")
    if outcome.strays:
        say(f"In {to} but in no source, and so left as they were: {some(outcome.strays)}.")
    for shard, problem in sorted(outcome.problems):
        say(f"Not read in full: {shard}: {problem}.")
