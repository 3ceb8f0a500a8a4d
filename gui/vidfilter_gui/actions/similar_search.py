"""Find similar: the keyframes nearest to the chosen one."""

from typing import TYPE_CHECKING

from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QDialogButtonBox, QShortcut, QWidget

from vidfilter.text import clock, printable
from vidfilter_gui.controllers.blur import Veil
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.widgets.basic import Line
from vidfilter_gui.widgets.dialogs import Dialogs, Sheet
from vidfilter_gui.widgets.job_list import Jobs, Work
from vidfilter_gui.widgets.keyframe_grid import Gallery, Tile

if TYPE_CHECKING:
    from vidfilter.operations.similar import Match

_COLUMNS, _ROWS = 4, 3


def find_lookalikes(review: Review, jobs: Jobs, dialogs: Dialogs) -> None:
    row, index = review.current, review.keyframe
    if not (row and row.sha256 and review.keyframes):
        return
    sha256, subject = row.sha256, f"{row.name} at {clock(review.keyframes[index].time_s)}"

    def search(work: Work) -> "list[Match]":
        from vidfilter.operations.similar import find_similar

        return find_similar(
            work.library, sha256, index, checkpoint=work.checkpoint, on_progress=work.progress
        )

    def show(matches: "list[Match]") -> None:
        if matches:
            review.veil.set_revealed(False)
            Lookalikes(dialogs.window, review, subject, matches).open()
        else:
            jobs.said.emit("The library holds no other keyframe.")

    jobs.run("Finding similar keyframes", search, show)


class Lookalikes(Sheet):
    """These are different videos, so one is revealed at a time."""

    def __init__(
        self, parent: QWidget, review: Review, subject: str, matches: "list[Match]"
    ) -> None:
        veil, about = Veil(review.veil.preferences), Line(quiet=True)
        about.show_text(f"Nearest first to {subject}; 1.00 is identical.")
        gallery = Gallery(review.library, veil, characters=27, one_at_a_time=True)
        super().__init__(
            parent, "Similar keyframes", about, gallery, agree="Go to video (Enter)", grow=gallery
        )
        self.gallery, self._review, self._matches = gallery, review, matches
        gallery.set_tiles([self._tile(match) for match in matches])
        gallery.choose(0)
        gallery.selectionModel().currentChanged.connect(lambda: veil.set_revealed(False))
        gallery.doubleClicked.connect(self.accept)
        gallery.setFocus()
        self.agree.setDefault(True)
        self.buttons.addButton("Reveal (R)", QDialogButtonBox.ButtonRole.ResetRole).clicked.connect(
            veil.toggle
        )
        QShortcut(QKeySequence("R"), self, veil.toggle).setAutoRepeat(False)
        self.accepted.connect(self._go)
        tile, spare = gallery.tile_size, self.sizeHint().height() - gallery.tile_size.height()
        width = _COLUMNS * tile.width() + 44 + gallery.verticalScrollBar().sizeHint().width()
        self.resize(
            min(width, parent.width()), min(_ROWS * tile.height() + spare + 8, parent.height())
        )

    def _tile(self, match: "Match") -> Tile:
        row, time = self._review.catalog.rows.get(str(match.path)), clock(match.time_s)
        caption, figure = f"{printable(match.path.name)} · {time}", f"{match.similarity:.2f}"
        verdict = row.verdict if row else None
        return Tile(
            match.sha256,
            match.keyframe_index,
            caption,
            figure,
            f"{match.path} at {time}",
            verdict=verdict,
        )

    def _go(self) -> None:
        match = self._matches[self.gallery.currentIndex().row()]
        self._review.go_to(str(match.path), match.time_s)
