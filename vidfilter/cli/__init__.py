"""The command line. Each command's module parses, calls and prints, and imports late."""

import io
import os
import sys
import traceback
from typing import Any

import typer
from typer.core import TyperGroup

from vidfilter.cli.common import say
from vidfilter.cli.evaluate import evaluate
from vidfilter.cli.export import export
from vidfilter.cli.forget import forget
from vidfilter.cli.quarantine import quarantine, restore
from vidfilter.cli.rescore import rescore
from vidfilter.cli.scan import scan
from vidfilter.cli.train import train
from vidfilter.cli.verdict import verdict
from vidfilter.errors import VidfilterError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except VidfilterError as error:
            say(f"Error: {error}")
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or leaving would fail on it again
            if not isinstance(error, BrokenPipeError):
                say(f"Error: {error}")
        raise typer.Exit(2)


app = typer.Typer(
    cls=_Commands,
    help="Find pornographic videos in folders, offline.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(scan)
app.command()(export)
app.command()(train)
app.command()(evaluate)
app.command()(rescore)
app.command()(verdict)
app.command()(quarantine)
app.command()(restore)
app.command()(forget)


def main() -> None:
    # Python's exit status for any exception is 1, which scripts would read as "flagged".
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="vidfilter")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        traceback.print_exc()
        sys.exit(2)
