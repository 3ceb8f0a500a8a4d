"""vidfilter export"""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from vidfilter.cli.common import Db, say
from vidfilter.text import counted


def export(
    kind: Annotated[Literal["frames", "videos", "segments"], typer.Argument()],
    db: Db = None,
    format: Annotated[
        Literal["csv", "jsonl"] | None,
        typer.Option(help="Default: jsonl for a file named *.jsonl, *.json or *.ndjson, else csv."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Default: standard output."),
    ] = None,
) -> None:
    """Write the library's keyframe scores, videos or positive segments."""
    from vidfilter.library import Library
    from vidfilter.library.lookup import all_results
    from vidfilter.operations.export import export_to_file, write_records

    with Library(db) as library:
        if output is None or output == Path("-"):
            write_records(all_results(library), sys.stdout, kind, format or "csv")
        else:
            count = export_to_file(library, output, kind, format)
            say(f"Wrote {counted(count, 'record')} to {output}")
