"""Names, counts and times as text."""

import os
import re
from datetime import UTC, datetime

# Controls, direction overrides, and the surrogates that stand for bytes that are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str | os.PathLike[str]) -> str:
    """The text with whatever could steer a terminal written as a backslash escape."""
    return _UNSAFE.sub(_escape, os.fspath(text))


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code - 0xDC00:02x}"
    return match[0].encode("unicode_escape").decode("ascii")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def score_text(score: float) -> str:
    """Rounded down, so that a score below a threshold never seems to reach it."""
    return f"{score:.6f}"[:4]


def timestamp(moment: datetime | None = None) -> str:
    """A time, by default now, in ISO 8601 and UTC. Such texts sort in order of time."""
    moment = moment or datetime.now(UTC)
    # Outside these years a given time means "always" or "never", and may not convert.
    utc = moment.astimezone(UTC) if 1970 < moment.year < 3000 else moment.replace(tzinfo=UTC)
    return utc.isoformat(timespec="microseconds").replace("+00:00", "Z")


def clock(seconds: float) -> str:
    """A time as 1:05 or 1:02:05."""
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"
