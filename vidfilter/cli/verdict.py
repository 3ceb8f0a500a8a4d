"""vidfilter verdict"""

from typing import Annotated, Literal

import typer

from vidfilter.cli.common import Db, say
from vidfilter.cli.paths import Paths
from vidfilter.text import counted


def verdict(
    verdict: Annotated[
        Literal["explicit", "safe", "none"],
        typer.Argument(metavar="explicit|safe|none", case_sensitive=False),
    ],
    paths: Paths,
    db: Db = None,
) -> None:
    """Say that scanned videos are explicit or safe, or take that back.

    A verdict outranks the label, and follows the content through renames and rescans.
    """
    from vidfilter.library import Library
    from vidfilter.operations.verdicts import judge

    with Library(db) as library:
        report = judge(library, paths, None if verdict == "none" else verdict)
    for path, cause in report.left_out:
        say(f"Left out {path}: {cause}")
    videos = counted(report.files, "video")
    done = f"Cleared the verdict of {videos}" if verdict == "none" else f"Judged {videos} {verdict}"
    say(f"{done} ({report.gone:,} no longer there)." if report.gone else f"{done}.")
