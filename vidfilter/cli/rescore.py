"""vidfilter rescore"""

from collections import Counter
from typing import Annotated, get_args

import typer

from vidfilter.cli.common import Db, ReviewThreshold, Threshold, progress_bar, say
from vidfilter.errors import VidfilterError
from vidfilter.rules import Label, Vote


def rescore(
    db: Db = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Default: VIDFILTER_MODEL.")
    ] = None,
    back: Annotated[
        bool,
        typer.Option("--back", help="Return to the model before, with its thresholds and vote."),
    ] = False,
    threshold: Threshold = None,
    vote: Annotated[
        Vote | None,
        typer.Option(help="Flag when most keyframes are positive (the default), or any is."),
    ] = None,
    review_threshold: ReviewThreshold = None,
) -> None:
    """Label the library with another model or rule, without reading any video."""
    from vidfilter.library import Library
    from vidfilter.library.lookup import summaries
    from vidfilter.operations import rescoring
    from vidfilter.scan.library_rule import current_model, named_model, rule_in_use, starting_rule

    scorer = None if back else named_model(model)
    new_rule = (threshold, vote, review_threshold) != (None, None, None)
    if (model is not None) if back else not (scorer or new_rule):
        raise VidfilterError(
            "give --model NAME|FILE, --back, or a --threshold, --vote or --review-threshold"
        )
    with Library(db) as library, progress_bar() as bar:
        if scorer:
            usual = starting_rule(library, scorer)
        elif back:
            scorer, usual = rescoring.previous_model(library)
        else:
            scorer = current_model(library)
            usual = rule_in_use(library, scorer)
        rule = usual.overridden(threshold, vote, review_threshold)
        task = bar.add_task("Rescoring", total=1)
        report = rescoring.rescore(
            library, scorer, rule, on_progress=lambda done: bar.update(task, completed=done)
        )
        labels = Counter(summary.label for summary in summaries(library))
    say(report.summary)
    say(f"Labels: {', '.join(f'{labels[label]:,} {label}' for label in get_args(Label))}.")
