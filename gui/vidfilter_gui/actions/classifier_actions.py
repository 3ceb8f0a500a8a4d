"""Choosing among the installed models, and adding or removing one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PyQt5.QtWidgets import QLineEdit

from vidfilter.extractors.store import megabytes
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.widgets.fields import form, table, table_row
from vidfilter_gui.widgets.job_list import JobContext

if TYPE_CHECKING:
    from vidfilter.operations.models import InstalledModel


class ClassifierActions:
    def __init__(self, parts: WindowParts, use: Callable[[str], None]) -> None:
        self._jobs, self._dialogs, self._sync, self._use = (
            parts.jobs,
            parts.dialogs,
            parts.sync,
            use,
        )

    def choose(self, preferred: str | None = None) -> None:
        def run(job: JobContext) -> "list[InstalledModel]":
            from vidfilter.operations.models import list_models

            return list_models()

        self._jobs.run("Listing the models", run, lambda models: self._offer(models, preferred))

    def _offer(self, models: "list[InstalledModel]", preferred: str | None) -> None:
        in_use = next(iter(self._sync.model_names), None)
        tree = table("Name", "Kind", "Size", "Positive labels", "Source")
        for model in models:
            name = model.name + " (in use)" * (model.name == in_use)
            size = "" if model.size is None else megabytes(model.size)
            labels = ", ".join(model.positive_labels)
            row = table_row(tree, [name, model.kind, size, labels, model.source])
            if model is models[0] or model.name == (preferred or in_use):
                tree.setCurrentItem(row)
        for column in range(3):
            tree.resizeColumnToContents(column)

        def chosen() -> "InstalledModel":
            return models[tree.currentIndex().row()]

        dialog = self._dialogs.confirm(
            "Choose a model",
            tree,
            "Using one rescores the library. Your verdicts stay, and you can go back.",
            accept="Use it",
            grow=tree,
            others={"&Add…": self.add, "&Remove…": lambda: self._remove(chosen().name)},
            callback=lambda: self._use(chosen().name),
        )

        def enable() -> None:
            dialog.accept_button.setEnabled(chosen().kind in ("built in", "classifier"))
            dialog.others["&Remove…"].setEnabled(chosen().kind != "built in")

        tree.currentItemChanged.connect(enable)
        tree.setFocus()
        enable()

    def add(self) -> None:
        source, labels, name = QLineEdit(), QLineEdit(), QLineEdit()
        source.setPlaceholderText("owner/model on the Hugging Face hub, or a folder")
        labels.setPlaceholderText("With commas between. Default: nsfw, porn and the like")
        name.setPlaceholderText("Default: the last part of the source")
        self._dialogs.ask(
            "Add a published classifier",
            form(("&Source", source), ("&Positive labels", labels), ("&Name", name)),
            "A model on the hub is downloaded from huggingface.co. Nothing of yours is sent.",
            accept="Add",
            callback=lambda: self._fetch(source.text().strip(), labels.text(), name.text().strip()),
        )

    def _fetch(self, source: str, labels: str, name: str) -> None:
        def run(job: JobContext) -> str:
            from vidfilter.operations.models import add_model

            wanted = [label.strip() for label in labels.split(",") if label.strip()]
            return add_model(source, wanted, name or None, job.byte_progress).name

        self._jobs.run("Adding the classifier", run, self.choose)

    def _remove(self, name: str) -> None:
        def run(job: JobContext) -> None:
            from vidfilter.operations.models import remove_model

            remove_model(name)

        self._dialogs.confirm(
            f"Remove {name}?",
            "Its files are deleted. Libraries keep its results, but cannot scan with it any more.",
            accept="Remove",
            callback=lambda: self._jobs.run(f"Removing {name}", run, self.choose, writes=True),
        )
