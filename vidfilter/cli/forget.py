"""vidfilter forget"""

from typing import Annotated

import typer

from vidfilter.cli.common import Db, Paths, say
from vidfilter.text import counted


def forget(
    paths: Paths,
    lift_bans: Annotated[
        bool,
        typer.Option(
            "--lift-bans", help="Also end the bans on what they hold, wherever else that lies."
        ),
    ] = False,
    db: Db = None,
) -> None:
    """Erase the results, thumbnails, verdicts and history of files or folders.

    They are removed from the library file itself. The files are not touched. A ban stays, by its
    hashes alone. If any path is unknown, nothing is erased.
    """
    from vidfilter.library import Library
    from vidfilter.operations import forgetting

    with Library(db) as library:
        report = forgetting.forget(library, paths, lift_bans=lift_bans)
    for path, holder in report.kept.items():
        say(f"The results and thumbnails of {path} stay: {holder} holds the same content.")
    for (path, holder), count in report.kept_items.items():
        items = counted(count, "item")
        say(f"The results and thumbnails of {items} in {path} stay: {holder} holds the same.")
    for file in report.in_quarantine:
        say(f"{file} is in quarantine: its two paths and its hash stay, for `restore`.")
    for holder in report.lifted_elsewhere:
        say(f"Warning: this also ends a ban on what {holder} holds.")
    if report.bans and lift_bans:
        say(f"Lifted {counted(len(report.bans), 'ban')}.")
    elif report.bans:
        say(
            f"Kept {counted(len(report.bans), 'ban')}, by hashes alone, without name or picture."
            " `vidfilter export history --verdict explicit` lists them, and"
            " `vidfilter verdict none SHA256` lifts one."
        )
    say(f"Forgot {counted(report.paths, 'path')}.")
