"""The current video: its name, picture, timeline, keyframes and verdict buttons."""

from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QImage
from PyQt5.QtWidgets import QSplitter, QStackedWidget

from vidfilter.errors import UnreadableError
from vidfilter.fs.files import Stamp
from vidfilter.library import Library
from vidfilter.results import Keyframe, VideoResult
from vidfilter.text import clock, printable
from vidfilter_gui.controllers.inspection import Inspection
from vidfilter_gui.controllers.review import Review, keyframe_at
from vidfilter_gui.state.explanation import explain
from vidfilter_gui.state.row import SHORTEST_SPAN_S, Thumbnail, is_moving
from vidfilter_gui.tasks.player import Player
from vidfilter_gui.tasks.threads import Task
from vidfilter_gui.tasks.thumbnails import Thumbnails, stored_image
from vidfilter_gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    Notice,
    action_button,
    hbox,
    panel,
    plain_label,
    toggle_button,
    vbox,
)
from vidfilter_gui.widgets.keyframe_grid import KeyframeGrid, Tile
from vidfilter_gui.widgets.menus import MenuActions
from vidfilter_gui.widgets.picture_view import PictureView
from vidfilter_gui.widgets.theme import scaled_font
from vidfilter_gui.widgets.timeline import Timeline
from vidfilter_gui.widgets.video_table import FAST_SCAN

_STATUS = {"partial": "Read in part", "failed": "Not read", "no_video": "No picture"}


class VideoPane(QStackedWidget):
    def __init__(
        self, review: Review, thumbnails: Thumbnails, inspection: Inspection, actions: MenuActions
    ) -> None:
        super().__init__()
        self._review, self._runner, self._actions = review, review.sync.runner, actions
        self.player = Player(self._runner)
        self._tiled: object = None
        self._resume_s = 0.0
        self._places = range(0)  # of the current part, among the keyframes
        self._file_check: Task | None = None
        self._file_warning: str | None = None
        self.name, self._time = ElidedLabel(), plain_label()
        self._folder, self.facts = ElidedLabel(muted=True), ElidedLabel(muted=True)
        self.why, self.copy_line, self._inspection = Notice(), ElidedLabel(), inspection
        compare = toggle_button(actions["compare"], "Compare (M)")
        self._copy_panel = panel(hbox(self.copy_line, compare, grow=self.copy_line))
        self.name.setFont(scaled_font(self.font(), 1.2, bold=True))
        self.notice = Notice()
        self.picture, self.timeline = PictureView(review.blur), Timeline()
        self.strip = KeyframeGrid(thumbnails, review.blur, characters=16)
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
        self.splitter.addWidget(
            panel(vbox(self.picture, self.facts, self._transport, grow=self.picture))
        )
        self.splitter.addWidget(self.strip)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.setSizes([7400, 2600])
        heading = vbox(self.name, self._folder)
        heading.setSpacing(2)
        footer = hbox(buttons["reveal"], STRETCH, buttons["safe"], buttons["explicit"])
        self._placeholder = plain_label()
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._placeholder.setEnabled(False)
        self.addWidget(self._placeholder)
        self.addWidget(
            panel(
                vbox(
                    heading,
                    self.why,
                    self.notice,
                    self.splitter,
                    self._copy_panel,
                    footer,
                    grow=self.splitter,
                )
            )
        )

    def _connect(self) -> None:
        review = self._review
        review.video_changed.connect(self._show_video)
        review.changed.connect(self._refresh)
        review.keyframe_chosen.connect(self._show_keyframe)
        self._inspection.changed.connect(self._explain)
        review.blur.changed.connect(self._label_buttons)
        self.strip.pressed.connect(lambda index: review.choose_keyframe(index.row()))
        self.strip.doubleClicked.connect(lambda: self.play_from(self._resume_s))
        self.timeline.clicked.connect(self.play_from)
        self.player.frame.connect(self._show_frame)
        self.player.changed.connect(self._label_buttons)
        self.player.ended.connect(lambda: self._set_position(0.0))
        self.player.failed.connect(lambda error: self._warn(f"It cannot be played: {error}"))

    def _show_video(self) -> None:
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
            hint = "Choose a file." if review.catalog.shown else "No file to show."
            self._placeholder.setText(hint)
            return
        self.name.show_text(row.path.name)
        self._folder.show_text(str(row.path.parent))
        self._explain()
        cause = f"{_STATUS[row.status]}: {row.message}" if row.status != "ok" else None
        self.notice.show_lines(cause, FAST_SCAN * row.fast, row.note, self._file_warning)
        if self._tiled != (
            tiled := (row, keyframes, row.rule, [item.verdict for item in row.items])
        ):
            self._tiled = tiled
            self.strip.set_tiles(_tiles(row, keyframes))
        self.strip.setVisible(len(keyframes) > 1)
        self._show_part()
        self._label_buttons()

    def _explain(self) -> None:
        catalog, row, details = self._review.catalog, self._review.current, self._inspection.details
        if row:
            note = row.verdict and details and details.in_force and details.in_force.note
            lines = explain(row, catalog), f"Note: {note}" if note else None
            self.why.show_lines(*lines, kind=row.decision)
        self._copy_panel.setVisible(bool(copies := self._inspection.copies))
        if copies:
            more = f" and {len(copies) - 1:,} more" * (len(copies) > 1)
            self.copy_line.show_text(f"Matches {Path(copies[0].other_path).name}{more}")

    def _show_part(self) -> None:
        """The timeline is that of the file or item that the chosen keyframe is from."""
        review, found = self._review, self._review.part()
        self._transport.setVisible(bool(found and (found[0].duration_s or 0) >= SHORTEST_SPAN_S))
        self.facts.setVisible(bool(found))
        if not (found and review.current):
            return
        part, self._places = found
        keyframes = review.keyframes[self._places.start : self._places.stop]
        rule, score = review.current.rule, review.keyframes[review.keyframe].score
        self.timeline.set_scores(keyframes, rule)
        self.picture.fired = score >= rule.held_from
        self.picture.update()
        facts = [f"Item {part.item}"] if part.item else []
        facts.append(f"score {score:.2f}")
        if len(keyframes) > 1:
            facts += [f"mean {part.score:.2f}", f"peak {part.peak:.2f}"]
        if [part.model] != review.sync.model_names[:1]:
            facts.append(f"scored by {part.model}")
        self.facts.show_text(" · ".join(facts))

    def _keyframe_at(self, seconds: float) -> int:
        keyframes = self._review.keyframes[self._places.start : self._places.stop]
        return self._places.start + keyframe_at(keyframes, seconds)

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
        self._show_part()
        source = self.strip.tiles[review.keyframe].thumbnail
        text = "This file was scanned without thumbnails. Space plays it."
        detection = review.library.detections(source.sha256).get(source.keyframe)
        self.picture.display(stored_image(review.library, source), text, detection)
        keyframe = review.keyframes[review.keyframe]
        self._set_position(keyframe.time_s)
        self._resume_s = keyframe.start_s  # play all that the keyframe stands for

    def _show_frame(self, seconds: float, image: QImage) -> None:
        self.picture.display(image)
        self._set_position(seconds)
        index = self._keyframe_at(seconds)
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
                review.choose_keyframe(self._keyframe_at(seconds))
            self._set_position(seconds)
            item = review.keyframes[review.keyframe].item
            self.player.play(review.current.path, seconds, self.picture.long_side(), item)

    def toggle_play(self) -> None:
        if self.player.playing:
            self.player.stop()
        else:
            self.play_from(self._resume_s)


