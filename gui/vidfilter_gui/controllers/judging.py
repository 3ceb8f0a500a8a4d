"""Verdicts on the selection, the rest of a page, an item or a keyframe, and their undoing."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from PyQt5.QtCore import QObject, pyqtSignal

from vidfilter.library import Library
from vidfilter.library.verdicts import Change
from vidfilter.operations.verdicts import Judgement, judge_records, record_for
from vidfilter.results import Keyframe, VideoResult
from vidfilter.rules import Verdict
from vidfilter.text import clock, counted, printable
from vidfilter_gui.controllers.arrivals import Arrivals
from vidfilter_gui.controllers.library_sync import VerdictChange
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.page import NOT_SEEN, Page, why_not_safe
from vidfilter_gui.state.row import (
    awaits_verdict,
)


class _Undo(NamedTuple):
    take_back: Callable[[], None]
    what: str
    path: str  # this, the keyframe and the page are where the reviewer returns to
    keyframe: int | None = None
    page_start: str | None = None


class Judging(QObject):
    page_turned = pyqtSignal(object)  # to the page of the wall that starts with this row

    def __init__(self, review: Review, arrivals: Arrivals) -> None:
        super().__init__()
        self._review, self._arrivals, self._catalog = review, arrivals, review.catalog
        self._say = review.status_message.emit
        self.history: list[_Undo] = []
        self.page: Callable[[], Page] = Page  # the wall tells what it shows

    def set_verdict(self, verdict: Verdict | None, note: str | None = None) -> None:
        """On the selection. It moves on, unless the verdict is cleared or a note is added to it."""
        review, catalog = self._review, self._catalog
        rows, current, page = review.targets(), review.current, self.page().rows
        if not current or not any(row.sha256 for row in rows):
            return
        moves_on = verdict and not (note and verdict == current.verdict)
        remarks = self._judge(rows, verdict, current, note, is_named=len(review.selected) < 2)
        subject = printable(rows[0].path.name) if len(rows) == 1 else counted(len(rows), "file")
        message = f"{subject}: {verdict or 'verdict cleared'}.{remarks}"
        if catalog.view.wall:  # the cells stay where they are until the page is done
            catalog.pinned.update(row.location for row in page)
        following = self._following(current, page) if moves_on else current
        self._move_to(following, message, turn=bool(page) and following not in page)

    def _following(self, current: VideoResult, page: Sequence[VideoResult]) -> VideoResult | None:
        after = page.index(current) + 1 if current in page else 0
        on_page = (row for row in (*page[after:], *page[:after]) if awaits_verdict(row))
        return (
            next(on_page, None)
            or self._arrivals.next_listed()
            or self._catalog.next_unreviewed(current)
        )

    def next_unreviewed(self) -> None:
        review = self._review
        if row := self._arrivals.next_listed() or self._catalog.next_unreviewed(review.current):
            review.show(row)
        else:
            self._say("No other file in this list awaits a verdict.")

    def _move_to(self, following: VideoResult | None, message: str, *, turn: bool) -> None:
        review, catalog = self._review, self._catalog
        if not following:
            message += " Every file in this list is reviewed."
            review.blur.move_on()
        elif turn:
            catalog.pinned.clear()
        catalog.sort_and_filter(keep=following)
        review.show(following or (review.current and catalog.cell_of(review.current)))
        if following and turn:
            self.page_turned.emit(following)
        self._say(message)

    def rest_of_page_safe(self) -> None:
        """Only the file that a cell shows is judged; its copies then get cells of their own."""
        page, catalog = self.page(), self._catalog
        seen = {row for row in page.rows if row in page.seen and not self._arrivals.is_fresh(row)}
        page = page._replace(seen=seen)
        reasons = {
            row: why_not_safe(row, catalog.keyframe_to_show(row), page)
            for row in page.rows
            if awaits_verdict(row)
        }
        rows = [row for row, reason in reasons.items() if not reason]
        left = Counter(filter(None, reasons.values()))
        message = f"{counted(len(rows), 'file')}: safe." if rows else "No file was marked safe."
        if left:
            message += f" Left: {', '.join(f'{n:,} {reason}' for reason, n in left.items())}."
        if not page.rows:
            return
        if rows:
            self._judge(rows, "safe", rows[0], page_start=page.rows[0].location)
            catalog.pinned.update(row.location for row in page.rows)
        catalog.sort_and_filter(keep=page.rows[0])
        if copies := sum(catalog.cell_size(row) > 1 for row in rows):
            message += f" Identical files in {counted(copies, 'cell')} share the verdict."
        following = None
        if NOT_SEEN not in left:
            following = self._arrivals.next_listed()
            if following is None or following in page.rows:
                following = catalog.next_unreviewed(page.rows[0], skip=page.rows)
        staying = next((row for row, reason in reasons.items() if reason), None)
        self._move_to(following or staying, message, turn=bool(following))

    def _judge(
        self,
        rows: Sequence[VideoResult],
        verdict: Verdict | None,
        go_back_to: VideoResult,
        note: str | None = None,
        page_start: str | None = None,
        *,
        is_named: bool = False,
    ) -> str:
        """Returns sentences on what it leaves out, and on the bans that it ends."""
        expected = Judgement(verdict)
        for row in rows:
            expected.add(row, is_named=is_named)
        places = [(row.path, row.sha256) for row in rows if row.sha256]

        def give(library: Library, by: str | None) -> int | None:
            """From the library's records, which may have a ban that is not on screen yet."""
            records = ((record_for(library, *place), is_named) for place in places)
            return judge_records(library, records, verdict, by, note).command

        parts = expected.judged.values()
        previous = {part.content or "": part.verdict for part in parts}
        ended = sum(part.is_banned and verdict != "explicit" for part in parts)
        take_back = self._review.sync.save_undoably(
            VerdictChange(dict.fromkeys(previous, verdict)), VerdictChange(previous), give
        )
        what = f"the verdict on {counted(len(rows), 'file')}"
        self.history.append(_Undo(take_back, what, go_back_to.location, None, page_start))
        left = Counter(expected.left_out.values())
        remarks = [f" Left out {count:,}: {why}." for why, count in left.items()]
        return "".join(remarks) + f" This ends {counted(ended, 'ban')}." * bool(ended)

    def set_item_verdict(self, verdict: Verdict | None) -> None:
        row, found = self._review.current, self._review.part()
        if row and found and (sha256 := found[0].sha256) and found[0].item:
            previous = next((item.verdict for item in row.items if item.sha256 == sha256), None)
            self._change_part(sha256, None, previous, verdict, found[0].item)

    def set_keyframe_verdict(self, verdict: Verdict | None) -> None:
        review, found = self._review, self._review.part()
        if found and (sha256 := found[0].sha256):
            keyframe = review.keyframes[review.keyframe]
            subject = f"Keyframe at {clock(keyframe.time_s)}"
            self._change_part(sha256, keyframe, keyframe.verdict, verdict, subject)

    def _change_part(
        self,
        sha256: str,
        keyframe: Keyframe | None,
        previous: Verdict | None,
        verdict: Verdict | None,
        subject: str,
    ) -> None:
        def give(library: Library, by: str | None) -> int | None:
            change = Change(sha256, verdict, keyframe.time_s if keyframe else None)
            return library.give([change], by=by)

        after, before = (VerdictChange({sha256: one}, keyframe) for one in (verdict, previous))
        take_back = self._review.sync.save_undoably(after, before, give)
        self.remember(take_back, f"the verdict on {'a keyframe' if keyframe else 'an item'}")
        self._review.reload()
        self._say(f"{subject}: {verdict or 'verdict cleared'}.")

    def remember(self, take_back: Callable[[], None], what: str) -> None:
        """Let `undo` take back a change that concerns the current keyframe."""
        if row := self._review.current:
            self.history.append(_Undo(take_back, what, row.location, self._review.keyframe))

    def undo(self) -> None:
        if self.history:
            undo, review = self.history.pop(), self._review
            undo.take_back()
            review.reload()
            review.go_to(undo.path, undo.keyframe)
            if start := self._catalog.rows.get(undo.page_start or ""):
                self.page_turned.emit(self._catalog.cell_of(start) or review.current)
            self._say(f"Undid {undo.what}.")
