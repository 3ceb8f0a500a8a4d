"""vidfilter quarantine, restore and collect"""

import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vidfilter.cli.common import Db, Decisions, OnlyVerdict, named_path, parse_decisions, say
from vidfilter.errors import VidfilterError
from vidfilter.fs.elsewhere import is_url, why_elsewhere
from vidfilter.text import counted, printable

if TYPE_CHECKING:
    from vidfilter.fs.files import Problem
    from vidfilter.operations.quarantine import Move

DryRun = Annotated[bool, typer.Option("--dry-run", help="List the files, and change nothing.")]


def quarantine(
    to: Annotated[
        Path, typer.Option(metavar="DIR", parser=named_path, help="The folder to move them into.")
    ],
    db: Db = None,
    dry_run: DryRun = False,
    decision: Decisions = None,
) -> None:
    """Move the blocked files into a folder, or those with the --decision that you give.

    It first names the library's rule, if that is not the default. Nothing is overwritten: a name
    that is taken becomes "name (2).mp4" until it is restored. Exits 3 if any had to stay.
    """
    from vidfilter.library import Library
    from vidfilter.operations.quarantine import plan, recover, run
    from vidfilter.scan.library_rule import rule_note

    decisions = parse_decisions(decision or ["block"])
    problems: list[Problem] = []
    with Library(db) as library:
        if note := rule_note(library):
            say(note)
        if not dry_run:
            recover(library)
        moves = plan(library, to, decisions=decisions, on_skip=problems.append)
        if dry_run:
            _list(moves)
        else:
            report = run(library, moves, decisions=decisions, on_move=_show)
            moves = report.moved
            problems += report.problems
    _explain(problems)
    if not moves and not problems:
        words = " or ".join(sorted(decisions))
        say(
            f"Nothing to move: no file with the decision {words} lies outside {to}"
            " and the quarantine."
        )
    elif not dry_run:
        for link in (move.source for move in moves if os.path.islink(move.target)):
            say(f"{link} is a link: it moved, but that does not move the file that it points to.")
        undo = "; `vidfilter restore` puts them back" if moves else ""
        say(f"Moved {counted(len(moves), 'file')} to {to}{undo}.")
    if any(os.path.lexists(path) or is_url(path) for path, _ in problems):
        raise typer.Exit(3)


def restore(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", parser=named_path, help="Default: all.")
    ] = None,
    db: Db = None,
    dry_run: DryRun = False,
) -> None:
    """Put quarantined files back: all of them, or those named.

    A PATH is a file or a folder, in the quarantine or where the files came from, or the new
    name of a quarantine folder, in which files are found by their hashes. Missing folders are made
    again. A file stays if it has changed, or if its old path is taken. Exits 3 if any could not go
    back.
    """
    from vidfilter.library import Library
    from vidfilter.operations import quarantine

    with Library(db) as library:
        if dry_run:
            report = quarantine.MoveReport(quarantine.plan_restore(library, paths or ()))
            _list(report.moved)
        else:
            report = quarantine.restore(library, paths or (), on_move=_show)
        for move in quarantine.banned(library, report.moved):
            say(f"Banned, and {'would be' if dry_run else 'now'} back in place: {move.target}")
        for move in (move for move in report.moved if not library.knows_content(move.sha256)):
            say(f"Forgotten, so only a scan can tell whether it is banned: {move.target}")
    if dry_run:
        return
    _explain(report.problems)
    say(f"Restored {counted(len(report.moved), 'file')}.")
    if report.problems:
        raise typer.Exit(3)


def _show(move: "Move") -> None:
    print(f"{printable(move.source)} -> {printable(move.target)}", flush=True)


def _list(moves: "list[Move]") -> None:
    for move in moves:
        _show(move)
    say(f"Would move {counted(len(moves), 'file')}; nothing was changed.")


def _explain(problems: "list[Problem]", heading: str = "Not moved") -> None:
    for path, cause in problems:
        if not why_elsewhere(path):
            say(f"{heading}: {path}: {cause}")
    for why, count in Counter(filter(None, (why_elsewhere(one.path) for one in problems))).items():
        say(f"{heading}: {counted(count, 'file')} ({why}).")


def collect(
    to: Annotated[
        Path, typer.Option(metavar="DIR", parser=named_path, help="The folder to copy them into.")
    ],
    decision: Decisions = None,
    verdict: OnlyVerdict = None,
    items: Annotated[
        bool,
        typer.Option(
            "--items",
            help="Take the pictures and videos out of archives and documents, each by its own"
            " decision. From a disk image they are always taken out.",
        ),
    ] = False,
    link: Annotated[
        bool,
        typer.Option(
            "--link",
            help="Make symbolic links instead of copies. They take no space, but show any later"
            " change to the source and break if it moves. Windows needs Developer Mode or an"
            " administrator for them.",
        ),
    ] = False,
    dry_run: DryRun = False,
    db: Db = None,
) -> None:
    """Copy the files with a decision or a verdict into a folder, with a manifest of hashes.

    The sources stay as they are, and nothing is overwritten. A copy from an earlier run goes if its
    decision has changed. Exits 3 if any file was left out, or any such copy had to stay.
    """
    from vidfilter.library import Library
    from vidfilter.operations import collecting

    def show(file: collecting.Collected) -> None:
        if file.is_new:
            print(f"{printable(file.source)} -> {printable(file.target)}", flush=True)

    decisions = parse_decisions(decision)
    if not (decisions or verdict):
        raise VidfilterError("say what to collect, as with --decision block or --verdict explicit")
    with Library(db) as library:
        done = collecting.collect(
            library, to, decisions, verdict, items=items, link=link, dry_run=dry_run, on_file=show
        )
    _explain(done.problems, "Not collected")
    for path in done.outdated:
        say(f"{'Would remove' if dry_run else 'Removed'} {path}, since its decision has changed.")
    for path, cause in done.stuck:
        say(f"Still in the folder: {path}: {cause}")
    new = sum(file.is_new for file in done.files)
    amount = f"{counted(new, 'file')} to {to}"
    if new < len(done.files):
        amount += f", which already held {len(done.files) - new:,} more"
    if not done.files and not done.problems:
        wanted = [f"the decision {' or '.join(sorted(decisions))}"] * bool(decisions)
        wanted += [f"the verdict {verdict}"] * bool(verdict)
        say(f"Nothing to collect: no file has {' and '.join(wanted)}.")
    elif dry_run:
        say(f"Would {'link' if link else 'copy'} {amount}; nothing was written.")
    else:
        say(f"{'Linked' if link else 'Copied'} {amount}. The manifest is {done.manifest}")
    if done.problems or done.stuck:
        raise typer.Exit(3)
