"""The current video: its name, picture, timeline, keyframes and verdict buttons."""

from pathlib import Path

from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QImage, QPainter, QPaintEvent
from PyQt5.QtWidgets import QSplitter, QStackedWidget, QWidget

from vidfilter.errors import UnreadableError
from vidfilter.fs.files import Stamp
from vidfilter.library import Library
from vidfilter.library.paths import unchanged_hash
from vidfilter.results import Keyframe
from vidfilter.text import clock, counted
from vidfilter_gui.controllers.review import Review, keyframe_at
from vidfilter_gui.state.catalog import Row
from vidfilter_gui.tasks.player import Player
from vidfilter_gui.tasks.threads import Task, TaskRunner
from vidfilter_gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    Notice,
    action_button,
    hbox,
    panel,
    plain_label,
    vbox,
)
from vidfilter_gui.widgets.keyframe_grid import KeyframeGrid, Tile
from vidfilter_gui.widgets.menus import MenuActions
from vidfilter_gui.widgets.picture_view import PictureView
from vidfilter_gui.widgets.theme import paint_pill, scaled_font
from vidfilter_gui.widgets.timeline import Timeline
from vidfilter_gui.widgets.video_table import FAST_SCAN, label_text

_STATUS = {
    "partial": "Only part of it could be read, so it cannot be called clean",
    "failed": "Could not be read, so it has not been checked",
    "no_video": "There is no picture to check",
}


class _Badges(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._row: Row | None = None

    def display(self, row: Row) -> None:
        self._row = row
        text = f"{label_text(row)}____" + f"{row.verdict}____" * bool(row.verdict)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(text))
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if row := self._row:
            area = QRectF(self.rect())
            with QPainter(self) as painter:
                area.setLeft(paint_pill(painter, area, label_text(row), row.label).right() + 6)
                if row.verdict:
                    paint_pill(painter, area, row.verdict, row.verdict, solid=True)


