"""The current picture or video: what is known of it, its keyframes, and what can be done."""

from collections.abc import Callable
from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QImage
from PyQt5.QtWidgets import QSplitter, QStackedWidget

from vidfilter.library import Library
from vidfilter.results import VideoResult
from vidfilter.standings import GUESSES, WORDS
from vidfilter.text import clock
from vidfilter_gui.controllers.inspection import Inspection
from vidfilter_gui.controllers.review import Review, keyframe_at
from vidfilter_gui.state.details import explain, place_text, scores_text, second_scores_text
from vidfilter_gui.state.overview import Row
from vidfilter_gui.tasks.player import Player
from vidfilter_gui.tasks.thumbnails import Thumbnails, stored_image
from vidfilter_gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    Notice,
    StandingLabel,
    action_button,
    hbox,
    panel,
    plain_label,
    toggle_button,
    vbox,
)
from vidfilter_gui.widgets.keyframe_strip import KeyframeStrip
from vidfilter_gui.widgets.menus import Actions
from vidfilter_gui.widgets.picture_view import PictureView
from vidfilter_gui.widgets.theme import scaled_font
from vidfilter_gui.widgets.timeline import Timeline

_FAST_SCAN = "Fast scan: only the codec's key frames were read, so short passages may be missed."
_FILE_BUTTONS = {"folder": "Show in folder…", "quarantine": "Quarantine…", "trash": "Trash…"}


