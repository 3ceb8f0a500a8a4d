"""Options and output that several commands share."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vidfilter.checkpoint import watched_by
from vidfilter.rules import Vote
from vidfilter.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress


def finite(value: float | None) -> float | None:
    """An option callback: NaN passes every range check."""
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("must be an ordinary number")
    return value


def named_path(text: str) -> Path:
    """Refuse an unset shell variable, which would otherwise stand for the whole current folder."""
    if not text:
        raise typer.BadParameter("a path is empty; write . for the current folder")
    return Path(text)


Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH", parser=named_path, help="Files or folders.")
]
Db = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The library. Default: VIDFILTER_DB, then library.db in your data folder.",
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        min=0,
        max=1,
        callback=finite,
        metavar="P",
        help="The score from which a keyframe is positive. It is kept as the library's.",
    ),
]
ReviewThreshold = Annotated[
    float | None,
    typer.Option(
        min=0,
        max=1,
        callback=finite,
        metavar="P",
        help="Send a file to review if a keyframe's score reaches this; 1 turns that off.",
    ),
]
VoteOption = Annotated[
    Vote | None,
    typer.Option(
        help="Block when more than half the keyframes are positive, or any is."
        " Default: the library's, at first majority."
    ),
]
MaxShot = Annotated[
    float,
    typer.Option(
        min=0,
        callback=finite,
        metavar="SECONDS",
        help="Judge longer shots in pieces of this length; 0 takes one keyframe a shot.",
    ),
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Cores to use. Default: as many as fit.")
]


def say(message: str) -> None:
    """Write one line to standard error, as plain text."""
    print(printable(message), file=sys.stderr)


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup in what it prints. Pass file names through `printable`."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def showing_progress(description: str) -> Iterator[None]:
    with progress_bar() as bar:
        task = bar.add_task(description, total=1)
        with watched_by(lambda fraction=None: bar.update(task, completed=fraction)):
            yield


def progress_bar() -> "Progress":
    """A bar on standard error, drawn only on a terminal."""
    from rich import progress

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
