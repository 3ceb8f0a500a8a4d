"""vidfilter rescore"""

from typing import Annotated

import typer

from vidfilter.cli.common import (
    Db,
    Jobs,
    ReviewThreshold,
    Threshold,
    VoteOption,
    say,
    showing_progress,
)
from vidfilter.errors import VidfilterError
from vidfilter.rules import tally


def rescore(
    db: Db = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Default: VIDFILTER_MODEL.")
    ] = None,
    back: Annotated[
        bool,
        typer.Option("--back", help="Return to the model before, with its thresholds."),
    ] = False,
    threshold: Threshold = None,
    vote: VoteOption = None,
    review_threshold: ReviewThreshold = None,
    jobs: Jobs = None,
) -> None:
    """Give the whole library another model or rule, without reading any file."""
    from vidfilter.library import Library
    from vidfilter.operations import rescoring
    from vidfilter.scan.library_rule import current_model, named_model, rule_for

    scorer = None if back else named_model(model)
    new_rule = (threshold, vote, review_threshold) != (None, None, None)
    if (model is not None) if back else not (scorer or new_rule):
        raise VidfilterError(
            "give --model NAME|FILE, --back, or a --threshold, --vote or --review-threshold"
        )
    with Library(db) as library, showing_progress("Rescoring"):
        if back:
            scorer = rescoring.previous_model(library)
        scorer = scorer or current_model(library)
        rule = rule_for(library, scorer).overridden(threshold, vote, review_threshold)
        report = rescoring.rescore(library, scorer, rule, jobs=jobs)
        decisions = library.count_decisions()
    say(report.summary)
    say(f"Decisions: {tally(decisions)}.")