def _tiles(row: VideoResult, keyframes: list[Keyframe]) -> list[Tile]:
    sources = (
        (part, Thumbnail(part.sha256 or "", index, part.reading))
        for part in row.parts
        for index in range(len(part.scores))
    )
    return [_tile(*source, keyframe) for source, keyframe in zip(sources, keyframes, strict=False)]


def _tile(part: VideoResult, thumbnail: Thumbnail, keyframe: Keyframe) -> Tile:
    positive, verdict = part.rule.is_positive(keyframe.score), keyframe.verdict
    caption = where = f"{thumbnail.keyframe + 1} of {len(part.scores):,}"  # pages or tiles
    if is_moving(part):
        caption = clock(keyframe.time_s)
        where = f"Shot {keyframe.shot + 1}, {clock(keyframe.start_s)} to {clock(keyframe.end_s)}"
    if part.item:
        name = printable(part.item.rpartition("/")[2])
        caption = name if len(part.scores) == 1 else f"{name} {caption}"
        where, verdict = f"{part.item}: {where}", verdict or part.verdict
    description = f"{where}, score {keyframe.score:.3f}" + ", positive" * positive
    return Tile(thumbnail, caption, f"{keyframe.score:.2f}", description, positive, verdict)


def _file_warning(library_path: Path, row: VideoResult) -> str | None:
    """Called off the GUI thread, since a network folder may take long to answer."""
    try:
        stamp = Stamp.of(row.path)
    except UnreadableError as error:
        gone = isinstance(error.__cause__, FileNotFoundError)
        what = "The file has gone" if gone else f"The file is out of reach ({error})"
        return f"{what}, so it cannot be played. Its keyframes remain."
    with Library(library_path) as library:
        if library.unchanged_hash(row.path, stamp) == row.sha256:
            return None
    return "The file may have changed since it was scanned; scan its folder again."
