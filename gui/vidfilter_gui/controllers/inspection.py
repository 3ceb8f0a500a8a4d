"""The details and copies of the current file, read off the GUI thread."""

from functools import partial

from PyQt5.QtCore import QObject, pyqtSignal

from vidfilter.library import Library
from vidfilter.operations.copies import CopyRecord, reject_match
from vidfilter_gui.controllers.judging import Judging
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.details import Details, Subject, read_details


class Inspection(QObject):
    """`details` is None until they are read, and is never those of another file."""

    changed = pyqtSignal()

    def __init__(self, review: Review, judging: Judging) -> None:
        super().__init__()
        self._review, self._judging, self._sync = review, judging, review.sync
        self._subject: Subject | None = None
        self.details: Details | None = None
        self.copy_number = 0
        for moved in (review.changed, review.keyframe_chosen):
            moved.connect(self._follow)
        for written in (self._sync.saved, self._sync.reread):
            written.connect(self._read)

    @property
    def copies(self) -> list[CopyRecord]:
        """The one that the decision rests on comes first."""
        row, found = self._review.current, self.details.copies if self.details else []
        return sorted(found, key=lambda copy: not row or copy.other_sha256 != row.copy_of)

    @property
    def copy(self) -> CopyRecord | None:
        return copies[self.copy_number % len(copies)] if (copies := self.copies) else None

    def next_copy(self) -> None:
        self.copy_number += 1
        self.changed.emit()

    def reject_copy(self) -> None:
        if copy := self.copy:
            self._set_rejected(copy, True)
            self._judging.remember(partial(self._set_rejected, copy, False), "rejecting a copy")
            self._review.status_message.emit("These two no longer count as copies.")

    def _set_rejected(self, copy: CopyRecord, rejected: bool) -> None:
        def write(library: Library) -> None:
            reject_match(library, copy.sha256, copy.other_sha256, rejected)

        self._sync.runner.queue(write, lambda _: self._sync.refresh(), self._sync.failed.emit)

    def _follow(self) -> None:
        row, part, subject = self._review.current, self._review.part(), None
        if row:
            chosen = (part[0].sha256, part[0].item) if part else (row.sha256, None)
            subject = Subject(row.location, row.sha256, *chosen)
        if subject != self._subject:
            self._subject, self.details, self.copy_number = subject, None, 0
            self.changed.emit()
            self._read()

    def _read(self) -> None:
        subject = self._subject

        def read(library: Library) -> Details | None:
            return read_details(library, subject) if subject and subject == self._subject else None

        def arrive(details: Details | None) -> None:
            if details and subject == self._subject and details != self.details:
                self.details = details
                self.changed.emit()

        self._sync.runner.queue(read, arrive, self._sync.failed.emit)
