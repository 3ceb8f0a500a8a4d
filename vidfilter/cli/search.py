"""vidfilter search"""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from vidfilter.cli.common import Db, say
from vidfilter.cli.paths import named_path
from vidfilter.errors import VidfilterError
from vidfilter.text import clock, counted, printable

_FIELDS = ("path", "item", "time_s", "similarity")


def search(
    text: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="What to look for, in words.")
    ] = None,
    like: Annotated[
        Path | None,
        typer.Option(metavar="FILE", parser=named_path, help="A picture or video to look for."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many videos to list.")] = 20,
    db: Db = None,
    format: Annotated[Literal["table", "jsonl", "csv"], typer.Option()] = "table",
) -> None:
    """Rank the library's videos by a description, or by likeness to a file.

    The nearest are always listed, however far they are. No label or verdict changes.
    """
    from vidfilter.extractors.signature import SIGNATURE
    from vidfilter.library import Library
    from vidfilter.operations.export import RecordWriter
    from vidfilter.operations.search import best_extractor, search_like, search_text

    if (text is None) == (like is None):
        raise VidfilterError("give either a description or --like FILE")
    with Library(db) as library:
        if like:
            matches = search_like(library, like, limit=limit)
        else:
            matches = search_text(library, text or "", limit=limit)
        if (extractor := best_extractor(library)) is SIGNATURE:
            say("Compared by signatures. After `vidfilter embed`, searches are far better.")
        elif left_out := library.count_readings_lacking(extractor):
            videos = counted(left_out, "file")
            say(f"Not searched in full, for lack of embeddings: {videos}. Run `vidfilter embed`.")
    if format == "table":
        print("SIMILARITY      TIME  FILE")
        for match in matches:
            place = f"{match.path}  ({match.item})" if match.item else match.path
            print(f"{match.similarity:10.3f} {clock(match.time_s):>9}  {printable(place)}")
    else:
        rows = [(str(match.path), match.item, match.time_s, match.similarity) for match in matches]
        RecordWriter(sys.stdout, _FIELDS, format).write(rows)
