"""vidfilter report"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from vidfilter.cli.common import Db, progress_bar, say
from vidfilter.cli.filters import Under
from vidfilter.cli.paths import named_path
from vidfilter.errors import VidfilterError
from vidfilter.text import counted


def report(
    output: Annotated[
        Path,
        typer.Option(
            "-o", "--output", metavar="FILE.html", parser=named_path, help="The file to write."
        ),
    ],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The heading.")] = None,
    pictures: Annotated[
        Literal["blurred", "none", "clear"],
        typer.Option(case_sensitive=False, help="How to show frames. Clear ones may be explicit."),
    ] = "blurred",
    under: Under = None,
    db: Db = None,
) -> None:
    """Write the findings as one HTML page, to read or print.

    It also says what was scanned, what was not examined, and the limits of the method.
    """
    from vidfilter.library import Library
    from vidfilter.operations.report import write_report

    if output == Path("-"):
        raise VidfilterError("a report cannot go to standard output; give -o a file's name")
    with Library(db) as library, progress_bar() as bar:
        task = bar.add_task("Writing", total=1)
        count = write_report(
            library,
            output,
            title=title,
            pictures=pictures,
            under=under or (),
            on_progress=lambda fraction: bar.update(task, completed=fraction),
        )
    say(f"Wrote a report of {counted(count, 'finding')} to {output}")
    if pictures == "clear":
        say("Its pictures are not blurred, and may be explicit.")
