"""The current picture or video beside one that shows the same footage."""

from collections.abc import Sequence
from typing import Any

from PyQt5.QtCore import QRectF, pyqtSignal
from PyQt5.QtGui import QImage, QPainter
from PyQt5.QtWidgets import QWidget

from vidfilter.library import Library
from vidfilter.operations.copies import CopyRecord
from vidfilter.results import Keyframe, KeyframePosition
from vidfilter.standings import WORDS
from vidfilter.text import clock
from vidfilter_gui.controllers.blur import Blur
from vidfilter_gui.controllers.inspection import Inspection
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.overview import Row
from vidfilter_gui.tasks.thumbnails import stored_image
from vidfilter_gui.widgets.basic import STRETCH, ElidedLabel, action_button, hbox, vbox
from vidfilter_gui.widgets.menus import Actions
from vidfilter_gui.widgets.picture_view import PictureView
from vidfilter_gui.widgets.theme import scaled_font, theme_colour


class _SpanBar(QWidget):
    """A whole video, with the shared span filled in and a mark at the picture's time."""

    def __init__(self) -> None:
        super().__init__()
        self.shares = 0.0, 0.0, 0.0  # of the length: the start, the end and the mark
        self.setFixedHeight(14)

    def paintEvent(self, event: Any) -> None:
        start, end, mark = (share * (self.width() - 2) for share in self.shares)
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, 3, self.width(), 8), theme_colour("muted", 70))
            painter.fillRect(QRectF(start, 3, end - start + 2, 8), theme_colour("accent"))
            painter.fillRect(QRectF(mark, 0, 2, 14), self.palette().text())


class _Side(QWidget):
    def __init__(self, library: Library, blur: Blur) -> None:
        super().__init__()
        self._library = library
        self.name, self._folder = ElidedLabel(), ElidedLabel(muted=True)
        self.name.setFont(scaled_font(self.font(), 1, bold=True))
        self.picture, self._bar, self.span = PictureView(blur), _SpanBar(), ElidedLabel()
        parts = self.name, self._folder, self.picture, self._bar, self.span
        self.setLayout(vbox(*parts, grow=self.picture, spacing=3))

    def display(self, place: Row, keyframe: int, at_s: float, span: Sequence[float]) -> None:
        start_s, end_s, coverage = span
        self.name.show_text(f"{place.name} · {WORDS[place.standing].title}")
        self._folder.show_text(place.folder)
        self.picture.display(stored_image(self._library, place.thumbnail(keyframe)), "No preview")
        length_s = place.duration_s
        self._bar.setVisible(place.is_moving)
        start, end, mark = (min(s / (length_s or 1), 1) for s in (start_s, end_s, at_s))
        self._bar.shares = start, end, mark
        self._bar.update()
        shared = f"Shared: {clock(start_s)} to {clock(end_s)} of {clock(length_s)} ({coverage:.0%})"
        self.span.show_text(shared if place.is_moving else "")

    def clear(self, text: str) -> None:
        for label in (self.name, self._folder, self.span):
            label.show_text("")
        self._bar.hide()
        self.picture.display(QImage(), text)


def _nearest(keyframes: Sequence[Keyframe | KeyframePosition], seconds: float) -> int:
    return min(range(len(keyframes)), key=lambda n: abs(keyframes[n].time_s - seconds), default=0)


class CopyView(QWidget):
    """The other one's picture is its keyframe nearest to the same moment of the footage."""

    title_changed = pyqtSignal()

    def __init__(
        self, review: Review, library: Library, inspection: Inspection, actions: Actions
    ) -> None:
        super().__init__()
        self._review, self._inspection, self.title = review, inspection, ""
        self._library = library
        self.here, self.there = _Side(library, review.blur), _Side(library, review.blur)
        self._next = action_button(actions["compare"], "Next copy (M)")
        reject = action_button(actions["reject_copy"], "Not a copy (Shift+M)")
        sides = hbox(self.here, self.there, spacing=10)
        sides.setStretch(0, 1)
        sides.setStretch(1, 1)
        self.setLayout(vbox(sides, hbox(STRETCH, self._next, reject)))
        inspection.changed.connect(self._show_copy)
        for changed in (review.changed, review.keyframe_chosen):
            changed.connect(self._refresh)

    def showEvent(self, event: Any) -> None:
        self._show_copy()

    def _show_copy(self) -> None:
        review, copy, keyframes = self._review, self._inspection.copy, self._review.keyframes
        if self.isVisible() and copy and keyframes:
            is_shared = copy.start_s <= keyframes[review.keyframe].time_s <= copy.end_s
            if not is_shared:
                review.choose_keyframe(_nearest(keyframes, (copy.start_s + copy.end_s) / 2))
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        inspection, count = self._inspection, len(self._inspection.copies)
        self._next.setVisible(count > 1)
        self.title = (
            f"Copy {inspection.copy_number % count + 1} of {count:,}" if count else "Copies"
        )
        self.title_changed.emit()
        if not (inspection.copy and self._display(inspection.copy)):
            self.here.clear("")
            self.there.clear("Nothing else shows this footage." if inspection.details else "")

    def _display(self, copy: CopyRecord) -> bool:
        review = self._review
        row, other = review.current, review.catalog.place_of(copy.other_sha256)
        if not (row and review.keyframes and other and other.reading):
            return False
        at_s = review.keyframes[review.keyframe].time_s
        self.here.display(row, review.keyframe, at_s, (copy.start_s, copy.end_s, copy.coverage))
        share = min(max((at_s - copy.start_s) / (copy.end_s - copy.start_s or 1), 0), 1)
        there_s = copy.other_start_s + share * (copy.other_end_s - copy.other_start_s)
        positions = self._library.keyframe_positions(other.reading)
        index = _nearest(positions, there_s)
        span = copy.other_start_s, copy.other_end_s, copy.other_coverage
        self.there.display(other, index, positions[index].time_s if positions else 0, span)
        return True
