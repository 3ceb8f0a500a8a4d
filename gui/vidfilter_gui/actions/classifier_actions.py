"""Adding a published classifier, and choosing among the added ones."""

from collections.abc import Callable

from PyQt5.QtWidgets import QComboBox, QFormLayout, QLineEdit

from vidfilter_gui.widgets.dialogs import Dialogs
from vidfilter_gui.widgets.job_list import JobContext, JobList


class ClassifierActions:
    def __init__(self, jobs: JobList, dialogs: Dialogs, use: Callable[[str], None]) -> None:
        self._jobs, self._dialogs, self._use = jobs, dialogs, use

    def choose(self) -> None:
        def run(job: JobContext) -> list[str]:
            from vidfilter.scorers.classifier import added_names

            return added_names()

        self._jobs.run("Listing the classifiers", run, self._offer)

    def _offer(self, names: list[str]) -> None:
        if not names:
            self.add()
            return
        box = QComboBox()
        box.addItems(names)
        self._dialogs.confirm(
            "Use an added classifier?",
            box,
            "It rescores the library from the thumbnails. Your verdicts stay, and you can go back.",
            accept="Use it",
            callback=lambda: self._use(box.currentText()),
        )

    def add(self) -> None:
        source, labels, name = QLineEdit(), QLineEdit(), QLineEdit()
        source.setPlaceholderText("owner/model on the Hugging Face hub, or a folder")
        labels.setPlaceholderText("With commas between. Default: nsfw, porn and the like")
        name.setPlaceholderText("Default: the last part of the source")
        form = QFormLayout()
        form.addRow("&Source", source)
        form.addRow("&Positive labels", labels)
        form.addRow("&Name", name)
        self._dialogs.confirm(
            "Add a published classifier",
            form,
            "A model on the hub is downloaded from huggingface.co. Nothing of yours is sent.",
            accept="Add",
            callback=lambda: self._fetch(source.text().strip(), labels.text(), name.text().strip()),
        )

    def _fetch(self, source: str, labels: str, name: str) -> None:
        def run(job: JobContext) -> list[str]:
            from vidfilter.extractors.store import megabytes
            from vidfilter.operations.models import add_model

            def show(done: int, total: int) -> None:
                job.checkpoint()
                job.progress(done / max(total, done, 1), megabytes(max(total, done)))

            wanted = [label.strip() for label in labels.split(",") if label.strip()]
            return [add_model(source, wanted, name or None, show).name]

        self._jobs.run("Adding the classifier", run, self._offer)
