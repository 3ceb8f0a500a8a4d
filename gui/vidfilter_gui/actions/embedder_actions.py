"""Installing the embedder, and embedding the library."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vidfilter.extractors import embedding, store
from vidfilter.library import Library
from vidfilter.text import counted
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.widgets.job_list import JobContext, JobRow
from vidfilter_gui.widgets.offer_bar import Advice

if TYPE_CHECKING:
    from vidfilter.operations.search import EmbedReport

EMBED_BUTTON = "Embed the library… (F4)"
_USES = (
    "The embedder, SigLIP 2, describes what each keyframe shows. You can then search by description"
    " or with a picture, and a model learns from fewer reviews."
)
_COST = "It works from the stored thumbnails while you go on reviewing. Later scans take longer."


class EmbedderActions:
    def __init__(self, parts: WindowParts, advice: Advice) -> None:
        self._parts, self._jobs, self._advice = parts, parts.jobs, advice
        self.embedded = self.in_later_scans = False
        self._row: JobRow | None = None
        self.on_embedded: Callable[[], None] = lambda: None
        parts.sync.changed.connect(self._read_state)

    @property
    def running(self) -> bool:
        return self._row in self._jobs.rows

    def _read_state(self) -> None:
        def read(library: Library) -> tuple[bool, bool]:
            return library.has_any_vector(embedding.EMBEDDER), bool(library.get_setting("embed"))

        # The poll reports a library that cannot be read.
        self._parts.runner.queue(read, self._set_state, lambda error: None)

    def _set_state(self, state: tuple[bool, bool]) -> None:
        if state != (self.embedded, self.in_later_scans):
            self.embedded, self.in_later_scans = state
            hint = "Name, description or dropped picture" if self.embedded else "Search names"
            self._parts.search.setPlaceholderText(f"{hint}  ( / )")
            self._jobs.changed.emit()

    def offer(self) -> None:
        def check(job: JobContext) -> bool:
            job.library.require_writable()  # before the download
            return embedding.is_installed()

        if self.running:
            self._jobs.status_message.emit("The library is being embedded.")
        else:
            self._jobs.run("Looking for the embedder", check, self._confirm)

    def _confirm(self, installed: bool) -> None:
        dialogs, embed = self._parts.dialogs, self._embed
        if installed:
            dialogs.confirm("Embed the library?", _USES, _COST, accept="Embed", callback=embed)
            return
        size, install = store.megabytes(embedding.DOWNLOAD_BYTES), self._install
        title = f"Which folder holds {' and '.join(embedding.MAKERS_FILES)}?"
        dialogs.confirm(
            f"Download the embedder ({size})?",
            _USES,
            f"It comes from huggingface.co/{embedding.REPOSITORY}, once, and takes"
            f" {store.megabytes(embedding.INSTALLED_BYTES)} in {store.models_folder()}."
            " Nothing of yours is sent.",
            _COST,
            accept="Download and embed",
            others={"From a &folder…": partial(dialogs.choose_folder, title, install)},
            callback=lambda: install(None),
        )

    def _install(self, source: Path | None) -> None:
        self._advice.withdraw("embed", "learn")
        self._row = self._jobs.run(
            f"{'Copying' if source else 'Downloading'} the embedder",
            lambda job: embedding.install(source, job.byte_progress),
            lambda nothing: self._embed(),
        )

    def _embed(self) -> None:
        def run(job: JobContext) -> "EmbedReport":
            from vidfilter.operations.search import embed_library

            return embed_library(job.library)

        def done(report: "EmbedReport") -> None:
            text = (
                f"Embedded {counted(report.keyframes, 'keyframe')}. Later scans embed as they go."
            )
            if report.videos_left:
                text += (
                    f" Scan again for {counted(report.videos_left, 'video')} without thumbnails."
                )
            self._jobs.status_message.emit(text)
            self._read_state()
            self.on_embedded()

        self._advice.withdraw("embed", "learn")
        self._row = self._jobs.run("Embedding the library", run, done)

    def stop_in_later_scans(self) -> None:
        def run(job: JobContext) -> None:
            job.library.set_setting("embed", False)

        def done(nothing: None) -> None:
            self._read_state()
            self._jobs.status_message.emit("Later scans will embed only if their model needs it.")

        self._jobs.run("Turning embedding off", run, done)