class VideoPane(QStackedWidget):
    def __init__(self, review: Review, runner: TaskRunner, actions: MenuActions) -> None:
        super().__init__()
        self._review, self._runner, self._actions = review, runner, actions
        self.player = Player(runner)
        self._resume_s = 0.0
        self._file_check: Task | None = None
        self._file_warning: str | None = None
        self.name, self._time = ElidedLabel(), plain_label()
        self._folder, self.facts = ElidedLabel(muted=True), ElidedLabel(muted=True)
        self.name.setFont(scaled_font(self.font(), 1.2, bold=True))
        self._badges, self.notice = _Badges(), Notice()
        self.picture, self.timeline = PictureView(review.blur), Timeline()
        self.strip = KeyframeGrid(review.library, review.blur, characters=18)
        self.strip.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.buttons = {
            name: action_button(actions[name], "")
            for name in ("play", "reveal", "explicit", "safe")
        }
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
        self.splitter.addWidget(panel(vbox(self.picture, self._transport, grow=self.picture)))
        self.splitter.addWidget(self.strip)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.setSizes([6800, 3200])
        heading = vbox(hbox(self.name, self._badges, grow=self.name), self._folder, self.facts)
        heading.setSpacing(2)
        similar = action_button(self._actions["similar"], "Similar (F)")
        footer = hbox(buttons["reveal"], similar, STRETCH, buttons["safe"], buttons["explicit"])
        self._placeholder = plain_label()
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._placeholder.setEnabled(False)
        self.addWidget(self._placeholder)
        self.addWidget(panel(vbox(heading, self.notice, self.splitter, footer, grow=self.splitter)))

    def _connect(self) -> None:
        review = self._review
        review.video_changed.connect(self._show_video)
        review.changed.connect(self._refresh)
        review.keyframe_chosen.connect(self._show_keyframe)
        review.blur.changed.connect(self._label_buttons)
        self.strip.pressed.connect(lambda index: review.choose_keyframe(index.row()))
        self.strip.doubleClicked.connect(lambda: self.play_from(self._resume_s))
        self.timeline.clicked.connect(self.play_from)
        self.player.frame.connect(self._show_frame)
        self.player.changed.connect(self._label_buttons)
        self.player.ended.connect(lambda: self._set_position(0.0))
        self.player.failed.connect(lambda error: self._warn(f"It cannot be played: {error}"))

    def _show_video(self) -> None:
        self.strip.image.cache_clear()
        self._file_warning = None
        if self._file_check:
            self._file_check.abandon()
        self._refresh()
        self._show_keyframe()
        if (row := self._review.current) and row.scores:
            library_path = self._review.library.path
            self._file_check = self._runner.start(
                lambda task: _file_warning(library_path, row),
                self._warn,
                lambda error: self._warn(str(error)),
            )

    def _warn(self, warning: str | None) -> None:
        if warning and not self._file_warning:
            self._file_warning = warning
            self._refresh()

    def _refresh(self) -> None:
        review = self._review
        row, keyframes = review.current, review.keyframes
        self.setCurrentIndex(int(row is not None))
        if row is None:
            hint = "Choose a video from the list." if review.catalog.shown else "No video to show."
            self._placeholder.setText(hint)
            return
        self.name.show_text(row.name)
        self._folder.show_text(str(Path(row.path).parent))
        self.facts.show_text(" · ".join(self._facts(row)))
        self._badges.display(row)
        cause = f"{_STATUS[row.status]}: {row.message}" if row.status != "ok" else None
        self.notice.show_lines(cause, FAST_SCAN * row.fast, self._file_warning)
        self.timeline.set_scores(keyframes, row.rule)
        self.strip.set_tiles([_tile(row, *numbered) for numbered in enumerate(keyframes)])
        self.strip.setVisible(bool(keyframes))
        self._transport.setVisible(bool(keyframes))
        self._label_buttons()

    def _facts(self, row: Row) -> list[str]:
        result = self._review.result
        if not result or not row.scores:
            return []
        facts = [f"{row.positives:,} of {counted(len(row.scores), 'keyframe')} positive"]
        facts += [f"mean {row.score:.2f}", f"peak {row.peak:.2f}"]
        if [result.model] != self._review.sync.model_names[:1]:
            facts.append(f"scored by {result.model}")
        return facts

    def _label_buttons(self) -> None:
        count = len(self._review.targets())
        many = f"{count:,} " * (count > 1)
        self.buttons["explicit"].setText(f"{many}Explicit (E)")
        self.buttons["safe"].setText(f"{many}Safe (S)")
        self.buttons["reveal"].setText("Blur (R)" if self._review.blur.revealed else "Reveal (R)")
        self.buttons["play"].setText("Pause" if self.player.playing else "Play")

    def _show_keyframe(self) -> None:
        review = self._review
        self.player.stop()
        if not review.keyframes:
            self.picture.display(QImage(), "No picture")
            return
        self.strip.choose(review.keyframe)
        tile = self.strip.tiles[review.keyframe]
        text = "This video was scanned without thumbnails. Space plays it."
        self.picture.display(self.strip.image(tile.sha256, tile.keyframe), text)
        keyframe = review.keyframes[review.keyframe]
        self._set_position(keyframe.time_s)
        self._resume_s = keyframe.start_s  # play all that the keyframe stands for

    def _show_frame(self, seconds: float, image: QImage) -> None:
        self.picture.display(image)
        self._set_position(seconds)
        index = keyframe_at(self._review.keyframes, seconds)
        if index != self._review.keyframe:  # a keyframe's verdict goes to the span being played
            self._review.keyframe = index
            self.strip.choose(index)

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
            self.player.play(Path(review.current.path), seconds, self.picture.long_side())

    def toggle_play(self) -> None:
        if self.player.playing:
            self.player.stop()
        else:
            self.play_from(self._resume_s)


def _tile(row: Row, index: int, keyframe: Keyframe) -> Tile:
    positive = row.rule.is_positive(keyframe.score)
    span = f"{clock(keyframe.start_s)} to {clock(keyframe.end_s)}"
    description = (
        f"Shot {keyframe.shot + 1}, {span}, score {keyframe.score:.3f}" + ", positive" * positive
    )
    time, score = clock(keyframe.time_s), f"{keyframe.score:.2f}"
    return Tile(row.sha256 or "", index, time, score, description, positive, keyframe.verdict)


def _file_warning(library_path: Path, row: Row) -> str | None:
    """Called off the GUI thread, since a network folder may take long to answer."""
    try:
        stamp = Stamp.of(Path(row.path))
    except UnreadableError as error:
        gone = isinstance(error.__cause__, FileNotFoundError)
        what = "The file has gone" if gone else f"The file is out of reach ({error})"
        return f"{what}, so it cannot be played. Its keyframes remain."
    with Library(library_path) as library:
        if unchanged_hash(library, Path(row.path), stamp) == row.sha256:
            return None
    return "The file may have changed since it was scanned; scan its folder again."
