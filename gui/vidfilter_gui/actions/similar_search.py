"""Find similar: the keyframes nearest to the chosen one."""

from typing import TYPE_CHECKING

from PyQt5.QtCore import QSize
from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QShortcut, QWidget

from vidfilter.text import clock, printable
from vidfilter_gui.controllers.blur import Blur
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.widgets.basic import ElidedLabel
from vidfilter_gui.widgets.dialogs import ButtonRole, Dialog, Dialogs
from vidfilter_gui.widgets.job_list import JobContext, JobList
from vidfilter_gui.widgets.keyframe_grid import KeyframeGrid, Tile

if TYPE_CHECKING:
    from vidfilter.operations.search import Match

_COLUMNS, _ROWS = 4, 3


def search_similar(review: Review, jobs: JobList, dialogs: Dialogs) -> None:
    row, index = review.current, review.keyframe
    if not (row and row.sha256 and review.keyframes):
        return
    sha256, subject = row.sha256, f"{row.name} at {clock(review.keyframes[index].time_s)}"

    def search(job: JobContext) -> "list[Match]":
        from vidfilter.operations.search import find_similar

        return job.call(find_similar, sha256, index)

    def show(matches: "list[Match]") -> None:
        if matches:
            review.blur.set_revealed(False)
            SimilarDialog(dialogs.window, review, subject, matches).open()
        else:
            jobs.status_message.emit("The library holds no other keyframe.")

    jobs.run("Finding similar keyframes", search, show)


class SimilarDialog(Dialog):
    """The matches come from different videos, so only the current one is revealed."""

    def __init__(
        self, parent: QWidget, review: Review, subject: str, matches: "list[Match]"
    ) -> None:
        blur = Blur(review.blur.preferences)
        about = ElidedLabel(f"Nearest first to {subject}; 1.00 is identical.", muted=True)
        grid = KeyframeGrid(review.library, blur, characters=27, one_at_a_time=True)
        super().__init__(
            parent, "Similar keyframes", about, grid, accept="Go to video (Enter)", grow=grid
        )
        self.grid, self._review, self._matches = grid, review, matches
        grid.set_tiles([self._tile(match) for match in matches])
        grid.choose(0)
        grid.selectionModel().currentChanged.connect(lambda: blur.set_revealed(False))
        grid.doubleClicked.connect(self.accept)
        grid.setFocus()
        self.accept_button.setDefault(True)
        self.buttons.addButton("Reveal (R)", ButtonRole.ResetRole).clicked.connect(blur.toggle)
        QShortcut(QKeySequence("R"), self, blur.toggle).setAutoRepeat(False)
        self.accepted.connect(self._go_to_match)
        tile, other_height = grid.tile_size, self.sizeHint().height() - grid.tile_size.height()
        width = _COLUMNS * tile.width() + 44 + grid.verticalScrollBar().sizeHint().width()
        self.resize(parent.size().boundedTo(QSize(width, _ROWS * tile.height() + other_height + 8)))

    def _tile(self, match: "Match") -> Tile:
        row, time = self._review.catalog.rows.get(str(match.path)), clock(match.time_s)
        caption, score_text = f"{printable(match.path.name)} · {time}", f"{match.similarity:.2f}"
        tip, verdict = f"{match.path} at {time}", row.verdict if row else None
        return Tile(match.sha256, match.keyframe_index, caption, score_text, tip, verdict=verdict)

    def _go_to_match(self) -> None:
        match = self._matches[self.grid.currentIndex().row()]
        self._review.go_to(str(match.path), match.time_s)
