"""The current file and keyframe, the selection, and the list that they are in."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PyQt5.QtCore import QObject, pyqtSignal

from vidfilter.library import Library
from vidfilter.results import Keyframe, VideoResult
from vidfilter_gui.controllers.blur import Blur
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.state.view import RANKED, Hit, RankedList, View

_MOST_ITEMS_READ_AT_ONCE = 100  # a larger archive is read off the GUI thread
_NO_FILTERS: dict[str, Any] = {"group": "all", "verdict": "any", "search": "", "folder": ""}


def keyframe_at(keyframes: Sequence[Keyframe], seconds: float) -> int:
    return max(bisect_right(keyframes, seconds, key=lambda keyframe: keyframe.start_s) - 1, 0)


class Review(QObject):
    """Only the reviewer changes `current`: new results and a new rule never do."""

    video_changed = pyqtSignal()  # to another video, or to none
    changed = pyqtSignal()  # the list, the selection, a decision or a verdict
    view_changed = pyqtSignal()  # the filters, the order, or to or from a ranked list
    keyframe_chosen = pyqtSignal()
    status_message = pyqtSignal(str)

    def __init__(self, library: Library, sync: LibrarySync, blur: Blur) -> None:
        super().__init__()
        self.library, self.sync, self.blur = library, sync, blur
        self.catalog = sync.catalog
        self.current: VideoResult | None = None
        self.result: VideoResult | None = None
        self.keyframes: list[Keyframe] = []  # its own, and then its items'
        self.keyframe = 0
        self.selected: set[str] = set()
        self._before_ranked: tuple[View, str] | None = None
        sync.changed.connect(self.reload)

    def show(self, row: VideoResult | None, selected: set[str] | None = None) -> None:
        self.selected = selected or ({row.location} if row else set())
        if row is not self.current:
            result = self._read(row)  # if this fails, nothing has changed
            self.blur.move_on()
            self.current = row
            self._set_result(result)
            self._open_at_first_keyframe()
        self.changed.emit()

    def _open_at_first_keyframe(self) -> None:
        index = self.catalog.keyframe_to_show(self.current) if self.current else 0
        self.keyframe = index if index < len(self.keyframes) else 0
        self.video_changed.emit()

    def _read(self, row: VideoResult | None) -> VideoResult | None:
        """A large archive gives the result that is already held, and the new one later."""
        if row is None:
            return None
        if len(row.items) <= _MOST_ITEMS_READ_AT_ONCE:
            return self.library.record_at(row.path)

        def read_if_current(library: Library) -> VideoResult | None:
            return library.record_at(row.path) if row is self.current else None

        def arrive(result: VideoResult | None) -> None:
            if row is self.current:
                self._update(row, result)

        # Queued after `current` is set, since the library thread compares with it.
        later = partial(self.sync.runner.queue, read_if_current, arrive, self.sync.failed.emit)
        self.sync.runner.new_task().post(later)
        return self.result

    def _set_result(self, result: VideoResult | None) -> None:
        row = self.current
        same = row and row.sha256 and result and result.sha256 == row.sha256
        # The library may be ahead of the catalog, which then follows at the next poll.
        if not (same and row and result and len(result.keyframes) == len(row.scores)):
            self.result, self.keyframes = None, []
            return
        self.result, self.keyframes = result, []
        for part in result.parts:
            keyframes = list(part.keyframes)
            for change in self.sync.unsaved:
                if change.keyframe and keyframes and part.sha256 in change.verdicts:
                    index = keyframe_at(keyframes, change.keyframe.time_s)
                    verdict = change.verdicts[part.sha256 or ""]
                    keyframes[index] = replace(keyframes[index], verdict=verdict)
            self.keyframes += keyframes

    def _update(self, row: VideoResult, result: VideoResult | None) -> None:
        times = [keyframe.time_s for keyframe in self.keyframes]
        self.current = row
        self._set_result(result)
        if times != [keyframe.time_s for keyframe in self.keyframes]:  # it was read again
            self._open_at_first_keyframe()
        self.changed.emit()

    def reload(self) -> None:
        """Follow a change to the catalog."""
        before, was_empty = self.current, not self.catalog.shown
        row = self.catalog.same_video(before) if before else None
        self.catalog.sort_and_filter(keep=row)
        if not before and was_empty:
            self.show_first()
        elif not before or not row:
            self.show(None)  # a pending key press must not judge another video
        elif row.location != before.location:
            self.show(row)
        else:
            self._update(row, self._read(row))

    def part(self) -> tuple[VideoResult, range] | None:
        """The file or item that the chosen keyframe is from, and its places in `keyframes`."""
        if result := self.result:
            start = 0
            for part in result.parts:
                places = range(start, start + len(part.keyframes))
                if self.keyframe in places:
                    return part, places
                start = places.stop
        return None

    def show_first(self) -> None:
        self.show(self.catalog.next_unreviewed(None) or next(iter(self.catalog.shown), None))

    def change_view(self, **fields: Any) -> None:
        catalog = self.catalog
        before, view = catalog.view, replace(catalog.view, **fields)
        catalog.set_view(view, catalog.ranked)
        catalog.sort_and_filter()
        if (view.order, view.reverse) != (before.order, before.reverse):
            self.show(next(iter(catalog.shown), None))
        elif self.current and (cell := catalog.cell_of(self.current)):
            self.show(cell)
        else:
            self.show_first()
        self.view_changed.emit()

    def clear_filters(self) -> None:
        self.change_view(**_NO_FILTERS)

    def show_ranked(self, title: str, hits: Sequence[Hit]) -> None:
        """List these files alone, in this order, until `leave_ranked`."""
        view = replace(self.catalog.view, search="")
        self._before_ranked = self._before_ranked or (
            view,
            self.current.location if self.current else "",
        )
        view = replace(view, **_NO_FILTERS, order=RANKED, reverse=False)
        self.catalog.set_view(view, RankedList(title, hits))
        self.catalog.sort_and_filter()
        self.show(next(iter(self.catalog.shown), None))
        self._open_at_first_keyframe()
        self.view_changed.emit()

    @property
    def library_view(self) -> View:
        """The view of the whole library, even while a ranked list is shown."""
        view = self.catalog.view
        if not self._before_ranked:
            return view
        layout = {name: getattr(view, name) for name in ("wall", "collapse", "cell_width")}
        return replace(self._before_ranked[0], **layout)

    def leave_ranked(self) -> None:
        if self._before_ranked:
            view, path = self.library_view, self._before_ranked[1]
            self._before_ranked = None
            self.catalog.set_view(view)
            self.catalog.sort_and_filter(keep=(row := self.catalog.rows.get(path)))
            self.show(row) if row else self.show_first()
            self.view_changed.emit()

    def go_to(self, path: str, keyframe: int | None = None) -> None:
        """Show a file even if the filters hide it."""
        if row := self.catalog.rows.get(path):
            self.catalog.sort_and_filter(keep=row)
            self.show(row)
            if keyframe is not None:
                self.choose_keyframe(keyframe)

    def step(self, rows: int) -> None:
        if shown := self.catalog.shown:
            position = self.catalog.position(self.current)
            target = 0 if position is None else position + rows
            self.show(shown[min(max(target, 0), len(shown) - 1)])

    def select_all(self) -> None:
        if shown := self.catalog.shown:
            self.show(self.current or shown[0], {row.location for row in shown})

    def choose_keyframe(self, index: int) -> None:
        if self.keyframes:
            self.keyframe = min(max(index, 0), len(self.keyframes) - 1)
            self.keyframe_chosen.emit()

    def chosen(self) -> list[VideoResult]:
        """The selection, if it holds the current file, and else that file alone."""
        if not self.current or self.catalog.rows.get(self.current.location) is not self.current:
            return []
        if len(self.selected) < 2 or self.current.location not in self.selected:
            return [self.current]
        return [row for row in self.catalog.shown if row.location in self.selected]

    def targets(self) -> list[VideoResult]:
        """The rows that a verdict applies to: the chosen ones, and the copies in their cells."""
        return self.catalog.with_copies(self.chosen())
