"""vidfilter collect"""

from pathlib import Path
from typing import Annotated

import typer

from vidfilter.cli.common import Db, say
from vidfilter.cli.filters import Decisions, parse_decisions
from vidfilter.cli.paths import named_path
from vidfilter.text import counted, printable


def collect(
    to: Annotated[
        Path, typer.Option(metavar="DIR", parser=named_path, help="The folder to copy them into.")
    ],
    decision: Decisions,
    link: Annotated[
        bool, typer.Option("--link", help="Make symbolic links instead of copies.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the files, and write nothing.")
    ] = False,
    db: Db = None,
) -> None:
    """Copy the files with a decision into a folder, with their tree and a manifest of hashes.

    The sources stay as they are, and nothing is overwritten. A copy from an earlier run goes if its
    decision has changed. Exits 3 if any file was left out, or any such copy had to stay.
    """
    from vidfilter.library import Library
    from vidfilter.operations import collecting

    def show(file: collecting.Collected) -> None:
        if file.is_new:
            print(f"{printable(file.source)} -> {printable(file.target)}", flush=True)

    decisions = parse_decisions(decision)
    with Library(db) as library:
        done = collecting.collect(library, to, decisions, link=link, dry_run=dry_run, on_file=show)
    for path, cause in done.problems:
        say(f"Not collected: {path}: {cause}")
    for path in done.outdated:
        say(f"{'Would remove' if dry_run else 'Removed'} {path}, since its decision has changed.")
    for path, cause in done.stuck:
        say(f"Still in the folder: {path}: {cause}")
    new = sum(file.is_new for file in done.files)
    amount = f"{counted(new, 'file')} to {to}"
    if new < len(done.files):
        amount += f", which already held {len(done.files) - new:,} more"
    if not done.files and not done.problems:
        say(f"Nothing to collect: no file has the decision {' or '.join(sorted(decisions))}.")
    elif dry_run:
        say(f"Would {'link' if link else 'copy'} {amount}; nothing was written.")
    else:
        say(f"{'Linked' if link else 'Copied'} {amount}. The manifest is {done.manifest}")
    if done.problems or done.stuck:
        raise typer.Exit(3)
