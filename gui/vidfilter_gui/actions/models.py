"""Offering to learn from the reviews, learning, and changing the model or its second opinions."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from PyQt5.QtWidgets import QHeaderView, QTreeWidget

from vidfilter.extractors import store
from vidfilter.library import StoredModel
from vidfilter.operations.learning_offer import learning_offer
from vidfilter.rules import Rule, Verdict
from vidfilter_gui.actions.scanning import Scanning
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.state.catalog import Catalog
from vidfilter_gui.tasks.background import SCORING, Background, Task, ignore
from vidfilter_gui.widgets.advice import Advice
from vidfilter_gui.widgets.dialogs import Dialogs, table, table_row
from vidfilter_gui.widgets.second_opinions import Choice, Published, SecondOpinionList

if TYPE_CHECKING:
    from vidfilter.operations.learning import Proposal
    from vidfilter.operations.models import InstalledModel
    from vidfilter.operations.rescoring import RescoreReport
    from vidfilter.scorers.protocol import Scorer

_RESCORES = "A change of model rescores the library. Your verdicts stay, and you can go back."
_SECOND_OPINIONS = (
    "Models miss different things. Each one that you tick also scores the library and every later"
    " scan, which then takes longer. It can make a picture “Possible”, and never “Suspected”."
)


class Models:
    """The core is imported inside each job, so that the GUI thread never waits for it."""

    def __init__(
        self,
        background: Background,
        sync: LibrarySync,
        catalog: Catalog,
        dialogs: Dialogs,
        advice: Advice,
        scanning: Scanning,
        say: Callable[[str], None],
    ) -> None:
        self._background, self._sync, self._catalog = background, sync, catalog
        self._dialogs, self._advice = dialogs, advice
        self._scanning, self._say = scanning, say
        self._reviewed = [0, 0]
        sync.written.connect(self._check_for_enough_reviews)

    def _check_for_enough_reviews(self) -> None:
        """Once dismissed, the offer does not return until the window is opened again."""

        def read(task: Task) -> str | None:
            task.pause()
            return learning_offer(task.library)

        def show(sentence: str | None) -> None:
            advice = self._advice
            if not sentence:
                advice.withdraw("learn")
            elif advice.topic in (None, "learn") and "learn" not in advice.dismissed:
                advice.give("learn", sentence, {"Learn… (Ctrl+L)": self.learn})

        before, self._reviewed = self._reviewed, self._catalog.count_stored()
        if before != self._reviewed and self._reviewed[0]:
            self._background.start(read, show, failed=ignore, lane="offer", replace=True)

    def learn(self) -> None:
        def run(task: Task) -> "Proposal | dict[Verdict, int]":
            from vidfilter.operations.learning import learn_from_reviews, reviews_needed

            name = f"reviews {datetime.now():%Y-%m-%d %H:%M}"
            return reviews_needed(task.library) or learn_from_reviews(task.library, name=name)

        self._advice.withdraw("learn")
        self._background.start(run, self._show_proposal, title="Learning from your reviews")

    def _show_proposal(self, proposal: "Proposal | dict[Verdict, int]") -> None:
        if isinstance(proposal, dict):
            more = " and ".join(f"{count:,} more as {kind}" for kind, count in proposal.items())
            self._dialogs.inform(
                "Too few reviews to learn from",
                f"Confirm {more}, and try again. Identical files count once.",
            )
            return
        self._dialogs.confirm(
            "Use the model learnt from your reviews?",
            _comparison(proposal),
            "The new model's figures are cross-validated: each picture or video was scored by a"
            " model that had not seen it.",
            proposal.method,
            *proposal.caveats,
            _RESCORES,
            accept="Use the new model",
            reject="Keep the current one",
            callback=lambda: self._use(lambda task: proposal.model, proposal.rule),
        )

    def choose(self) -> None:
        self._background.start(_installed, self._offer, title="Listing the models")

    def choose_others(self) -> None:
        self._background.start(_installed, self._offer_others, title="Listing the models")

    def _offer(self, installed: "list[InstalledModel]") -> None:
        in_use, before = [*(model.name for model in self._sync.models), None, None][:2]
        tree, loaders = table("Name", "What it is"), list[Callable[[Task], "Scorer"]]()
        if before:
            table_row(tree, [before, "The one before, with the thresholds that it had"])
            loaders.append(_load_previous)
        for model in (model for model in installed if model.name != before):
            name = model.name + " (in use)" * (model.name == in_use)
            table_row(tree, [name, f"{model.kind.capitalize()}: {model.source}"])
            loaders.append(partial(_load, model.name))
        tree.setCurrentItem(tree.topLevelItem(0))
        tree.resizeColumnToContents(0)
        self._dialogs.confirm(
            "Choose a model",
            tree,
            f"{in_use or 'The starter'} is in use. {_RESCORES}",
            accept="Use it",
            grow=tree,
            others={
                "From a &file…": lambda: self._choose_file(
                    lambda file: self._use(partial(_load, file))
                )
            },
            callback=lambda: self._use(loaders[tree.currentIndex().row()]),
        )
        tree.setFocus()

    def _offer_others(self, installed: "list[InstalledModel]") -> None:
        in_use = self._sync.models[0].name if self._sync.models else "starter"
        choices = SecondOpinionList(installed, in_use, self._sync.second_opinions)

        def add_file() -> None:
            ticked = choices.ticked()  # the list is deleted with its dialog
            self._choose_file(lambda file: self._use_others([*ticked, file]))

        self._dialogs.confirm(
            f"Second opinions beside {in_use}",
            _SECOND_OPINIONS,
            choices.tree,
            f"A download comes from huggingface.co, once, and is kept in {store.models_folder()}."
            " Nothing of yours is sent. We have not measured these models on pornography.",
            accept="Use those ticked",
            grow=choices.tree,
            others={"Add a &file…": add_file},
            callback=lambda: self._use_others(choices.ticked()),
        )
        choices.tree.setFocus()

    def _choose_file(self, use: Callable[[str], None]) -> None:
        kinds = "vidfilter models (*.npz);;All files (*)"
        self._dialogs.choose_file("Use a model file", kinds, lambda path: use(str(path)))

    def _use(self, load: "Callable[[Task], Scorer]", learnt_rule: Rule | None = None) -> None:
        def run(task: Task) -> "RescoreReport":
            from vidfilter.operations.rescoring import rescore
            from vidfilter.scan.library_rule import rule_for

            model = load(task)
            rule = learnt_rule or rule_for(task.library, model)
            return rescore(task.library, model, rule, will_scan=not learnt_rule)

        def done(report: "RescoreReport") -> None:
            self._scanning.model_chosen = True
            self._show_report(report)

        self._background.start(run, done, title="Rescoring", lane=SCORING)

    def _use_others(self, choices: list[Choice]) -> None:
        def run(task: Task) -> "RescoreReport":
            from vidfilter.operations.rescoring import rescore
            from vidfilter.scan.library_rule import current_model, rule_for

            task.library.require_writable()  # before any download
            also = [_load_choice(choice, task) for choice in choices]
            task.checkpoint(0.0)
            model = current_model(task.library)
            return rescore(task.library, model, rule_for(task.library, model), also, alone=True)

        self._background.start(
            run, self._show_report, title="Changing the second opinions", lane=SCORING
        )

    def _show_report(self, report: "RescoreReport") -> None:
        self._sync.refresh()
        self._say(report.summary)
        if report.awaits_scan:
            self._dialogs.confirm(
                "A rescan is needed",
                report.summary,
                accept="Scan again",
                reject="Later",
                callback=self._scanning.scan_again,
            )


def _installed(task: Task) -> "list[InstalledModel]":
    from vidfilter.operations.models import list_models

    return [model for model in list_models() if model.kind in ("built in", "classifier")]


def _load_choice(choice: Choice, task: Task) -> "Scorer":
    from vidfilter.operations.models import add_model
    from vidfilter.scan.library_rule import second_opinion

    def report(done: int, total: int) -> None:
        task.checkpoint(done / max(total, 1), "downloading")

    if isinstance(choice, Published):
        return add_model(choice.repository, (), choice.name, report)
    if isinstance(choice, StoredModel):
        return second_opinion(task.library, choice)
    return _load(choice, task)


def _load(source: str, task: Task) -> "Scorer":
    from vidfilter.scorers.registry import load_model

    return load_model(source)


def _load_previous(task: Task) -> "Scorer":
    from vidfilter.operations.rescoring import previous_model

    return previous_model(task.library)


def _comparison(proposal: "Proposal") -> QTreeWidget:
    tree = table("Model", "Explicit ones missed", "False alarms on safe ones")
    sides = {f"Current: {proposal.current_name}": proposal.current, "New": proposal.new}
    for name, (misses, explicit, alarms, safe) in sides.items():
        table_row(tree, [name, f"{misses:,} of {explicit:,}", f"{alarms:,} of {safe:,}"])
    tree.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    tree.setFixedHeight(5 * tree.fontMetrics().height())
    return tree
