"""vidfilter rescore and vidfilter calibrate, which change the library's rule"""

from typing import Annotated

import typer

from vidfilter.cli.common import (
    Also,
    Db,
    Jobs,
    ReviewThreshold,
    Threshold,
    VoteOption,
    say,
    showing_progress,
)
from vidfilter.errors import VidfilterError
from vidfilter.fs.elsewhere import path_text
from vidfilter.rules import tally
from vidfilter.text import counted, printable


def rescore(
    db: Db = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="The model to adopt, with the thresholds that it last had here."
            " Default: VIDFILTER_MODEL.",
        ),
    ] = None,
    back: Annotated[
        bool,
        typer.Option(
            "--back",
            help="Return to the model before, with its thresholds."
            " A second --back undoes the first.",
        ),
    ] = False,
    also: Also = None,
    alone: Annotated[
        bool,
        typer.Option("--alone", help="Drop every second opinion but those that --also now names."),
    ] = False,
    threshold: Threshold = None,
    vote: VoteOption = None,
    review_threshold: ReviewThreshold = None,
    jobs: Jobs = None,
) -> None:
    """Give the whole library another model or rule, without reading any file.

    If a model other than the default starter can rescore nothing, it exits 2 and changes nothing.
    """
    from vidfilter.library import Library
    from vidfilter.operations import rescoring
    from vidfilter.scan.library_rule import current_model, named_model, rule_for
    from vidfilter.scorers.registry import load_model

    scorer = None if back else named_model(model)
    seconds = [load_model(source) for source in also or ()]
    new_rule = also or alone or (threshold, vote, review_threshold) != (None, None, None)
    if (model is not None) if back else not (scorer or new_rule):
        raise VidfilterError(
            "give --model NAME|FILE or --back, --also NAME|FILE or --alone,"
            " or a --threshold, --vote or --review-threshold"
        )
    with Library(db) as library, showing_progress("Rescoring"):
        if back:
            scorer = rescoring.previous_model(library)
        scorer = scorer or current_model(library)
        rule = rule_for(library, scorer).overridden(threshold, vote, review_threshold)
        report = rescoring.rescore(library, scorer, rule, seconds, alone=alone, jobs=jobs)
        decisions = library.count_decisions()
    say(report.summary)
    say(f"Decisions: {tally(decisions)}.")


def calibrate(
    max_misses: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE",
            help="The share of explicit files that may be allowed unseen, such as 0.05 or 5%.",
        ),
    ] = None,
    spot_check: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="Instead, list N random allowed files to judge, and estimate from their verdicts"
            " how many explicit files remain. 0 draws no more. Drawing again enlarges the sample,"
            " unless that is finished and other files are allowed by now.",
        ),
    ] = None,
    db: Db = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what the threshold would be; change nothing.")
    ] = False,
) -> None:
    """Set the review threshold from your verdicts, for the miss rate that you choose.

    Exits 2, and says what is missing, if the verdicts cannot support that rate.
    """
    from vidfilter.library import Library
    from vidfilter.operations import calibration
    from vidfilter.operations.spot_check import draw, estimate, pending

    if (max_misses is None) == (spot_check is None):
        raise VidfilterError("give either --max-misses SHARE or --spot-check N")
    if dry_run and spot_check:
        raise VidfilterError("--dry-run cannot go with --spot-check, whose sample must be stored")
    share = None if max_misses is None else calibration.parse_share(max_misses)
    with Library(db) as library:
        if share is None:
            paths = draw(library, spot_check) if spot_check else pending(library)
            for path in paths:
                print(printable(path_text(path)))
            found = estimate(library)
            say(found.summary if found else "There is no spot check yet.")
            if paths:
                say(
                    f"Judge the {counted(len(paths), 'file')} listed, as explicit or safe."
                    " Then `vidfilter calibrate --spot-check 0` gives the estimate."
                )
            return
        result = calibration.calibrate(library, share, dry_run=dry_run)
        found = estimate(library)
    for sentence in (*result.sentences, *([found.summary] if found else [])):
        print(sentence)
    if result.flagged_only or result.spot_check_needed:
        count = result.spot_check_needed or 100
        print(f"`vidfilter calibrate --spot-check {count}` draws the files.")
    if result.review_threshold is None:
        raise typer.Exit(2)