class Pane(QStackedWidget):
    def __init__(
        self,
        review: Review,
        actions: Actions,
        library: Library,
        thumbnails: Thumbnails,
        inspection: Inspection,
        player: Player,
        moved_to: Callable[[str], str],
    ) -> None:
        super().__init__()
        self._review, self._library, self._inspection = review, library, inspection
        self.player, self._moved_to, self._resume_s = player, moved_to, 0.0
        self.name, self.place = ElidedLabel(), ElidedLabel(muted=True)
        self.name.setFont(scaled_font(self.font(), 1.2, bold=True))
        self.standing, self.why, self.notice = StandingLabel(), Notice(), Notice()
        self.picture, self.facts = PictureView(review.blur), ElidedLabel(muted=True)
        self.second_facts = ElidedLabel(muted=True)
        self.timeline, self._time = Timeline(), plain_label()
        self.strip, self.copy_line = KeyframeStrip(review, thumbnails), ElidedLabel()
        self.buttons = {
            name: action_button(actions[name], _FILE_BUTTONS.get(name, ""))
            for name in ("play", "reveal", "explicit", "safe", *_FILE_BUTTONS)
        }
        compare = toggle_button(actions["compare"], "Compare (M)")
        self._copy_panel = panel(hbox(self.copy_line, compare, grow=self.copy_line))
        self.splitter = QSplitter(Qt.Orientation.Vertical)
        self._lay_out()
        self._connect()

    def _lay_out(self) -> None:
        buttons = self.buttons
        self._time.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        buttons["play"].setFixedWidth(self.fontMetrics().horizontalAdvance("_00:00:00_"))
        self._transport = panel(
            hbox(vbox(buttons["play"], self._time, STRETCH), self.timeline, grow=self.timeline)
        )
        facts = vbox(self.facts, self.second_facts, spacing=0)
        self.splitter.addWidget(
            panel(vbox(self.picture, facts, self._transport, grow=self.picture))
        )
        self.splitter.addWidget(self.strip)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.setSizes([7400, 2600])
        heading = vbox(hbox(self.name, self.standing, grow=self.name), self.place, spacing=2)
        verdicts = hbox(buttons["reveal"], STRETCH, buttons["safe"], buttons["explicit"])
        moves = hbox(*(buttons[name] for name in _FILE_BUTTONS))
        parts = heading, self.why, self.notice, self.splitter, self._copy_panel, verdicts, moves
        self._placeholder = plain_label()
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._placeholder.setEnabled(False)
        self.addWidget(self._placeholder)
        self.addWidget(panel(vbox(*parts, grow=self.splitter)))

    def _connect(self) -> None:
        review = self._review
        for moved in (review.row_changed, review.keyframe_chosen):
            moved.connect(self._show_keyframe)
        review.changed.connect(self._refresh)
        self._inspection.changed.connect(self._explain)
        review.blur.changed.connect(self._label_buttons)
        self.strip.doubleClicked.connect(lambda: self.play_from(self._resume_s))
        self.timeline.clicked.connect(self.play_from)
        self.player.frame.connect(self._show_frame)
        self.player.changed.connect(self._label_buttons)
        self.player.ended.connect(lambda: self._set_position(0.0))
        self.player.failed.connect(
            lambda error: self._inspection.warn(f"It cannot be played: {error}")
        )

    def _refresh(self) -> None:
        review = self._review
        row, record = review.current, review.record
        self.setCurrentIndex(int(row is not None))
        if row is None:
            self._placeholder.setText(
                "Choose a picture or a video." * bool(len(review.catalog.shown))
            )
            return
        self.name.show_text(row.name)
        inside = f"Inside {row.file_name}{row.folder.removeprefix(row.path)}, in " * bool(row.item)
        self.place.show_text(f"{inside}{Path(row.path).parent}")
        self.standing.standing = row.standing
        self.standing.setAccessibleName(WORDS[row.standing].title)
        self.standing.update()
        self._explain()
        self._show_scores(row, record)
        self._label_buttons()

    def _show_scores(self, row: Row, record: VideoResult | None) -> None:
        review, keyframes, seconds = (
            self._review,
            self._review.keyframes,
            self._review.second_scores,
        )
        self._transport.setVisible(bool(keyframes) and row.is_moving)
        self.facts.setVisible(bool(keyframes))
        self.second_facts.setVisible(bool(keyframes and seconds))
        if record and keyframes:
            self.timeline.set_scores(keyframes, record.rule)
            self.facts.show_text(scores_text(record, review.keyframe, named=bool(seconds)))
            self.second_facts.show_text(second_scores_text(seconds, review.keyframe))

    def _explain(self) -> None:
        row, record, details = self._review.current, self._review.record, self._inspection.details
        if not row:
            return
        entry, text = details and details.in_force, WORDS[row.standing].meaning
        if record:
            text = explain(row, record, self._review.catalog.place_of(record.copy_of), entry)
        note = entry and entry.verdict and entry.note and f"Note: {entry.note}"
        cause = f"Not read in full: {record.message}" if record and row.is_unread else None
        is_all = cause and row.standing == "unexamined"
        self.why.show_lines(
            f"{cause}. It may hold anything." if is_all else text, note or None, kind=row.standing
        )
        moved_to = self._moved_to(row.path)
        self.notice.show_lines(
            moved_to and f"The file was moved to {moved_to}.",
            None if is_all else cause,
            _FAST_SCAN * row.fast,
            f"It is {record.note}." if record and record.note else None,
            None if moved_to == "the trash" else self._inspection.warning,
        )
        self._copy_panel.setVisible(bool(copies := self._inspection.copies))
        if copies:
            other = place_text(Path(copies[0].other_path).name, copies[0].other_item)
            more = f" and {len(copies) - 1:,} more" * (len(copies) > 1)
            self.copy_line.show_text(f"Looks like {other}{more}")

    def _label_buttons(self) -> None:
        count = len(self._review.targets())
        many = f"{count:,} " * (count > 1)
        self.buttons["explicit"].setText(f"{many}Explicit (E)")
        self.buttons["safe"].setText(f"{many}Safe (S)")
        self.buttons["reveal"].setText("Blur (R)" if self._review.blur.revealed else "Reveal (R)")
        self.buttons["play"].setText("Pause" if self.player.playing else "Play")

    def _show_keyframe(self) -> None:
        review, row, record = self._review, self._review.current, self._review.record
        self.player.stop()
        self.strip.follow()
        if not (row and record and review.keyframes):
            self.picture.display(QImage(), "No preview")
            return
        self._show_scores(row, record)
        keyframe = review.keyframes[review.keyframe]
        is_why = row.standing in GUESSES and keyframe.score >= record.rule.held_from
        is_why |= bool(record.doubt and record.doubt.keyframe == review.keyframe)
        self.picture.display(
            stored_image(self._library, row.thumbnail(review.keyframe)),
            "It was scanned without previews. Z shows it.",
            self._library.detections(row.content).get(review.keyframe) if is_why else None,
        )
        self._set_position(keyframe.time_s)
        self._resume_s = keyframe.passage[0]  # play all that the keyframe stands for

    def _show_frame(self, seconds: float, image: QImage) -> None:
        self.picture.display(image)
        self._set_position(seconds)
        index = keyframe_at(self._review.keyframes, seconds)
        if index != self._review.keyframe:  # a keyframe's verdict goes to the span being played
            self._review.keyframe = index
            self.strip.follow()
            self._refresh()

    def _set_position(self, seconds: float) -> None:
        self._resume_s = seconds
        self.timeline.set_playhead(seconds)
        self._time.setText(clock(seconds))

    def play_from(self, seconds: float) -> None:
        review = self._review
        if review.current and review.keyframes:
            if not self.player.playing and seconds != self._resume_s:
                review.choose_keyframe(keyframe_at(review.keyframes, seconds))
            self._set_position(seconds)
            self.player.play(review.current, seconds, self.picture.long_side())

    def toggle_play(self) -> None:
        if self.player.playing:
            self.player.stop()
        else:
            self.play_from(self._resume_s)
