"""Options and output that several commands share."""

import math
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer

from vidfilter.checkpoint import watched_by
from vidfilter.errors import VidfilterError
from vidfilter.fs.elsewhere import is_url, place_of
from vidfilter.rules import Decision, Vote
from vidfilter.text import printable, timestamp

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

# `fromisoformat` alone would misread 16.30 as 16:00, and some Unix times as dates.
_TIME = re.compile(
    r"""(?: (?P<year>\d{4}) (?: [-/.](?P<month>\d\d?) (?: [-/.](?P<day>\d\d?) )? )?
          | (?P<compact> \d{8} | \d{4}-?W\d\d(?:-?\d)? ) )
        (?: (?:[T_]|\s+)
            (?: (?P<clock> \d\d? (?: :\d\d (?: :\d\d (?:[.,]\d+)? )? )? )
              | (?P<digits> \d{4} (?: \d\d (?:[.,]\d+)? )? ) )
            \s* (?P<offset> [-+]\d\d (?: :?\d\d )? )? )?
        \s* (?P<utc> Z|UTC|GMT )?""",
    re.VERBOSE | re.ASCII,
)
_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?) *([a-z]+)", re.ASCII)
_UNITS_S = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400, "weeks": 604800}
_UNITS_S["years"] = 365 * _UNITS_S["days"]


def finite(value: float | None) -> float | None:
    """An option callback: NaN passes every range check."""
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("must be an ordinary number")
    return value


def named_target(text: str) -> str:
    """Refuse an unset shell variable, which would otherwise stand for the whole current folder."""
    if not text:
        raise typer.BadParameter("a path is empty; write . for the current folder")
    return text


def named_place(text: str) -> Path:
    """A path or a URL."""
    try:
        return place_of(named_target(text))
    except VidfilterError as error:
        raise typer.BadParameter(str(error)) from None


def named_path(text: str) -> Path:
    if is_url(path := named_place(text)):
        raise typer.BadParameter("this takes no URL")
    return path


Paths = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH",
        parser=named_place,
        help="Files, folders, or URLs such as s3://bucket/prefix.",
    ),
]
Db = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The library. Default: VIDFILTER_DB, then library.db in your data folder.",
    ),
]
Model = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FILE",
        help="A model file, else an added model's name, or starter."
        " Default: VIDFILTER_MODEL, then the library's model, at first the starter.",
    ),
]
Parts = Annotated[
    str | None,
    typer.Option(
        metavar="NAME,...",
        help="Use the starter, and count these NudeNet classes. To see findings on harmless"
        " footage, give FACE_FEMALE,FACE_MALE. Default: FEMALE_BREAST_EXPOSED,"
        " FEMALE_GENITALIA_EXPOSED, MALE_GENITALIA_EXPOSED, ANUS_EXPOSED and BUTTOCKS_EXPOSED.",
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        min=0,
        max=1,
        callback=finite,
        metavar="P",
        help="The score from which a keyframe is positive."
        " Default: the library's, at first the model's own.",
    ),
]
ReviewThreshold = Annotated[
    float | None,
    typer.Option(
        min=0,
        max=1,
        callback=finite,
        metavar="P",
        help="Send a file to review if a keyframe's score reaches this; 1 turns that off."
        " Default: the library's, at first the model's own.",
    ),
]
VoteOption = Annotated[
    Vote | None,
    typer.Option(
        help="Block when more than half the keyframes are positive, or any is."
        " Default: the library's, at first majority."
    ),
]
Also = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME|FILE",
        help="Add this model to the library's second opinions, each of which can send a file to"
        " review. Repeatable.",
    ),
]
MaxShot = Annotated[
    float,
    typer.Option(
        min=0,
        callback=finite,
        metavar="SECONDS",
        help="Judge longer shots in pieces of this length; 0 takes one keyframe a shot, as the"
        " paper does.",
    ),
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Cores to use. Default: as many as fit.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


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


def parse_time(text: str) -> str:
    """A typed date or time as a timestamp. Without a zone it is local, as ISO 8601 has it."""
    refusal = (
        f"{text!r} is not a time; write the year first, as in 2026-03-01, '2026-03-01 14:30'"
        " or 2026-03-01T14:30:00Z"
    )
    if not (part := _TIME.fullmatch(text.strip().upper())):
        raise typer.BadParameter(refusal)
    date = part["compact"] or f"{part['year']}-{part['month'] or 1:0>2}-{part['day'] or 1:0>2}"
    hour, colon, rest = (part["clock"] or "0").partition(":")
    clock = part["digits"] or f"{hour:0>2}{colon}{rest}"
    zone = part["offset"] or ("Z" if part["utc"] else "")
    try:
        moment = datetime.fromisoformat(f"{date}T{clock}{zone}")
    except ValueError as error:
        raise typer.BadParameter(f"{text!r} is not a time: {error}") from error
    return timestamp(moment)


def parse_age(text: str) -> timedelta:
    """A bare "m" is refused: taken for minutes where months were meant, it would erase much."""
    part = _AGE.fullmatch(text.strip().lower())
    for unit, seconds in _UNITS_S.items():
        if part and unit.startswith(part[2]) and part[2] != "m":
            return timedelta(seconds=min(float(part[1]) * seconds, 1000 * _UNITS_S["years"]))
    raise typer.BadParameter(f"{text!r} is not an age; write it as in 30d, 12h, 90min, 2w or 1y")


def parse_decisions(words: Iterable[str] | None) -> frozenset[Decision]:
    """Each of `words` may list several, in any case."""
    decisions = {decision: decision for decision in get_args(Decision)}
    typed = [word for text in words or () for word in re.findall(r"[^\s,]+", text) or [text]]
    for word in typed:
        if word.lower() not in decisions:
            raise VidfilterError(f"--decision takes block, review or allow, not {word!r}")
    return frozenset(decisions[word.lower()] for word in typed)


Under = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH",
        parser=named_place,
        help="Only this file, folder, exhibit or item, as in backup.zip/holiday, whether or not it"
        " still exists. Repeatable.",
    ),
]
Decisions = Annotated[
    list[str] | None,
    typer.Option(
        "--decision",
        metavar="WORD",
        help="Only block, review or allow. Repeatable, or a list such as block,review.",
    ),
]
OnlyVerdict = Annotated[
    Literal["explicit", "safe", "none"] | None,
    typer.Option("--verdict", case_sensitive=False, help="Only what has this verdict."),
]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="TIME",
        parser=parse_time,
        help="Only what changed after this ISO 8601 date or time, such as 2026-03-01,"
        " '2026-03-01 14:30' or 2026-03-01T14:30:00Z. A date means the start of that day."
        " Without a zone it is local time, while records are in UTC.",
    ),
]
