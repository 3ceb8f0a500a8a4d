"""vidfilter evaluate"""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from vidfilter.cli.common import Db, Jobs, MaxShot, say
from vidfilter.cli.training_options import (
    ENCODER_NAMES,
    GroupRegex,
    Negative,
    NoCache,
    Positive,
    flag,
    open_reader,
    parse_settings,
    with_setting_options,
)
from vidfilter.errors import VidfilterError, install_advice
from vidfilter.results import DEFAULT_MAX_SHOT_S

if TYPE_CHECKING:
    from vidfilter.scorers.protocol import Scorer


@with_setting_options
def evaluate(
    *,
    positive: Positive,
    negative: Negative,
    encoder: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help=f"Train and test {ENCODER_NAMES}. May be repeated."
            " Default: bossanova, unless there is a --model.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|FILE",
            help="Test a finished model, at its own thresholds. Several are also measured"
            " together, as a model and its second opinions.",
        ),
    ] = None,
    parts: Annotated[
        str | None,
        typer.Option(
            metavar="NAME,...", help="The classes that --model starter counts, as in a scan."
        ),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(
            min=2,
            metavar="N",
            help="Each class needs this many files or groups, and 4 to train on 2 folds."
            " Default: 5, or with --model alone as many as the smaller class allows.",
        ),
    ] = None,
    fold_lists: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Take the folds from lists such as DIR/test/fold0_video.txt and"
            " DIR/training/fold1234_video.txt, as NPDI's. Without training/, a fold trains on the"
            " other test lists. A list is UTF-8 or UTF-16 text with a file's name on each line;"
            " case, quotes, folders, extensions and # comments make no difference. A file's class"
            " comes from its folder. Files in no list are reported and left out.",
        ),
    ] = None,
    group_regex: GroupRegex = None,
    max_shot: MaxShot = DEFAULT_MAX_SHOT_S,
    plots: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Draw precision-recall.png and confusion.png. Needs the extra `plots`.",
        ),
    ] = None,
    output_format: Annotated[
        Literal["table", "jsonl"],
        typer.Option("--format", help="Tables, or a record for each encoder or model."),
    ] = "table",
    db: Db = None,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    choices: dict[str, Any],
) -> None:
    """Measure encoders and models on labelled folders, by cross-validation."""
    if fold_lists and (folds or group_regex):
        raise VidfilterError("--fold-lists decides the folds; leave out --folds and --group-regex")
    names = encoder or ([] if model else ["bossanova"])
    if choices and not names:
        raise VidfilterError(f"{', '.join(map(flag, choices))} cannot change a finished --model")
    if plots:
        _prepare_plots(plots)
    encoders, choose_count_weight = parse_settings(names, choices)
    models = _load_models(model or [], parts, taken=set(encoders))

    from vidfilter.cli.evaluation_tables import print_tables
    from vidfilter.evaluation import cross_validation
    from vidfilter.evaluation.fold_lists import match_fold_lists, read_fold_lists
    from vidfilter.evaluation.report import make_records
    from vidfilter.training.examples import find_examples

    lists = read_fold_lists(fold_lists) if fold_lists else None
    with open_reader(max_shot=max_shot, jobs=jobs, no_cache=no_cache, db=db) as reader:
        examples = find_examples(positive or [], negative or [], reader, group_regex)
        evaluation = cross_validation.evaluate(
            examples,
            encoders,
            models,
            reader,
            folds=match_fold_lists(lists, examples, say) if lists else folds,
            choose_count_weight=choose_count_weight,
        )
    records = make_records(evaluation)
    try:
        if output_format == "jsonl":
            print(*map(json.dumps, records), sep="\n", flush=True)
        else:
            print_tables(records)
    finally:  # a closed pipe, as from `head`, must not cost the plots
        if plots:
            from vidfilter.evaluation.plots import draw_plots

            say(f"Wrote {' and '.join(map(str, draw_plots(evaluation, records, plots)))}.")


def _prepare_plots(folder: Path) -> None:
    if not find_spec("matplotlib"):
        raise VidfilterError(f"--plots needs matplotlib; {install_advice('plots')}")
    from vidfilter.evaluation.plots import check_plot_files
    from vidfilter.fs.folders import make_folder

    try:
        make_folder(folder)
    except OSError as error:
        raise VidfilterError(f"cannot write plots in {folder}: {error.strerror}") from error
    check_plot_files(folder)


def _load_models(sources: list[str], parts: str | None, *, taken: set[str]) -> dict[str, "Scorer"]:
    """Each model by its name or, where that is taken, by its whole path."""
    from vidfilter.scorers.registry import load_model

    if parts is not None and "starter" not in sources:
        raise VidfilterError("--parts goes with --model starter")
    models: dict[str, Scorer] = {}
    for source in dict.fromkeys(sources):
        model = load_model(source, parts=parts if source == "starter" else None)
        if model.extractor:
            say(
                f"Warning: a model does not record its training files. If {source} was trained on"
                " any of these, or on clips from the same sources, its figures are too good."
            )
        is_taken = model.name in taken or model.name in models
        models[str(Path(source).absolute()) if is_taken else model.name] = model
    return models
