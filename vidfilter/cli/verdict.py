"""vidfilter verdict and vidfilter undo"""

from collections import Counter
from typing import Annotated, Literal

import typer

from vidfilter.cli.common import Db, named_target, say
from vidfilter.errors import VidfilterError
from vidfilter.text import clock, counted


def _named(name: str | None) -> str | None:
    """Refuse an unset shell variable, which would put the login name in the history."""
    if name is not None and not name.strip():
        raise typer.BadParameter("the name is empty")
    return name


By = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        callback=_named,
        help="Who decided; it is recorded as given. Default: your login name.",
    ),
]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the history.")]


def verdict(
    verdict: Annotated[
        Literal["explicit", "safe", "none"],
        typer.Argument(metavar="explicit|safe|none", case_sensitive=False, help="The verdict."),
    ],
    targets: Annotated[
        list[str],
        typer.Argument(
            metavar="TARGET",
            parser=named_target,
            help="A file, a folder, an item as in backup.zip/holiday/a.jpg, a SHA-256, or an"
            " upload's id. A file that is gone or in quarantine stands for what was last scanned"
            " there. One that is new or changed is left out of a folder, and is an error if it is"
            " named.",
        ),
    ],
    by: By = None,
    note: Note = None,
    db: Db = None,
) -> None:
    """Say that scanned files or items are explicit or safe, or take that back.

    A verdict follows the content through renames and rescans. On a folder or an archive, `safe` and
    `none` leave out what is banned, listed as explicit, a copy of a ban, or unread.
    `vidfilter undo` takes it back.
    """
    from vidfilter.library import Library
    from vidfilter.operations.record_filter import named_places
    from vidfilter.operations.verdicts import earlier_bans, judge

    with Library(db) as library:
        paths = named_places(library, targets, only_one=True)
        earlier = earlier_bans(library, paths) if verdict != "explicit" else {}
        for sha256, path in earlier.items():
            say(
                f"A file that was at {path} stays banned."
                f" To lift that: vidfilter verdict none {sha256}"
            )
        done = judge(library, paths, None if verdict == "none" else verdict, by=by, note=note)
    for location, cause in done.left_out.items():
        say(f"Left out {location}: {cause}")
    if done.left_out:
        say("To judge one of those, name it by itself.")
    for location, ban in done.overturned.items():
        given = f" that {ban.by} gave at {ban.time}" if ban.time else ""
        say(f"Warning: this ends the ban on {location}{given}. `vidfilter undo` restores it.")
    parts = (one for one in done.judged.values() if verdict != "none" or one.verdict or one.marked)
    kinds = Counter("item" if part.item else "file" for part in parts)
    what = " and ".join(counted(count, kind) for kind, count in kinds.items()) or "0 files"
    if verdict != "none":
        say(f"Judged {what} {verdict}.")
    elif done.command:
        say(f"Cleared the verdict of {what}.")
    elif earlier:
        raise VidfilterError("no verdict was cleared")
    else:
        say("No verdict was cleared.")


def undo(
    by: Annotated[
        str | None,
        typer.Option(metavar="NAME", callback=_named, help="Take back this person's last command."),
    ] = None,
    note: Note = None,
    db: Db = None,
) -> None:
    """Take back the last verdict command as a whole, given here or in the window.

    Repeat it to go further back. The history keeps both the command and its undoing. Exits 2
    if there is nothing to undo.
    """
    from vidfilter.library import Library
    from vidfilter.library.verdicts import HistoryEntry

    def item_name(entry: HistoryEntry) -> str | None:
        places = library.places_of(entry.sha256)
        return next((item for path, item in places if path == entry.path), None)

    def subject(entry: HistoryEntry) -> str:
        file = "/".join(filter(None, (entry.path or entry.sha256, items[entry])))
        return file if entry.time_s is None else f"the keyframe at {clock(entry.time_s)} of {file}"

    with Library(db) as library:
        undone = library.undo(by=by, note=note)
        if undone is None:
            raise VidfilterError(f"there is no verdict command{f' by {by}' if by else ''} to undo")
        entries = undone.changes + undone.overtaken
        items = {entry: item_name(entry) for entry in entries}
    first = entries[0]
    its_note = f" ({first.note})" if first.note else ""
    say(f"Undid the verdict command of {first.time} by {first.by}{its_note}.")
    steps = Counter((c.verdict, c.previous, "item" if items[c] else "file") for c in undone.changes)
    for (verdict, previous, kind), count in steps.items():
        what = counted(count, kind) if undone.changes[1:] else subject(first)
        if verdict == previous:
            say(f"Still {verdict}, as before it: {what}")
        else:
            say(f"From {verdict or 'no verdict'} back to {previous or 'no verdict'}: {what}")
    for entry in undone.overtaken:
        say(f"Left as it is, since a later command has judged it: {subject(entry)}")
