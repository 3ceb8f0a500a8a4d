"""vidfilter export and vidfilter report"""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from vidfilter.cli.common import (
    Db,
    Decisions,
    OnlyVerdict,
    Since,
    Under,
    named_path,
    parse_decisions,
    say,
    showing_progress,
)
from vidfilter.errors import VidfilterError
from vidfilter.text import counted


def export(
    kind: Annotated[
        Literal["frames", "videos", "segments", "items", "skipped", "copies", "history"],
        typer.Argument(case_sensitive=False, help="The kind of record."),
    ],
    db: Db = None,
    format: Annotated[
        Literal["csv", "jsonl", "parquet"] | None,
        typer.Option(
            help="Default: jsonl for a file named *.jsonl, *.json or *.ndjson, parquet for"
            " *.parquet, else csv."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Default: standard output."),
    ] = None,
    under: Under = None,
    decision: Decisions = None,
    verdict: OnlyVerdict = None,
    since: Since = None,
) -> None:
    """Write the library's keyframe scores, videos, positive segments, items inside files,
    skipped files, copies, or history of verdicts.

    Copies pass a filter if either of the pair does. For skipped files, --since goes by when a scan
    first left them out. For the history it goes by each entry's time, while --decision and
    --verdict go by the present ones, and --under also takes a file that holds the content now; so
    --verdict explicit lists every ban.
    """
    from vidfilter.library import Library
    from vidfilter.operations.export import export_to_file, export_to_stream
    from vidfilter.operations.record_filter import RecordFilter

    decisions = parse_decisions(decision)
    with Library(db) as library:
        only = RecordFilter(library, under or (), decisions, since, verdict)
        if output is None or output == Path("-"):
            if format == "parquet" and sys.stdout.isatty():
                raise VidfilterError("Parquet is not for a terminal; give -o a file's name")
            export_to_stream(library, sys.stdout, kind, format or "csv", only=only)
        else:
            count = export_to_file(library, output, kind, format, only=only)
            say(f"Wrote {counted(count, 'record')} to {output}")
    for path in only.under.unmatched:
        if not (os.path.lexists(path) or since):
            say(f"No record lies under {path}, which does not exist.")
    if kind == "skipped" and (decision or verdict):
        say("Skipped files have no decision or verdict, so that filter leaves none of them.")


def report(
    output: Annotated[
        Path,
        typer.Option(
            "-o", "--output", metavar="FILE.html", parser=named_path, help="The file to write."
        ),
    ],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The heading.")] = None,
    examiner: Annotated[
        str | None,
        typer.Option(
            "--examiner",
            "--by",
            metavar="NAME",
            help="Who makes the report. Default: your login name.",
        ),
    ] = None,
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
    with Library(db) as library, showing_progress("Writing"):
        count = write_report(
            library, output, title=title, examiner=examiner, pictures=pictures, under=under or ()
        )
    say(f"Wrote a report of {counted(count, 'finding')} to {output}")
    if pictures == "clear":
        say("Its pictures are not blurred, and may be explicit.")
