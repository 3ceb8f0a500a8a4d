"""vidfilter forget"""

from typing import Annotated

import typer

from vidfilter.cli.common import Db, named_target, parse_age, say
from vidfilter.errors import VidfilterError
from vidfilter.text import counted


def forget(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH", parser=named_target, help="Files, folders, exhibits or uploads' ids."
        ),
    ] = None,
    older_than: Annotated[
        str | None,
        typer.Option(
            metavar="AGE",
            help="Erase only what came longer ago than this, such as 30d, and has no verdict and"
            " no picture that waits for review. Without a path, that means the service's uploads.",
        ),
    ] = None,
    lift_bans: Annotated[
        bool,
        typer.Option(
            "--lift-bans", help="Also end the bans on what they hold, wherever else that lies."
        ),
    ] = False,
    db: Db = None,
) -> None:
    """Erase the results, thumbnails, metadata, verdicts and history of files, folders or uploads.

    They are removed from the library file itself. The files are not touched. A ban stays, by its
    hashes alone. If any path is unknown, nothing is erased.
    """
    from vidfilter.library import Library
    from vidfilter.operations import forgetting, retention
    from vidfilter.operations.record_filter import named_places

    age = None if older_than is None else parse_age(older_than)
    if age is None and not targets:
        raise VidfilterError("name what to forget, or give --older-than")
    if age is not None and lift_bans:
        raise VidfilterError("--older-than leaves every verdict, so --lift-bans cannot go with it")
    with Library(db) as library:
        paths = named_places(library, targets or ())
        if age is not None:
            count = retention.forget_older(library, age, paths)
            return say(f"Forgot {counted(count, 'path' if paths else 'upload')}.")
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
