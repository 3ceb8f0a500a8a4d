"""vidfilter doctor"""

from pathlib import Path
from typing import Annotated

import typer

from vidfilter.text import printable


def doctor(
    db: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also check this library for damage.")
    ] = None,
) -> None:
    """Show versions and folders, and test the install on one frame.

    Exits 2 if a check failed, else 0.
    """
    from vidfilter.operations.diagnosis import diagnose

    statuses = set()
    for status, subject, detail in diagnose(db):
        print(f"{status:8}{subject:24}{printable(detail)}", flush=True)
        statuses.add(status)
    raise typer.Exit(2 if "failed" in statuses else 0)
