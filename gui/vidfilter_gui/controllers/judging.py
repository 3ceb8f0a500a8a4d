"""Verdicts on the selection, the rest of a page, an item or a keyframe, and their undoing."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from PyQt5.QtCore import QObject, pyqtSignal

from vidfilter.library import Library
from vidfilter.library.verdicts import Change
from vidfilter.operations.verdicts import Judgement, judge_records, record_for
from vidfilter.results import Keyframe, VideoResult
from vidfilter.rules import Verdict
from vidfilter.text import clock, counted
from vidfilter_gui.controllers.arrivals import Arrivals
from vidfilter_gui.controllers.library_sync import VerdictChange
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.row import awaits_verdict
from vidfilter_gui.state.wall import NOT_SEEN, Page, why_not_safe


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
        review.sync.remarked.connect(review.status_message)
        self.history: list[_Undo] = []
        self.page: Callable[[], Page] = Page  # the wall tells what it shows

    def set_verdict(self, verdict: Verdict | None, note: str | None = None) -> None:
        """On the selection. It moves on, unless the verdict is cleared or a note is added to it."""
        review, catalog = self._review, self._catalog
        rows, current, page = review.targets(), review.current, self.page().rows
        if not current or not any(row.sha256 for row in rows):
            return
        moves_on = verdict and not (note and verdict == current.verdict)
        named = current.sha256 if len(review.chosen()) == 1 else None
        message = self._judge(rows, verdict, current, note, named=named)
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
            or (current if awaits_verdict(current) else None)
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
        left += Counter("banned" for row in page.rows if row.is_banned)
        counts = ", ".join(f"{count:,} {reason}" for reason, count in left.items())
        also = f" Left: {counts}." * bool(left)
        message = f"No file was judged.{also}"
        if not page.rows:
            return
        if rows:
            message = self._judge(rows, "safe", rows[0], start=page.rows[0].location, also=also)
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
        *,
        named: str | None = None,
        start: str | None = None,
        also: str = "",
    ) -> str:
        """Returns what to say. Only the content that is `named` counts as judged by itself."""
        expected = Judgement(verdict)
        for row in rows:
            expected.add(row, is_named=row.sha256 == named)
        said = _summary(expected)

        def give(library: Library, by: str | None) -> tuple[int | None, str | None]:
            """From the library's records, which may have a ban that is not on screen yet."""
            records = (
                (record_for(library, row.path, row.sha256) if row.sha256 else row) for row in rows
            )
            pairs = ((record, record.sha256 == named) for record in records)
            done = judge_records(library, pairs, verdict, by, note)
            return done.command, None if (summary := _summary(done)) == said else summary + also

        previous = {part.content or "": part.verdict for part in expected.judged.values()}
        take_back = self._save(previous, verdict, give)
        what = f"the verdict on {counted(len(rows), 'file')}"
        self.history.append(_Undo(take_back, what, go_back_to.location, None, start))
        return said + also

    def _save(
        self,
        previous: dict[str, Verdict | None],
        verdict: Verdict | None,
        give: Callable[[Library, str | None], tuple[int | None, str | None]],
        keyframe: Keyframe | None = None,
    ) -> Callable[[], None]:
        """`give` returns its command's id and any remark. Returns what takes that command back."""
        command = None  # used by the library thread only

        def write(library: Library, by: str | None) -> str | None:
            nonlocal command
            command, remark = give(library, by)
            return remark

        def take_back(library: Library, by: str | None) -> str | None:
            undone = library.undo(by=by, command=command) if command else None
            if undone and undone.overtaken:
                return f"Undone, but for {counted(len(undone.overtaken), 'verdict')} given since."
            return None

        save = self._review.sync.save
        save(VerdictChange(dict.fromkeys(previous, verdict), keyframe), write)
        return partial(save, VerdictChange(previous, keyframe), take_back)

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
        said = f"{subject}: {verdict or 'verdict cleared'}."

        def give(library: Library, by: str | None) -> tuple[int | None, str | None]:
            change = Change(sha256, verdict, keyframe.time_s if keyframe else None)
            was_banned, command = library.is_banned(sha256), library.give([change], by=by)
            ended = was_banned and not library.is_banned(sha256)
            return command, f"{said} This ends 1 ban." if ended else None

        take_back = self._save({sha256: previous}, verdict, give, keyframe)
        self.remember(take_back, f"the verdict on {'a keyframe' if keyframe else 'an item'}")
        self._review.reload()
        self._say(said)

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


def _summary(judgement: Judgement) -> str:
    """What it judges, what it leaves out, and how many bans it ends."""
    parts, verdict = judgement.judged.values(), judgement.verdict
    files = {part.path for part in parts}
    subject = next(iter(files)).name if len(files) == 1 else counted(len(files), "file")
    text = f"{subject}: {verdict or 'verdict cleared'}." if files else "No file was judged."
    if ended := {part.content for part in parts if part.is_banned and verdict != "explicit"}:
        text += f" This ends {counted(len(ended), 'ban')}."
    for why, count in Counter(judgement.left_out.values()).items():
        first = next(place for place, cause in judgement.left_out.items() if cause == why)
        more = f" and {count - 1:,} more" * (count > 1)
        text += f" Left out {PurePath(first).name}{more}: {why}."
    return text
