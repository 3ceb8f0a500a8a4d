"""The command line. Each command's module parses, calls and prints, and imports late."""

import sys

import typer

from vidfilter.cli.common import say
from vidfilter.errors import VidfilterError

app = typer.Typer(
    help="Find pornographic videos in folders, offline.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _commands() -> None:
    pass


def main() -> None:
    try:
        app(prog_name="vidfilter")
    except VidfilterError as error:
        say(f"Error: {error}")
        sys.exit(2)
