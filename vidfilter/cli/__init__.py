"""The command line. Each command's module parses, calls and prints, and imports late."""

import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from vidfilter.cli.common import say
from vidfilter.cli.evaluate import evaluate
from vidfilter.cli.export import export, report
from vidfilter.cli.filter import filter
from vidfilter.cli.forget import forget
from vidfilter.cli.install import doctor, models
from vidfilter.cli.lists import lists
from vidfilter.cli.quarantine import collect, quarantine, restore
from vidfilter.cli.rule import calibrate, rescore
from vidfilter.cli.scan import scan
from vidfilter.cli.search import embed, search
from vidfilter.cli.serve import serve
from vidfilter.cli.train import train
from vidfilter.cli.verdict import undo, verdict
from vidfilter.errors import VidfilterError, WorkerError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except (ImportError, WorkerError) as error:
            say(f"Error: {error}")
            say("No file is at fault. `vidfilter doctor` checks the install, and names the log.")
        except VidfilterError as error:
            say(f"Error: {error}")
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or leaving would fail on it again
            if not isinstance(error, BrokenPipeError):
                say(f"Error: {error}")
        raise typer.Exit(2)


app = typer.Typer(
    cls=_Commands,
    help="Find pornographic videos and pictures in folders, offline.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_SUMMARIES: dict[Callable[..., None], str] = {
    scan: "Decide on the videos and pictures in folders, archives and disk images.",
    serve: "Answer uploads over HTTP.",
    filter: "Write a data set again without the samples that are not allowed.",
    export: "Write results as CSV, JSON Lines or Parquet.",
    train: "Train a model from labelled folders or your reviews.",
    evaluate: "Measure encoders and models on labelled folders.",
    rescore: "Give the library another model or rule.",
    embed: "Embed the library, to search it and to learn from few reviews.",
    search: "Rank the library by a description or a file.",
    verdict: "Say that files or items are explicit or safe.",
    undo: "Take back the last verdict command.",
    calibrate: "Set the review threshold from your verdicts.",
    report: "Write the findings as one HTML page.",
    collect: "Copy the files with a decision or a verdict into a folder.",
    quarantine: "Move the blocked files into a folder.",
    restore: "Put quarantined files back.",
    forget: "Erase what the library holds about files, folders or uploads.",
    doctor: "Check the install, and a library.",
}
for command, summary in _SUMMARIES.items():
    app.command(short_help=summary)(command)
app.add_typer(lists, name="lists", short_help="List, add or remove lists of known files' hashes.")
app.add_typer(models, name="models", short_help="List, add or remove published classifiers.")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("vidfilter", version("vidfilter"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Its one option acts through its callback."""


def _open_closed_streams() -> None:
    """Python leaves them None, and `print` then sends messages to standard output."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            stream = Path(os.devnull).open("w" if descriptor else "r", errors="backslashreplace")  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)  # workers need it too
            setattr(sys, name, stream)


def main() -> None:
    _open_closed_streams()
    # Python's exit status for any exception is 1, which scripts would read as "held".
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="vidfilter")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        try:
            from vidfilter.fs.log import report_traceback

            report_traceback(error)
        finally:
            sys.exit(2)
