"""The current video and keyframe, the selection, verdicts and undo."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PyQt5.QtCore import QObject, pyqtSignal

from vidfilter.library import Library
from vidfilter.library.lookup import result_for
from vidfilter.results import Keyframe, Verdict, VideoResult
from vidfilter.text import clock, counted, printable
from vidfilter_gui.controllers.blur import Blur
from vidfilter_gui.controllers.library_sync import LibrarySync, VerdictChange
from vidfilter_gui.state.catalog import Row, View


def keyframe_at(keyframes: Sequence[Keyframe], seconds: float) -> int:
    return max(bisect_right(keyframes, seconds, key=lambda keyframe: keyframe.start_s) - 1, 0)


class _Undo(NamedTuple):
    change: VerdictChange
    path: str


class Review(QObject):
    """Only the reviewer changes `current`: new results and a new rule never do."""

    video_changed = pyqtSignal()  # to another video, or to none
    changed = pyqtSignal()  # the list, the selection, a label or a verdict
    keyframe_chosen = pyqtSignal()
    status_message = pyqtSignal(str)

    def __init__(self, library: Library, sync: LibrarySync, blur: Blur) -> None:
        super().__init__()
        self.library, self.sync, self.blur = library, sync, blur
        self.catalog = sync.catalog
        self.current: Row | None = None
        self.result: VideoResult | None = None
        self.keyframes: list[Keyframe] = []
        self.keyframe = 0
        self.selected: set[str] = set()
        self.history: list[_Undo] = []
        sync.changed.connect(self._on_library_changed)

    def show(self, row: Row | None, selected: set[str] | None = None) -> None:
        self.selected = selected or ({row.path} if row else set())
        if row is not self.current:
            details = self._details(row)  # if this fails, nothing has changed
            self.blur.set_revealed(False)
            self.current, (self.result, self.keyframes) = row, details
            scores = [keyframe.score for keyframe in self.keyframes]
            self.keyframe = scores.index(max(scores)) if scores else 0
            self.video_changed.emit()
        self.changed.emit()

    def _details(self, row: Row | None) -> tuple[VideoResult | None, list[Keyframe]]:
        result = result_for(self.library, Path(row.path)) if row else None
        if not row or not row.sha256 or not result or result.sha256 != row.sha256:
            return None, []
        keyframes = list(result.keyframes)
        for verdicts, judged in self.sync.unsaved:
            if judged and keyframes and row.sha256 in verdicts:
                index = keyframe_at(keyframes, judged.time_s)
                keyframes[index] = replace(keyframes[index], verdict=verdicts[row.sha256])
        return result, keyframes

    def _on_library_changed(self) -> None:
        before, was_empty = self.current, not self.catalog.shown
        row = self.catalog.same_video(before) if before else None
        self.catalog.sort_and_filter(keep=row)
        if not before and was_empty:
            self._show_first()
        elif not before or not row:
            self.show(None)  # a pending key press must not judge another video
        elif row.path != before.path:
            self.show(row)
        else:
            times = [keyframe.time_s for keyframe in self.keyframes]
            self.current, (self.result, self.keyframes) = row, self._details(row)
            if times != [keyframe.time_s for keyframe in self.keyframes]:  # it was read again
                self.keyframe = 0
                self.video_changed.emit()
            self.changed.emit()

    def _show_first(self) -> None:
        self.show(self.catalog.next_unreviewed(None) or next(iter(self.catalog.shown), None))

    def set_view(self, view: View) -> None:
        before = self.catalog.view
        self.catalog.set_view(view)
        self.catalog.sort_and_filter()
        if (view.order, view.reverse) != (before.order, before.reverse):
            self.show(next(iter(self.catalog.shown), None))
        elif self.catalog.position(self.current) is None:
            self._show_first()
        else:
            self.show(self.current)

    def go_to(self, path: str, time_s: float | None = None) -> None:
        """Show a video even if the filters hide it."""
        if row := self.catalog.rows.get(path):
            self.catalog.sort_and_filter(keep=row)
            self.show(row)
            if time_s is not None:
                self.choose_keyframe(keyframe_at(self.keyframes, time_s))

    def step(self, rows: int) -> None:
        if shown := self.catalog.shown:
            position = self.catalog.position(self.current)
            target = 0 if position is None else position + rows
            self.show(shown[min(max(target, 0), len(shown) - 1)])

    def next_unreviewed(self) -> None:
        if row := self.catalog.next_unreviewed(self.current):
            self.show(row)
        else:
            self.status_message.emit("No other video in this list awaits a verdict.")

    def select_all(self) -> None:
        if shown := self.catalog.shown:
            self.show(self.current or shown[0], {row.path for row in shown})

    def choose_keyframe(self, index: int) -> None:
        if self.keyframes:
            self.keyframe = min(max(index, 0), len(self.keyframes) - 1)
            self.keyframe_chosen.emit()

    def targets(self) -> list[Row]:
        """The rows that a verdict applies to: the selection, if it holds the current video."""
        if not self.current:
            return []
        if len(self.selected) < 2 or self.current.path not in self.selected:
            return [self.current]
        return [row for row in self.catalog.shown if row.path in self.selected]

    def set_verdict(self, verdict: Verdict | None) -> None:
        rows = self.targets()
        previous = {row.sha256: row.verdict for row in rows if row.sha256}
        if not self.current or not previous:
            return
        self.history.append(_Undo(VerdictChange(previous), self.current.path))
        self.sync.save(VerdictChange(dict.fromkeys(previous, verdict)))
        subject = printable(rows[0].name) if len(rows) == 1 else counted(len(rows), "video")
        message = f"{subject}: {verdict or 'verdict cleared'}."
        following = self.catalog.next_unreviewed(self.current) if verdict else self.current
        if not following:
            message += " Every video in this list is reviewed."
            self.blur.set_revealed(False)
        self.catalog.sort_and_filter(keep=following)
        stays = self.catalog.position(self.current) is not None
        self.show(following or (self.current if stays else None))
        self.status_message.emit(message)

    def set_keyframe_verdict(self, verdict: Verdict | None) -> None:
        if not (self.current and self.current.sha256 and self.keyframes):
            return
        sha256, keyframe = self.current.sha256, self.keyframes[self.keyframe]
        self.history.append(
            _Undo(VerdictChange({sha256: keyframe.verdict}, keyframe), self.current.path)
        )
        self._save(VerdictChange({sha256: verdict}, keyframe))
        self.status_message.emit(
            f"Keyframe at {clock(keyframe.time_s)}: {verdict or 'verdict cleared'}."
        )

    def undo(self) -> None:
        if self.history:
            change, path = self.history.pop()
            self._save(change)
            self.go_to(path, change.keyframe.time_s if change.keyframe else None)
            what = "the verdict on a keyframe"
            if change.keyframe is None:
                what = f"the verdict on {counted(len(change.verdicts), 'video')}"
            self.status_message.emit(f"Undid {what}.")

    def _save(self, change: VerdictChange) -> None:
        self.sync.save(change)
        self._on_library_changed()
