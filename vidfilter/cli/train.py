"""vidfilter train"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vidfilter.cli.common import Db, Jobs, MaxShot, progress_bar, say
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
from vidfilter.errors import VidfilterError
from vidfilter.results import DEFAULT_MAX_SHOT_S
from vidfilter.text import counted, printable

if TYPE_CHECKING:
    from vidfilter.operations.learning import Proposal
    from vidfilter.training.fit_model import TrainingResult
    from vidfilter.training.reader import Keyframes


@with_setting_options
def train(
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the model.")
    ],
    positive: Positive = None,
    negative: Negative = None,
    from_reviews: Annotated[
        bool,
        typer.Option(
            "--from-reviews",
            help="Learn from the verdicts in the library instead. It uses stored vectors, so it"
            " takes no encoder settings.",
        ),
    ] = False,
    db: Db = None,
    group_regex: GroupRegex = None,
    max_shot: MaxShot = DEFAULT_MAX_SHOT_S,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    learn_codebook: Annotated[
        bool,
        typer.Option(
            "--learn-codebook",
            help="Learn a codebook from these files. That happens anyway where the shipped one"
            " cannot serve: for other descriptors or --words, hbow and Fisher vectors.",
        ),
    ] = False,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help=f"{ENCODER_NAMES}. Default: bossanova, or siglip2 for reviews with embeddings.",
        ),
    ] = None,
    alone: Annotated[
        bool,
        typer.Option(
            "--alone",
            help="With --from-reviews: bring no detector along as a second opinion, which saves its"
            " time in every scan. A model from folders never brings one.",
        ),
    ] = False,
    choices: dict[str, Any],
) -> None:
    """Train a model from labelled folders, or from your reviews.

    Identical files count once, unreadable ones are named and skipped, and content in both classes
    is an error. A setting that the encoder has no use for is ignored. Only a model on embeddings,
    or with the default settings and codebook, can rescore a library without a rescan.
    """
    from vidfilter.fs.outputs import check_output
    from vidfilter.scorers.model_file import MODEL_FILE, write_model

    check_output(output, MODEL_FILE)
    if from_reviews:
        for_folders = {
            "positive": positive,
            "negative": negative,
            "group_regex": group_regex,
            "max_shot": max_shot != DEFAULT_MAX_SHOT_S,
            "learn_codebook": learn_codebook,
        }
        if used := [*(name for name in for_folders if for_folders[name]), *choices]:
            raise VidfilterError(
                f"{', '.join(map(flag, used))} cannot go with --from-reviews, which learns from"
                " the vectors that the library has stored"
            )
        train_from_reviews(db, output, encoder, alone=alone, jobs=jobs)
        return
    if not positive or not negative:
        raise VidfilterError("give both --positive and --negative, or else --from-reviews")
    encoders, choose_count_weight = parse_settings([encoder or "bossanova"], choices)
    ((encoder, settings),) = encoders.items()

    from vidfilter.training.examples import find_examples
    from vidfilter.training.from_examples import train_on_examples

    with open_reader(max_shot=max_shot, jobs=jobs, no_cache=no_cache, db=db) as reader:
        examples = find_examples(positive, negative, reader, group_regex)
        keyframes, result = train_on_examples(
            examples,
            settings,
            reader,
            name=output.name,
            learn_codebook=learn_codebook,
            choose_count_weight=choose_count_weight,
        )
        write_model(result.model, output)
    _print_result(keyframes, result, encoder)
    file = "./starter" if output == Path("starter") else output  # or it would mean the starter
    say(f"Wrote {file}. To use it, give it to `vidfilter scan` as --model.")
    if not result.model.extractor.stored:
        say("It has an encoder of its own, so it cannot rescore a library without a rescan.")


def _print_result(keyframes: "Keyframes", result: "TrainingResult", encoder: str) -> None:
    from vidfilter.features import FrameEncoder
    from vidfilter.training.metrics import sample_std

    figures, learnt = result.figures, result.model.encoder
    found, missed, false_alarms, passed = confusion = figures.confusion
    chosen = [encoder, f"C = {result.cost:g}"]
    if isinstance(learnt, FrameEncoder) and learnt.has_count_weight:
        chosen.append(f"s = {learnt.settings.count_weight:g}")
    if not result.exact:
        chosen.append("Nystroem map")
    print(
        f"Trained on {counted(len(keyframes.videos), 'keyframe')} of"
        f" {found + missed:,} positive and {false_alarms + passed:,} negative files,"
        f" in {len(set(keyframes.groups)):,} groups ({', '.join(chosen)}).\n"
        f"Cross-validated over {len(figures.fold_ap)} folds:\n"
        f"  frame average precision  {figures.frame_ap:.1%} +/- {sample_std(figures.fold_ap):.1%}\n"
        f"  video accuracy           {figures.video_accuracy:.1%}"
        f" +/- {sample_std(figures.fold_accuracy):.1%}\n"
        f"  missed                   {missed:,} of {found + missed:,}\n"
        f"  false alarms             {false_alarms:,} of {false_alarms + passed:,}",
        flush=True,
    )
    for note in result.notes:
        say(note)
    if confusion.recall - confusion.false_alarm_rate < 0.2:
        say("Warning: that is hardly better than guessing. Check the folders, or add examples.")


def train_from_reviews(
    db: Path | None, output: Path, encoder: str | None, *, alone: bool, jobs: int | None
) -> None:
    import sklearn  # noqa: F401 (the limit holds only for libraries that are loaded)
    from threadpoolctl import threadpool_limits

    from vidfilter.library import Library
    from vidfilter.operations.learning import learn_from_reviews
    from vidfilter.scorers.model_file import write_model

    with Library(db) as library, progress_bar() as bar, threadpool_limits(jobs):
        bar.add_task("Learning", total=None)
        proposal = learn_from_reviews(library, name=output.name, encoder=encoder, alone=alone)
    write_model(proposal.model, output)
    _compare(proposal)

    rescore = ["vidfilter", "rescore", *(["--db", str(db)] if db else [])]
    file = "./starter" if output == Path("starter") else str(output)
    say(f"Wrote {output}. The library still uses {proposal.current_name}.")
    say(f"To adopt the new model: {shlex.join([*rescore, '--model', file])}")
    say(f"To go back afterwards:  {shlex.join([*rescore, '--back'])}")


def _compare(proposal: "Proposal") -> None:
    new = proposal.new
    print(
        f"Learnt from {counted(proposal.keyframes, 'keyframe')} of {new.explicit:,} explicit and"
        f" {new.safe:,} safe files, judged here by the vote '{proposal.rule.vote}'.\n"
        f"{proposal.method}\n"
    )
    rows = [("Model", "Threshold", "Misses", "False alarms")]
    for name, rule, mistakes in (
        (f"new: {proposal.model.name} (cross-validated)", proposal.rule, new),
        (f"current: {proposal.current_name}", proposal.current_rule, proposal.current),
    ):
        misses = f"{mistakes.misses:,} of {mistakes.explicit:,}"
        false_alarms = f"{mistakes.false_alarms:,} of {mistakes.safe:,}"
        rows.append((printable(name), f"{rule.threshold:g}", misses, false_alarms))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print("\nA miss is an explicit file that is not flagged; a false alarm is a safe one that is.")
    for caveat in proposal.caveats:
        print(caveat)
