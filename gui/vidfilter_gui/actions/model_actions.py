"""Offering to learn from the reviews, learning, and changing the model."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QGridLayout

from vidfilter.errors import ModelError
from vidfilter.library import Library
from vidfilter.rules import Verdict
from vidfilter.text import counted
from vidfilter_gui.actions.embedder_actions import EMBED_BUTTON, EmbedderActions
from vidfilter_gui.actions.scan_actions import ScanActions
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.state.row import EXPLICIT
from vidfilter_gui.state.view import Hit
from vidfilter_gui.tasks.background_reading import BackgroundReading
from vidfilter_gui.tasks.threads import Task
from vidfilter_gui.widgets.basic import ElidedLabel, plain_label
from vidfilter_gui.widgets.job_list import JobContext
from vidfilter_gui.widgets.offer_bar import Advice

if TYPE_CHECKING:
    from vidfilter.operations.learning import Proposal
    from vidfilter.operations.rescoring import RescoreReport
    from vidfilter.scorers.protocol import Scorer

_MODEL_FILES = "vidfilter models (*.npz)"
_MOST_TEACHING = 200


class ModelActions:
    """The core is imported inside each job, so that the GUI thread never waits for it."""

    def __init__(self, parts: WindowParts, scans: ScanActions, advice: Advice) -> None:
        self._jobs, self._dialogs, self._review = parts.jobs, parts.dialogs, parts.review
        self._scans, self._advice = scans, advice

    def learn(self) -> None:
        def run(job: JobContext) -> "Proposal | dict[Verdict, int]":
            from vidfilter.operations.learning import learn_from_reviews, reviews_needed

            name = f"reviews {datetime.now():%Y-%m-%d %H:%M}"
            return reviews_needed(job.library) or learn_from_reviews(job.library, name=name)

        self._advice.withdraw("learn")
        self._jobs.run("Learning from your reviews", run, self._show_proposal)

    def _show_proposal(self, proposal: "Proposal | dict[Verdict, int]") -> None:
        if isinstance(proposal, dict):
            more = (counted(count, f"more {kind} video") for kind, count in proposal.items())
            self._dialogs.inform(
                "Too few reviews to learn from",
                f"Give a verdict on {' and '.join(more)}, then try again.",
            )
            return

        def adopt(job: JobContext) -> "RescoreReport":
            from vidfilter.operations.rescoring import rescore

            return rescore(job.library, proposal.model, proposal.rule)

        self._dialogs.confirm(
            "Use the model learnt from your reviews?",
            _comparison(proposal),
            "The new model's figures are cross-validated: each video was judged by a model that had"
            " not seen it.",
            proposal.method,
            *proposal.caveats,
            "Using it rescores the whole library. Your verdicts stay, and you can go back.",
            accept="Use the new model",
            reject="Keep the current one",
            callback=lambda: self._change(
                "Rescoring with the new model", adopt, self._offer_teaching
            ),
        )

    def _offer_teaching(self) -> None:
        if self._review.catalog.reviewed < len(self._review.catalog.rows):
            text = "To improve the model, review next the files that it is least sure of."
            self._advice.give("teach", text, {"Show them (Ctrl+T)": self.teach})

    def teach(self) -> None:
        def run(job: JobContext) -> list[str]:
            from vidfilter.operations.review_order import teaching_order

            return teaching_order(job.library)[:_MOST_TEACHING]

        def show(hashes: list[str]) -> None:
            rows = filter(None, map(self._review.catalog.place_of, hashes))
            if hits := [Hit(row.location, caption=f"{row.peak:.2f}") for row in rows]:
                self._review.show_ranked("Those that teach the model most", hits)
            else:
                self._jobs.status_message.emit("No file that the model scored awaits a verdict.")

        self._advice.withdraw("teach")
        self._jobs.run("Finding what teaches most", run, show)

    def go_back(self) -> None:
        def run(job: JobContext) -> "RescoreReport":
            from vidfilter.operations.rescoring import previous_model

            return _use(job, previous_model(job.library))

        self._change("Going back to the previous model", run)

    def choose_model(self) -> None:
        self._dialogs.choose_file(
            "Use a model file", f"{_MODEL_FILES};;All files (*)", lambda path: self.use(str(path))
        )

    def use(self, source: str) -> None:
        def run(job: JobContext) -> "RescoreReport":
            from vidfilter.scorers.registry import load_model

            return _use(job, load_model(source))

        self._change(f"Rescoring with {Path(source).name}", run)

    def _change(
        self,
        title: str,
        work: Callable[[JobContext], "RescoreReport"],
        then: Callable[[], None] = lambda: None,
    ) -> None:
        def done(report: "RescoreReport") -> None:
            self._scans.model_chosen = True
            if report.need_rescan:
                self._ask_for_rescan(report.summary)
            else:
                self._jobs.status_message.emit(report.summary)
            then()

        self._jobs.run(title, work, done, writes=True)

    def _ask_for_rescan(self, reason: str) -> None:
        self._dialogs.confirm(
            "A rescan is needed",
            reason,
            accept="Scan again",
            reject="Later",
            callback=self._scans.scan_again,
        )

    def save_model(self) -> None:
        def save(job: JobContext, target: Path) -> str:
            from vidfilter.scan.library_rule import current_model
            from vidfilter.scorers.model_file import write_model
            from vidfilter.scorers.svm import SvmModel

            model = current_model(job.library)
            if not isinstance(model, SvmModel):
                raise ModelError(f"{model.name} was not learnt here, so there is no file to save")
            write_model(model, target)
            return f"Saved the model to {target}."

        self._dialogs.choose_save_path(
            "Save the model",
            _MODEL_FILES,
            "model",
            lambda target: self._jobs.run(
                "Saving the model", lambda job: save(job, target), self._jobs.status_message.emit
            ),
        )


def _use(job: JobContext, model: "Scorer") -> "RescoreReport":
    from vidfilter.operations.rescoring import rescore
    from vidfilter.scan.library_rule import rule_for

    return rescore(job.library, model, rule_for(job.library, model), will_scan=True)


def _comparison(proposal: "Proposal") -> QGridLayout:
    """Each model's mistakes in a column."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(24)
    grid.addWidget(plain_label("Explicit videos missed"), 2, 0)
    grid.addWidget(plain_label("False alarms on safe ones"), 3, 0)
    sides = (
        ("Current", proposal.current_name, proposal.current_rule, proposal.current),
        ("New", proposal.model.name, proposal.rule, proposal.new),
    )
    for column, (title, name, rule, mistakes) in enumerate(sides, 1):
        heading, model = plain_label(title, bold=1), ElidedLabel(name, muted=True)
        model.setMaximumWidth(28 * model.fontMetrics().averageCharWidth())
        misses = plain_label(f"{mistakes.misses:,} of {mistakes.explicit:,}", bold=1.2)
        alarms = plain_label(f"{mistakes.false_alarms:,} of {mistakes.safe:,}", bold=1.2)
        rule_label = plain_label(f"{rule.threshold:.2f}, {rule.vote}")
        for row, widget in enumerate((heading, model, misses, alarms, rule_label)):
            grid.addWidget(widget, row, column, Qt.AlignmentFlag.AlignVCenter)
        grid.setColumnStretch(column, 1)
    grid.addWidget(plain_label("Threshold and vote"), 4, 0)
    return grid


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
