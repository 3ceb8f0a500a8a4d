"""Learning from the reviews, and changing the model."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QGridLayout

from vidfilter.errors import ModelError
from vidfilter.results import Verdict
from vidfilter.rules import Rule
from vidfilter.text import counted
from vidfilter_gui.actions.scan_actions import Scans
from vidfilter_gui.widgets.basic import Line, plain_label
from vidfilter_gui.widgets.dialogs import Dialogs
from vidfilter_gui.widgets.job_list import Jobs, Work
from vidfilter_gui.widgets.theme import scaled

if TYPE_CHECKING:
    from vidfilter.operations.learning import Proposal
    from vidfilter.operations.rescoring import RescoreReport

_MODEL_FILES = "vidfilter models (*.npz)"


class Teaching:
    """The core is imported inside each piece of work, so that the GUI thread never waits for it."""

    def __init__(self, jobs: Jobs, dialogs: Dialogs, scans: Scans) -> None:
        self._jobs, self._dialogs, self._scans = jobs, dialogs, scans

    def learn(self) -> None:
        def work(work: Work) -> "Proposal | dict[Verdict, int]":
            from vidfilter.operations.learning import learn_from_reviews, reviews_needed

            name = f"reviews {datetime.now():%Y-%m-%d %H:%M}"
            return reviews_needed(work.library) or learn_from_reviews(
                work.library, name=name, checkpoint=work.checkpoint
            )

        self._jobs.run("Learning from your reviews", work, self._offer)

    def _offer(self, proposal: "Proposal | dict[Verdict, int]") -> None:
        if isinstance(proposal, dict):
            more = (counted(count, f"more {kind} video") for kind, count in proposal.items())
            self._dialogs.tell(
                "Too few reviews to learn from",
                f"Give a verdict on {' and '.join(more)}, then try again.",
                "The order “Least sure first” brings up the videos that teach a model most.",
            )
            return

        def adopt(work: Work) -> "RescoreReport":
            from vidfilter.operations.learning import adopt

            return adopt(
                work.library, proposal, checkpoint=work.checkpoint, on_progress=work.progress
            )

        self._dialogs.ask(
            "Use the model learnt from your reviews?",
            _comparison(proposal),
            "The new model's figures are cross-validated: each video was judged by a model that had"
            " not seen it.",
            *proposal.caveats,
            "Using it rescores the whole library. Your verdicts stay, and you can go back.",
            agree="Use the new model",
            dismiss="Keep the current one",
            then=lambda: self._change("Rescoring with the new model", adopt),
        )

    def go_back(self) -> None:
        def work(work: Work) -> "RescoreReport":
            from vidfilter.operations.learning import go_back

            return go_back(work.library, checkpoint=work.checkpoint, on_progress=work.progress)

        self._change("Going back to the previous model", work)

    def choose_model(self) -> None:
        self._dialogs.choose_file(
            "Use a model file", f"{_MODEL_FILES};;All files (*)", lambda path: self.use(str(path))
        )

    def use(self, source: str) -> None:
        def work(work: Work) -> "RescoreReport | str":
            from vidfilter.operations.rescoring import current_rule, rescore
            from vidfilter.scorers.registry import load_model

            model, before = load_model(source), current_rule(work.library)
            rule = Rule(model.threshold, before.vote if before else "majority")
            try:
                return rescore(
                    work.library, model, rule, checkpoint=work.checkpoint, on_progress=work.progress
                )
            except ModelError:
                if model.extractor and model.extractor.stored:
                    raise
                return source

        self._change(f"Rescoring with {Path(source).name}", work)

    def _change(self, title: str, work: Callable[[Work], "RescoreReport | str"]) -> None:
        """`work` returns the model's source if only a scan can apply it."""

        def done(report: "RescoreReport | str") -> None:
            self._scans.model_source = report if isinstance(report, str) else None
            self._jobs.changed.emit()
            if isinstance(report, str):
                self._ask_for_rescan(
                    f"{Path(report).name} has to see the pictures, so it cannot score from what is"
                    " stored. The next scan uses it; until then the old labels stand."
                )
            elif report.need_rescan:
                self._ask_for_rescan(report.summary)
            else:
                self._jobs.said.emit(report.summary)

        self._jobs.run(title, work, done, writes=True)

    def _ask_for_rescan(self, reason: str) -> None:
        self._dialogs.ask(
            "A rescan is needed",
            reason,
            agree="Open folder…",
            dismiss="Later",
            then=self._scans.choose_folder,
        )

    def save_model(self) -> None:
        def save(work: Work, target: Path) -> str:
            from vidfilter.scan.model_choice import current_model
            from vidfilter.scorers.model_file import write_model
            from vidfilter.scorers.svm import SvmModel

            model = current_model(work.library)
            if not isinstance(model, SvmModel):
                raise ModelError("the starter is built in, so there is no model to save")
            write_model(model, target)
            return f"Saved the model to {target}."

        self._dialogs.choose_target(
            "Save the model",
            _MODEL_FILES,
            "model",
            lambda target: self._jobs.run(
                "Saving the model", lambda work: save(work, target), self._jobs.said.emit
            ),
        )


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
        heading, model = plain_label(title), Line(quiet=True)
        heading.setFont(scaled(heading.font(), 1, bold=True))
        model.show_text(name)
        model.setMaximumWidth(28 * model.fontMetrics().averageCharWidth())
        misses = plain_label(f"{mistakes.misses:,} of {mistakes.explicit:,}", heading=True)
        alarms = plain_label(f"{mistakes.false_alarms:,} of {mistakes.safe:,}", heading=True)
        ruling = plain_label(f"{rule.threshold:.2f}, {rule.vote}")
        for row, widget in enumerate((heading, model, misses, alarms, ruling)):
            grid.addWidget(widget, row, column, Qt.AlignmentFlag.AlignVCenter)
        grid.setColumnStretch(column, 1)
    grid.addWidget(plain_label("Threshold and vote"), 4, 0)
    return grid
