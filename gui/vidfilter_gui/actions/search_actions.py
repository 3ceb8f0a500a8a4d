"""Ranking the files by their likeness to a description, a picture, a keyframe or each other."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PyQt5.QtWidgets import QLineEdit

from vidfilter.extractors import embedding
from vidfilter.text import clock, counted
from vidfilter_gui.actions.embedder_actions import EMBED_BUTTON, EmbedderActions
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.row import most_suspicious, thumbnail_of
from vidfilter_gui.state.view import Hit
from vidfilter_gui.tasks.text_embedder import TextEmbedder
from vidfilter_gui.widgets.fields import form
from vidfilter_gui.widgets.job_list import JobContext, JobList, JobRow
from vidfilter_gui.widgets.offer_bar import Advice

if TYPE_CHECKING:
    from vidfilter.operations.search import Match

_FILES = 200
_KEYFRAMES = 600  # many of them will be from the same few files


class _Found(NamedTuple):
    matches: "list[Match]"
    embedded: bool
    lacking: int  # videos without embeddings


class SearchActions:
    def __init__(self, parts: WindowParts, advice: Advice, embedder: EmbedderActions) -> None:
        self._parts, self._review, self._jobs = parts, parts.review, parts.jobs
        self._advice, self._embedder = advice, embedder
        self._latest: JobRow | None = None
        self._texts: TextEmbedder | None = None
        self._again: Callable[[], None] | None = None  # the search that wanted embeddings
        embedder.on_embedded = self._offer_again
        parts.search.submitted.connect(self._submit)
        parts.search.picture_dropped.connect(self.search_like)
        parts.search.textChanged.connect(lambda: advice.withdraw("describe"))

    def _submit(self, text: str) -> None:
        """Words that are in a path go on filtering by path."""
        describe = partial(self.describe, text)
        if not self._review.catalog.shown:
            describe()
        elif self._embedder.embedded:
            line = f"These files have “{text}” in their paths or their items' names."
            self._advice.give("describe", line, {"Search what they show instead (F3)": describe})

    def ask_description(self) -> None:
        if text := self._parts.search.text().strip():
            self.describe(text)
            return
        field = QLineEdit()
        field.setPlaceholderText("a person on a beach")
        self._parts.dialogs.ask(
            "Search by description",
            form(("&Description", field)),
            "You can also type it in the search box, and press Enter.",
            accept="Search",
            callback=lambda: self.describe(field.text().strip()),
        )

    def describe(self, text: str) -> None:
        def search(job: JobContext) -> "list[Match] | None":
            from vidfilter.operations.search import nearest_videos

            if not (job.library.has_any_vector(embedding.EMBEDDER) and embedding.is_installed()):
                return None
            query = texts.embed(text)
            return nearest_videos(job.library, embedding.EMBEDDER, query[None], limit=_FILES)

        if not text:
            return
        texts = self._texts = self._texts or TextEmbedder(self._parts.runner)
        self._advice.withdraw("describe")
        self._search(f"Showing “{text}”", search, partial(self.describe, text))

    def choose_picture(self) -> None:
        self._parts.dialogs.choose_file("Search with a picture or a video", "", self.search_like)

    def search_like(self, path: Path) -> None:
        def search(job: JobContext) -> "list[Match] | None":
            from vidfilter.operations.search import search_like

            if job.library.has_any_vector(embedding.EMBEDDER) and not embedding.is_installed():
                return None
            return search_like(job.library, path, limit=_FILES)

        self._search(f"Similar to {path.name}", search, partial(self.search_like, path))

    def similar(self) -> None:
        review, row = self._review, self._review.current
        if not (row and review.keyframes and (query := thumbnail_of(row, review.keyframe))):
            return

        def search(job: JobContext) -> "list[Match]":
            from vidfilter.operations.search import find_similar

            matches = find_similar(job.library, *query[:2], limit=_KEYFRAMES)
            return [match for match in matches if match.sha256 != query.sha256]

        time = clock(review.keyframes[review.keyframe].time_s)
        self._search(f"Similar to {row.path.name} at {time}", search, None)

    def _search(
        self,
        title: str,
        search: "Callable[[JobContext], list[Match] | None]",
        again: Callable[[], None] | None,
    ) -> None:
        """`search` gives None if it needs the embedder; `again` repeats it."""

        def run(job: JobContext) -> _Found | None:
            if (matches := search(job)) is None:
                return None
            job.checkpoint()
            embedded = job.library.has_any_vector(embedding.EMBEDDER)
            lacking = job.library.count_readings_lacking(embedding.EMBEDDER) if embedded else 0
            return _Found(matches, embedded, lacking)

        def done(found: _Found | None) -> None:
            if row is self._latest:  # a slow search must not replace a later one
                self._again = None if found and found.embedded and not found.lacking else again
                self._show(title, found)

        row = self._latest = self._jobs.run("Searching", run, done)

    def _offer_again(self) -> None:
        """Not at once: the list must not change under a reviewer who has gone on."""
        if self._again:
            self._advice.withdraw("embed")
            self._advice.give("embed", "The library is embedded.", {"Search again": self._again})

    def _show(self, title: str, found: _Found | None) -> None:
        self._advice.withdraw("embed")
        embed = {EMBED_BUTTON: self._embedder.offer}
        if found is None:
            text = "Searching what the files show needs the embedder."
            if self._parts.search.text() and not self._review.catalog.shown:
                text = f"No listed file has “{self._parts.search.text()}” in its path. {text}"
                self._parts.search.clear()
            self._advice.give("embed", text, embed)
            return
        if not found.matches:
            self._jobs.status_message.emit("The library holds no other file.")
            return
        hits = [
            Hit(match.path, match.sha256, match.keyframe_index, f"{match.similarity:.2f}")
            for match in found.matches
        ]
        self._review.show_ranked(title, hits)
        if found.lacking:
            text = f"Not searched, for want of embeddings: {counted(found.lacking, 'video')}."
            self._advice.give("embed", text, embed, "review")
        elif (
            not found.embedded
            and self._parts.settings.preferences.suggest
            and "embed" not in self._advice.dismissed
        ):
            text = "These are alike in texture. The embedder compares what the files show."
            self._advice.give("embed", text, embed)


class SimilarOrder:
    """Works out the order "Similar together" when it is chosen.

    Files that arrive later go last, so that a scan does not keep shuffling the wall.
    """

    def __init__(self, review: Review, jobs: JobList) -> None:
        self._review, self._jobs, self._catalog = review, jobs, review.catalog
        self._in_use = False
        review.changed.connect(self._follow_view)

    def _follow_view(self) -> None:
        was_in_use = self._in_use
        self._in_use = self._review.library_view.order == "similar" and bool(self._catalog.rows)
        if self._in_use and not was_in_use:
            self._start()

    def _start(self) -> None:
        review, rows = self._review, list(self._catalog.rows.values())
        began_at = review.current.location if review.current else None

        def work(job: JobContext) -> list[str]:
            from vidfilter.operations.similarity_order import similarity_order

            pictures = {row.sha256: thumbnail_of(row, most_suspicious(row)) for row in rows}
            keyframes = {
                sha256: (at.reading, at.keyframe)
                for sha256, at in pictures.items()
                if at and at.reading
            }
            hashes = list(keyframes)
            order = similarity_order(job.library, list(keyframes.values()))
            return [hashes[n] or "" for n in order]

        def done(hashes: list[str]) -> None:
            self._catalog.set_similarity(hashes)
            if self._catalog.view.order == "similar":
                review.reload()
                if review.current and review.current.location == began_at:
                    review.show_first()
                    review.view_changed.emit()

        self._jobs.run("Putting similar files together", work, done)
