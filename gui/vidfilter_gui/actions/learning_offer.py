"""Offering to learn, once enough reviews are in."""

from collections.abc import Callable

from vidfilter.library import Library
from vidfilter_gui.actions.advice import Advice
from vidfilter_gui.actions.embedder_actions import EMBED_BUTTON, EmbedderActions
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.state.row_index import EXPLICIT
from vidfilter_gui.tasks.background_reading import BackgroundReading
from vidfilter_gui.tasks.threads import Task


class LearningOffer:
    """Once dismissed, it does not return until the window is opened again."""

    def __init__(
        self,
        parts: WindowParts,
        advice: Advice,
        embedder: EmbedderActions,
        learn: Callable[[], None],
    ) -> None:
        self._parts, self._advice, self._embedder, self._learn = parts, advice, embedder, learn
        self._reading = BackgroundReading(parts.runner, parts.review.library, _read, self._show)
        self._seen: object = None
        parts.sync.saved.connect(self._check)
        parts.sync.changed.connect(self._follow_library)
        parts.jobs.changed.connect(self._check)

    def _follow_library(self) -> None:
        if self._seen != (
            seen := (self._parts.sync.catalog.reviewed, self._parts.sync.model_names)
        ):
            self._seen = seen
            self._check()

    @property
    def _wanted(self) -> bool:
        advice = self._advice
        free = advice.topic in (None, "learn", "scan", "teach", "report", "describe")
        return free and "learn" not in advice.dismissed and self._parts.settings.preferences.suggest

    def _check(self) -> None:
        if self._wanted and (self._parts.sync.catalog.columns["verdict"] == EXPLICIT).any():
            self._reading.request()

    def _show(self, sentence: str | None) -> None:
        if self._reading.pending:  # it is out of date, or the reviewer is in mid-flow
            return
        if not sentence:
            self._advice.withdraw("learn")
        elif self._wanted and all(row.endless for row in self._parts.jobs.rows):
            buttons = {"Learn… (Ctrl+L)": self._learn}
            if not self._embedder.embedded:
                sentence += " With the embedder, a model needs fewer reviews."
                buttons[EMBED_BUTTON] = self._embedder.offer
            self._advice.give("learn", sentence, buttons)


def _read(library: Library, task: Task) -> str | None:
    from vidfilter.operations.review_order import learning_offer

    return learning_offer(library)
