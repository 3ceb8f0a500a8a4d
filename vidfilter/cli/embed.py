"""vidfilter embed"""

from pathlib import Path
from typing import Annotated

import typer

from vidfilter.cli.common import Db, Jobs, progress_bar, say
from vidfilter.cli.paths import named_path
from vidfilter.errors import VidfilterError
from vidfilter.text import counted


def embed(
    db: Db = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FOLDER",
            parser=named_path,
            help="Take the embedder's files from here, and use no network.",
        ),
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Stop later scans from embedding.")] = False,
    jobs: Jobs = None,
) -> None:
    """Embed the library's keyframes with SigLIP 2, which is downloaded the first time.

    Embeddings let you search by description and learn from few reviews. Later scans add theirs.
    """
    from vidfilter.library import Library
    from vidfilter.operations.embedding import embed_library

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
        with progress_bar() as bar:
            task = bar.add_task("Embedding", total=1)
            report = embed_library(
                library, jobs=jobs, on_progress=lambda done: bar.update(task, completed=done)
            )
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
