"""Searching by description or by likeness, and the embedder that it needs."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.extractors import embedding, store
from vidfilter.operations.tasks import EmbedText
from vidfilter.workers.local import LocalPool
from vidfilter.workers.scheduler import run_tasks
from vidfilter.workers.tasks import Limits, TaskFailure
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.overview import place_id
from vidfilter_gui.state.view import Hit, RankedList
from vidfilter_gui.tasks.background import Background, Task
from vidfilter_gui.widgets.advice import Advice
from vidfilter_gui.widgets.dialogs import Dialogs
from vidfilter_gui.widgets.filter_bar import SearchField

if TYPE_CHECKING:
    from vidfilter.operations.search import Match

_RESULTS = 200
_KEYFRAMES = 600  # many of them will be from the same few videos
_USES = (
    "The embedder, SigLIP 2, describes what each keyframe shows. You can then search by"
    " description, and a model learns from fewer reviews."
)
_COST = "It works from the stored previews while you go on reviewing. Later scans take longer."


class Searching:
    def __init__(
        self,
        background: Background,
        sync: LibrarySync,
        review: Review,
        field: SearchField,
        dialogs: Dialogs,
        advice: Advice,
    ) -> None:
        self._background, self._sync, self._review = background, sync, review
        self._dialogs, self._advice = dialogs, advice
        self._pool: LocalPool | None = None
        field.submitted.connect(self._submit)
        field.textChanged.connect(lambda: advice.withdraw("describe"))

    def _submit(self, text: str) -> None:
        """Words that are in a name go on filtering by name."""
        describe, is_named = partial(self.describe, text), self._review.catalog.counts["all"]
        if not (self._sync.embedded and embedding.is_installed()):
            if not is_named:
                line = f"No name has “{text}”. Searching what pictures show needs the embedder."
                self._advice.give("describe", line, {"Embed the library… (F4)": self.embed})
        elif is_named:
            line = f"These have “{text}” in their names or folders."
            self._advice.give("describe", line, {"Search what they show instead": describe})
        else:
            describe()

    def describe(self, text: str) -> None:
        """A worker embeds it: loading the text model would hold Python's lock for seconds."""
        if not self._pool:
            self._pool = LocalPool(1, None, Limits())
            self._background.closing.connect(self._pool.close)
        pool = self._pool

        def search(task: Task) -> "list[Match]":
            from vidfilter.operations.search import nearest_videos

            ((_, query),) = run_tasks(pool, [(0, EmbedText(embedding.EMBEDDER, text))])
            if isinstance(query, TaskFailure):
                raise VidfilterError(f"cannot search by description: {query.cause}")
            return nearest_videos(task.library, embedding.EMBEDDER, query[None], limit=_RESULTS)

        self._search(f"Showing “{text}”", search)

    def similar(self) -> None:
        row, keyframe = self._review.current, self._review.keyframe
        if not row:
            return

        def search(task: Task) -> "list[Match]":
            from vidfilter.operations.search import find_similar

            matches = find_similar(task.library, row.content, keyframe, limit=_KEYFRAMES)
            return [match for match in matches if match.sha256 != row.content]

        self._search(f"Like {row.name}{' in texture' * (not self._sync.embedded)}", search)

    def _search(self, title: str, search: "Callable[[Task], list[Match]]") -> None:
        def run(task: Task) -> RankedList:
            hits: dict[int, Hit] = {}
            for match in search(task):
                hit = Hit(match.keyframe_index, f"{match.similarity:.2f}")
                hits.setdefault(place_id(str(match.path), match.item), hit)
            heading = f"{title}: the nearest {len(hits):,}"
            if embedded and (lacking := task.library.count_readings_lacking(embedding.EMBEDDER)):
                heading += f". {lacking:,} were not searched, since they are not embedded (F4)"
            return RankedList(heading, hits)

        embedded, show = self._sync.embedded, self._review.show_ranked
        self._background.start(run, show, title="Searching", lane="search", replace=True)

    def order_by_similarity(self) -> None:
        """Of what is listed now. The rest goes last, so that a scan does not shuffle the wall."""
        catalog = self._review.catalog
        numbers = catalog.shown[catalog.rows["keyframes"][catalog.shown] > 0]
        ids, readings, keyframes = (
            catalog.rows[name][numbers] for name in ("id", "reading", "peak_keyframe")
        )

        def run(task: Task) -> np.ndarray:
            from vidfilter.operations.similarity_order import similarity_order

            pairs = list(zip(readings.tolist(), keyframes.tolist(), strict=True))
            return ids[similarity_order(task.library, pairs)]

        def done(ordered: np.ndarray) -> None:
            catalog.set_similar(ordered)
            self._review.change_view(order="similar", reverse=False)

        self._background.start(run, done, title="Putting similar ones together")

    def embed(self) -> None:
        def start() -> None:
            self._advice.withdraw("describe")
            done = partial(self._advice.give, "describe")
            self._background.start(_embed, done, title="Embedding the library", lane="embedding")

        if embedding.is_installed():
            self._dialogs.confirm(
                "Embed the library?", _USES, _COST, accept="Embed", callback=start
            )
            return
        self._dialogs.confirm(
            f"Download the embedder ({store.megabytes(embedding.DOWNLOAD_BYTES)})?",
            _USES,
            f"It comes from huggingface.co/{embedding.REPOSITORY}, once, and takes"
            f" {store.megabytes(embedding.INSTALLED_BYTES)} in {store.models_folder()}."
            " Nothing of yours is sent.",
            _COST,
            accept="Download and embed",
            callback=start,
        )


def _embed(task: Task) -> str:
    from vidfilter.operations.search import embed_library

    task.library.require_writable()  # before the download
    if not embedding.is_installed():
        embedding.install(None, lambda done, total: task.checkpoint(done / total, "downloading"))
    task.checkpoint(0.0)
    left = embed_library(task.library).videos_left
    text = "The library is embedded. Type a description in the search box, and press Enter."
    return text + f" Scan again for {left:,} without previews." * bool(left)
