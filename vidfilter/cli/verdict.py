"""vidfilter verdict"""

from typing import Annotated, Literal

import typer

from vidfilter.cli.common import Db, say
from vidfilter.cli.paths import Paths
from vidfilter.text import counted


def _named(name: str | None) -> str | None:
    """Refuse an unset shell variable, which would put the login name in the history."""
    if name is not None and not name.strip():
        raise typer.BadParameter("the name is empty")
    return name


By = Annotated[
    str | None,
    typer.Option(metavar="NAME", callback=_named, help="Who decided. Default: your login name."),
]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the history.")]


def verdict(
    verdict: Annotated[
        Literal["explicit", "safe", "none"],
        typer.Argument(metavar="explicit|safe|none", case_sensitive=False),
    ],
    paths: Paths,
    by: By = None,
    note: Note = None,
    db: Db = None,
) -> None:
    """Say that scanned files are explicit or safe, or take that back.

    A verdict outranks the label, and follows the content through renames and rescans. Every
    change goes into the history, and `vidfilter undo` takes the command back.
    """
    from vidfilter.library import Library
    from vidfilter.library.readings import noun_for_files
    from vidfilter.operations.verdicts import judge

    with Library(db) as library:
        report = judge(library, paths, None if verdict == "none" else verdict, by=by, note=note)
        files = counted(report.files, noun_for_files(library))
    for path, cause in report.left_out:
        say(f"Left out {path}: {cause}")
    for path in report.still_explicit:
        say(f"{path} still counts as explicit, since an item in it was judged so.")
    if report.replaced and report.files > 1:
        earlier = counted(report.replaced, "earlier verdict")
        say(f"This removes {earlier}. `vidfilter undo` takes it back.")
    done = f"Cleared the verdict of {files}" if verdict == "none" else f"Judged {files} {verdict}"
    say(f"{done} ({report.gone:,} no longer there)." if report.gone else f"{done}.")
