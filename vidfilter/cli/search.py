"""vidfilter embed and vidfilter search"""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from vidfilter.cli.common import Db, Jobs, named_path, progress_bar, say, showing_progress
from vidfilter.errors import VidfilterError
from vidfilter.text import clock, counted, printable

_FIELDS = ("path", "item", "time_s", "similarity")


def search(
    text: Annotated[
        str | None,
        typer.Argument(
            metavar="TEXT",
            help="What to look for, in English or another major language. About 50 words count.",
        ),
    ] = None,
    like: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            parser=named_path,
            help="A picture or video to look for, by up to 16 keyframes. It need not be in the"
            " library. Without embeddings, signatures are compared.",
        ),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many videos to list.")] = 20,
    db: Db = None,
    format: Annotated[
        Literal["table", "jsonl", "csv"], typer.Option(help="How to print the list.")
    ] = "table",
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


def embed(
    db: Db = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FOLDER",
            parser=named_path,
            help="Take the embedder's model.safetensors and tokenizer.json from here, and use no"
            " network.",
        ),
    ] = None,
    off: Annotated[
        bool,
        typer.Option("--off", help="Stop later scans from embedding, unless their model needs it."),
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Embed the library's keyframes with SigLIP 2, which is downloaded the first time.

    Embeddings let you search by description and learn from few reviews. Later scans add theirs.
    It goes on where it was stopped, and makes the library if there is none.
    """
    from vidfilter.library import Library
    from vidfilter.operations.search import embed_library

    if off and source:
        raise VidfilterError("--from cannot go with --off")
    if source and not source.is_dir():
        raise VidfilterError(f"cannot take the embedder from {source}: it is not a folder")
    with Library(db, create=not off) as library:
        if off:
            library.set_setting("embed", False)
            say("Later scans will not embed, unless their model needs it. Stored embeddings stay.")
            return
        library.require_writable()  # before the download
        _install(source)
        with showing_progress("Embedding"):
            report = embed_library(library, jobs=jobs)
    say(f"Embedded {counted(report.keyframes, 'keyframe')}. Later scans embed as they go.")
    if report.videos_left:
        say(f"No thumbnails to embed for {counted(report.videos_left, 'file')}: scan again.")


def _install(source: Path | None) -> None:
    from vidfilter.extractors import embedding, store

    if embedding.is_installed():
        return
    origin = source or f"https://huggingface.co/{embedding.REPOSITORY}"
    size = store.megabytes(embedding.DOWNLOAD_BYTES)
    say(f"Installing SigLIP 2 ({size}) from {origin} into {store.models_folder()}")
    with progress_bar() as bar:
        task = bar.add_task("Copying" if source else "Downloading", total=embedding.DOWNLOAD_BYTES)
        embedding.install(source, lambda done, total: bar.update(task, completed=done))
