"""vidfilter doctor and vidfilter models, which look after the install"""

from pathlib import Path
from typing import Annotated

import typer

from vidfilter.cli.common import console, progress_bar, say
from vidfilter.text import printable

models = typer.Typer(
    help="Add published image classifiers, for use with --model. They live in VIDFILTER_MODELS,"
    " or else in your data folder.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def doctor(
    db: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Also check this library for damage, without changing or upgrading it.",
        ),
    ] = None,
) -> None:
    """Show versions, folders and the device, and test the install on one frame.

    Each line begins with ok, warning or failed. Exits 2 if a check failed, else 0.
    """
    from vidfilter.operations.diagnosis import diagnose

    statuses = set()
    for status, subject, detail in diagnose(db):
        print(f"{status:8}{subject:24}{printable(detail)}", flush=True)
        statuses.add(status)
    raise typer.Exit(2 if "failed" in statuses else 0)


@models.command("list")
def list_() -> None:
    """Show the installed models."""
    from rich.table import Table

    from vidfilter.extractors import store
    from vidfilter.operations.models import list_models

    table = Table(box=None, pad_edge=False)
    for heading in ("Name", "Kind", "Size", "Positive labels", "Source"):
        table.add_column(heading, overflow="fold", no_wrap=heading == "Name")
    for model in list_models():
        size = "" if model.size is None else store.megabytes(model.size)
        cells = model.name, model.kind, size, "; ".join(model.positive_labels), model.source
        table.add_row(*map(printable, cells))
    output = console()
    if not output.is_terminal:
        output.width = 10_000
    output.print(table)
    say(f"The models folder is {store.models_folder()}")


@models.command()
def add(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A name on the Hugging Face hub (owner/model), or a folder."
        ),
    ],
    positive_label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LABEL",
            help="A label that counts; repeat it for more. Case is ignored, and one of ImageNet's"
            " synonyms, or its number from 0, is enough. Default: those with the word nsfw, porn,"
            " explicit, hentai, nude, nudity or xxx, and no negation such as non or safe.",
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--as",
            metavar="NAME",
            help="Its name, of letters, digits, dots, underscores and hyphens."
            " Default: the last part of SOURCE.",
        ),
    ] = None,
) -> None:
    """Store a transformers, timm or ONNX image classifier.

    The source holds config.json and, for transformers, preprocessor_config.json. Its network is one
    model.safetensors, which needs the extra `hub` unless it is a plain ViT, or else model.onnx,
    onnx/model.onnx or one other ONNX file, with any separate weights in model.onnx_data or
    model.onnx.data. A stored model's folder, with classifier.json and model.onnx, will do too.
    A download that breaks is resumed; one that fails for good leaves nothing.
    """
    from vidfilter.extractors import store
    from vidfilter.operations.models import add_model

    with progress_bar() as bar:
        task = bar.add_task("Fetching", total=None)

        def show(done: int, total: int) -> None:
            step = f"Fetching {store.megabytes(total)}" if done < total else "Preparing"
            bar.update(task, description=step, completed=done, total=max(total, done + 1))

        model = add_model(source, positive_label or (), name, show)
    say(f"Added {model.name} to {store.models_folder()}.")
    say(f"Positive labels: {'; '.join(model.positive_labels)}")
    say(f"Use it with --model {model.name}, or as a second opinion with --also {model.name}")


@models.command()
def remove(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `models list` shows it.")],
) -> None:
    """Delete an added model, or the embedder. Libraries keep its scores.

    One that uses it needs another --model to scan new files.
    """
    from vidfilter.operations.models import remove_model

    remove_model(name)
    say(f"Removed {name}.")
