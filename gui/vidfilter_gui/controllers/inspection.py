"""The details and copies of the current row, and the state of its file."""

from PyQt5.QtCore import QObject, pyqtSignal

from vidfilter.operations.copies import CopyRecord
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.details import Details, file_warning, read_details
from vidfilter_gui.tasks.background import Background, ignore


class Inspection(QObject):
    """`details` is None until they are read, and is never those of another row."""

    changed = pyqtSignal()

    def __init__(self, review: Review, background: Background) -> None:
        super().__init__()
        self._review, self._background = review, background
        self.details: Details | None = None
        self.warning: str | None = None  # about the file
        self.copy_number = 0
        review.row_changed.connect(self._follow)

    @property
    def copies(self) -> list[CopyRecord]:
        """The one that the decision rests on comes first."""
        record, found = self._review.record, self.details.copies if self.details else []
        return sorted(found, key=lambda copy: not record or copy.other_sha256 != record.copy_of)

    @property
    def copy(self) -> CopyRecord | None:
        return copies[self.copy_number % len(copies)] if (copies := self.copies) else None

    def next_copy(self) -> None:
        self.copy_number += 1
        self.changed.emit()

    def warn(self, warning: object) -> None:
        if warning and not self.warning:
            self.warning = str(warning)
            self.changed.emit()

    def _follow(self) -> None:
        self.details, self.warning, self.copy_number = None, None, 0
        self.changed.emit()
        self.read()
        row = self._review.current
        self._background.start(
            lambda task: row and row.keyframes and file_warning(task.library, row),
            self.warn,
            failed=self.warn,
            lane="file check",
            replace=True,
        )

    def read(self) -> None:
        row = self._review.current

        def arrive(details: Details | None) -> None:
            if details != self.details:
                self.details = details
                self.changed.emit()

        self._background.start(
            lambda task: read_details(task.library, row) if row else None,
            arrive,
            failed=ignore,  # the poll reports a library that cannot be read
            lane="details",
            replace=True,
        )
