"""Path arguments."""

from pathlib import Path
from typing import Annotated

import typer


def named_path(text: str) -> Path:
    """Refuse an unset shell variable, which would otherwise stand for the whole current folder."""
    if not text:
        raise typer.BadParameter("a path is empty; write . for the current folder")
    return Path(text)


Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH", parser=named_path, help="Files or folders.")
]
