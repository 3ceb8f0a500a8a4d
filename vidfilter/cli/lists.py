"""vidfilter lists"""

from pathlib import Path
from typing import Annotated

import typer

from vidfilter.cli.common import Db, named_path, say, showing_progress
from vidfilter.errors import VidfilterError
from vidfilter.text import printable

lists = typer.Typer(
    help="Keep lists of the hashes of known files. They apply to earlier scans too, and only a"
    " verdict outranks them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
_ROW = "{:<9} {:>12} {:>9}  {:<10}  {}"


@lists.command()
def add(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            parser=named_path,
            help="MD5, SHA-1 or SHA-256 hashes: a plain list, a CSV file, one of our exports, or"
            " NSRL's SQLite database.",
        ),
    ],
    explicit: Annotated[bool, typer.Option("--explicit", help="Block these files.")] = False,
    safe: Annotated[bool, typer.Option("--safe", help="Allow them, without decoding.")] = False,
    name: Annotated[
        str | None,
        typer.Option("--as", metavar="NAME", help="Default: the file's, without its extension."),
    ] = None,
    db: Db = None,
) -> None:
    """Copy a list into the library."""
    from vidfilter.library import Library
    from vidfilter.operations.hash_lists import add_list

    if explicit == safe:
        raise VidfilterError("give either --explicit or --safe")
    if not file.is_file():
        raise VidfilterError(f"no such file: {file}")
    with Library(db, create=True) as library, showing_progress("Loading"):
        added = add_list(library, file, "safe" if safe else "explicit", name)
    for note in added.notes():
        say(note)


@lists.command("list")
def list_(db: Db = None) -> None:
    """Show the lists, and how many files and items each matches."""
    from vidfilter.library import Library

    with Library(db) as library:
        print(_ROW.format("KIND", "HASHES", "MATCHES", "ADDED", "NAME"))
        for one in library.hash_lists():
            figures = f"{one.size:,}", f"{one.matches:,}"
            print(_ROW.format(one.verdict, *figures, one.added_at[:10], printable(one.name)))


@lists.command()
def remove(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `lists list` shows it.")],
    db: Db = None,
) -> None:
    """Remove a list. What it kept from being decoded is unread until the next scan."""
    from vidfilter.library import Library

    with Library(db) as library:
        library.remove_list(printable(name))
    say(f"Removed {name}.")
