"""vidfilter rescore"""

from collections import Counter
from typing import Annotated, get_args

import typer

from vidfilter.cli.common import Db, Threshold, progress_bar, say
from vidfilter.errors import VidfilterError
from vidfilter.rules import Label, Rule, Vote


def rescore(
    db: Db = None,
    model: Annotated[
        str | None, typer.Option(metavar="FILE|starter", help="Default: VIDFILTER_MODEL.")
    ] = None,
    back: Annotated[
        bool,
        typer.Option("--back", help="Return to the model before, with its threshold and vote."),
    ] = False,
    threshold: Threshold = None,
    vote: Annotated[
        Vote | None,
        typer.Option(help="Flag when most keyframes are positive (the default), or any is."),
    ] = None,
) -> None:
    """Label the library with another model, without reading any video."""
    from vidfilter.library import Library
    from vidfilter.library.labelling import standings
    from vidfilter.operations import rescoring
    from vidfilter.scan.model_choice import named_model

    scorer = None if back else named_model(model)
    if (model is not None) if back else (scorer is None):
        raise VidfilterError("give either --model FILE|starter or --back")
    with Library(db) as library, progress_bar() as bar:
        if scorer:
            usual = Rule(scorer.threshold)
        else:
            scorer, usual = rescoring.previous_model(library)
        rule = Rule(usual.threshold if threshold is None else threshold, vote or usual.vote)
        task = bar.add_task("Rescoring", total=1)
        report = rescoring.rescore(
            library, scorer, rule, on_progress=lambda done: bar.update(task, completed=done)
        )
        labels = Counter(standing.label for standing in standings(library))
    say(report.summary)
    say(f"Labels: {', '.join(f'{labels[label]:,} {label}' for label in get_args(Label))}.")
