"""The options that choose records by place, decision and time."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, get_args

import typer

from vidfilter.cli.common import named_path
from vidfilter.errors import VidfilterError
from vidfilter.rules import Decision
from vidfilter.text import timestamp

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
    if not 1970 < moment.year < 3000:  # it means "always" or "never", and may not convert
        moment = moment.replace(tzinfo=UTC)
    return timestamp(moment)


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
        metavar="PATH", parser=named_path, help="Only this file, folder or item. Repeatable."
    ),
]
Decisions = Annotated[
    list[str] | None,
    typer.Option(
        "--decision", metavar="WORD", help="Only block, review or allow. Repeatable, or a list."
    ),
]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="TIME",
        parser=parse_time,
        help="Only what changed after this ISO 8601 date or time; local, unless it has a zone.",
    ),
]
