"""Verdicts on the selection, the rest of a page, a keyframe or a copy, and their undoing."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from functools import partial
from pathlib import Path

import numpy as np
from PyQt5.QtWidgets import QLineEdit

from vidfilter.errors import VidfilterError
from vidfilter.library import Change, HistoryEntry, Library, OthersVerdicts, Undone
from vidfilter.operations.copies import CopyRecord, reject_match
from vidfilter.operations.verdicts import Judgement
from vidfilter.rules import Verdict
from vidfilter.standings import WORDS, Standing
from vidfilter.text import clock, counted, timestamp
from vidfilter_gui.controllers.arrivals import Arrivals
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.controllers.review import Review, keyframe_at
from vidfilter_gui.controllers.settings_file import SettingsFile
from vidfilter_gui.state.catalog import Unsaved
from vidfilter_gui.state.details import history_text, local_time, tally
from vidfilter_gui.state.overview import Row
from vidfilter_gui.state.wall import NOT_SEEN, why_not_safe
from vidfilter_gui.tasks.background import error_message
from vidfilter_gui.widgets.dialogs import Dialogs, Part, choice, form, text_list
from vidfilter_gui.widgets.wall import Wall

MOST_AT_ONCE = 50_000  # the records of more would take too much memory
_VERDICTS = {"explicit": "Explicit", "safe": "Safe"}

# It is given the reviewer's name and the commands that it may overturn, and returns what to say.
Write = Callable[[Library, str, Set[int]], str]


class Judging:
    def __init__(
        self,
        review: Review,
        arrivals: Arrivals,
        sync: LibrarySync,
        wall: Wall,
        settings: SettingsFile,
        dialogs: Dialogs,
        say: Callable[[str], None],
    ) -> None:
        self._review, self._arrivals, self._catalog = review, arrivals, review.catalog
        self._sync, self._wall, self._settings, self._dialogs = sync, wall, settings, dialogs
        self._say, self._opened_at = say, timestamp()

    def give(self, verdict: Verdict | None, note: str | None = None) -> None:
        """On the selection. It moves on, unless the verdict is cleared or a note is added to it."""
        review, catalog, current = self._review, self._catalog, self._review.current
        if len(targets := review.targets()) > MOST_AT_ONCE:
            self._say(f"A verdict takes at most {MOST_AT_ONCE:,} at once. Select fewer.")
            return
        if not current:
            return
        rows, page = list(map(catalog.row, targets)), self._wall.page().rows
        named = current.content if len(review.chosen()) == 1 else None

        def move_on() -> None:
            catalog.pin(page)  # the cells stay where they are until the page is done
            catalog.sort_and_filter(keep=current)
            stays = not verdict or (note is not None and verdict == current.standing)
            following = current if stays else self._following(current, page)
            is_on_page = following and following.id in {row.id for row in page}
            self._move_to(following, turn=bool(page) and not is_on_page)

        self._judge(rows, verdict, move_on, note=note, named=named)

    def _following(self, current: Row, page: Sequence[Row]) -> Row | None:
        ids = [row.id for row in page]
        after = ids.index(current.id) + 1 if current.id in ids else 0
        on_page = filter(None, map(self._catalog.find, (*ids[after:], *ids[:after])))
        return (
            next((row for row in on_page if row.awaits_verdict), None)
            or self._arrivals.next_listed()
            or self._catalog.next_unreviewed(current)
        )

    def next_unreviewed(self) -> None:
        review = self._review
        if row := self._arrivals.next_listed() or self._catalog.next_unreviewed(review.current):
            review.show(row)
        else:
            self._say("Nothing else in this list awaits a verdict.")

    def _move_to(self, following: Row | None, *, turn: bool) -> None:
        review, catalog = self._review, self._catalog
        if not following:
            review.blur.move_on()
        elif turn:
            catalog.pinned[:] = False
        row = following or review.current
        catalog.sort_and_filter(keep=row)
        review.show(catalog.cell_of(row))
        if following and turn:
            self._wall.start_page_at(following)

    def rest_of_page_safe(self) -> None:
        """Only what a cell shows is judged; its copies then get cells of their own."""
        page, catalog = self._wall.page(), self._catalog
        fresh = {row.id for row in page.rows if self._arrivals.is_fresh(row)}
        page = page._replace(seen={row.id for row in page.rows if row.id in page.seen} - fresh)
        reasons = {
            row: why_not_safe(row, catalog.keyframe_to_show(row), page)
            for row in page.rows
            if row.awaits_verdict
        }
        left = Counter(filter(None, reasons.values()))
        counts = ", ".join(f"{count:,} {reason}" for reason, count in left.items())
        also = f" Left for E or S: {counts}." * bool(left)

        def move_on() -> None:
            catalog.pin(page.rows)
            catalog.sort_and_filter(keep=page.rows[0])
            following = None
            if NOT_SEEN not in left:
                following = self._arrivals.next_listed()
                if following is None or following.id in {row.id for row in page.rows}:
                    following = catalog.next_unreviewed(page.rows[0], skip=page.rows)
            staying = next((row for row, reason in reasons.items() if reason), None)
            self._move_to(following or staying, turn=bool(following))

        if rows := [row for row, reason in reasons.items() if not reason]:
            self._judge(rows, "safe", move_on, also=also)
        elif page.rows:
            move_on()
            self._say(f"Nothing was judged.{also}")

    def _judge(
        self,
        rows: Sequence[Row],
        verdict: Verdict | None,
        move_on: Callable[[], None],
        *,
        note: str | None = None,
        named: str | None = None,
        also: str = "",
    ) -> None:
        """Only the content that is `named` counts as judged by itself."""

        def write(library: Library, by: str, overturn: Set[int]) -> str:
            """From the library's records, which may have a ban that is not on screen yet."""
            judgement, standings = Judgement(verdict), {}
            with library.writing():
                for row in rows:
                    part = library.part_still_at(row.path, row.item, row.content)
                    if not part:  # it was since replaced
                        part = library.record_of(row.content or None, Path(row.location)).own
                    standings[part.location] = part.standing
                    judgement.add(part, is_named=row.content == named)
                judgement.give(library, by, note, overturn=overturn)
            return _outcome(judgement, standings) + also

        def is_plain(row: Row) -> bool:
            is_spared = row.standing in ("explicit", "listed") or row.is_copy or row.is_unread
            return verdict == "explicit" or row.content == named or not is_spared

        hashes = [row.content for row in rows if row.content and is_plain(row)]
        self._save(write, move_on, Unsaved(hashes, verdict))

    def give_to_keyframe(self, verdict: Verdict | None) -> None:
        if not (row := self._review.current):
            return
        time_s = self._review.keyframes[self._review.keyframe].time_s

        def write(library: Library, by: str, overturn: Set[int]) -> str:
            library.give([Change(row.content, verdict, time_s, row.path)], by=by, overturn=overturn)
            return f"Keyframe at {clock(time_s)}: {_words(verdict)}."

        self._save(write, lambda: None, None)

    def _save(
        self,
        write: Write,
        move_on: Callable[[], None],
        unsaved: Unsaved | None,
        overturn: Set[int] = frozenset(),
    ) -> None:
        again, at = partial(self._save, write, move_on, unsaved), self._review.current
        if not (by := self._settings.preferences.reviewer):
            self._ask_for_name(again)
            return

        def failed(error: Exception) -> None:
            if isinstance(error, OthersVerdicts):
                self._review.go_to(at)
                self._ask_to_overturn(
                    error.entries, partial(again, {entry.command for entry in error.entries})
                )
            else:
                cause = error_message(error)
                self._sync.failed.emit(VidfilterError(f"a verdict was not saved. {cause}"))

        self._sync.write(lambda library: write(library, by, overturn), self._say, failed, unsaved)
        move_on()

    def _ask_for_name(self, then: Callable[[], None]) -> None:
        name = QLineEdit()

        def accept() -> None:
            self._settings.change(reviewer=name.text().strip())
            then()

        dialog = self._dialogs.ask(
            "Who is reviewing?",
            form(("Your &name", name)),
            "Each verdict is recorded with this name and the time, and a report shows both. You"
            " are asked once, and can change it in Settings.",
            accept="Go on",
            callback=accept,
        )
        dialog.accept_button.setEnabled(False)
        name.textChanged.connect(lambda text: dialog.accept_button.setEnabled(bool(text.strip())))

    def _ask_to_overturn(self, entries: list[HistoryEntry], then: Callable[[], None]) -> None:
        who = " and ".join(sorted({entry.by or "someone else" for entry in entries}))
        self._say("Nothing was judged yet.")
        self._dialogs.confirm(
            f"Overturn {counted(len(entries), 'verdict')} by {who}?",
            self._listing(entries),
            "Your verdict takes its place, and the history keeps both.",
            accept="Overturn",
            callback=then,
        )

    def _listing(self, entries: Sequence[HistoryEntry]) -> Part:
        places = ((self._catalog.place_of(entry.sha256), entry) for entry in entries[:20])
        lines = [f"{row.name if row else e.path}: {history_text(e)}" for row, e in places]
        return text_list(lines + [f"… and {len(entries) - 20:,} more"] * bool(entries[20:]))

    def ask_for_note(self, earlier_note: str | None) -> None:
        review, row = self._review, self._review.current
        if not row:
            return
        targets = self._catalog.rows["id"][review.targets()]
        note, verdict = QLineEdit(earlier_note or ""), choice(_VERDICTS.items())
        verdict.setCurrentIndex(verdict.findData(row.standing))

        def save() -> None:
            if np.array_equal(self._catalog.rows["id"][review.targets()], targets):
                self.give(verdict.currentData(), note.text().strip())
            else:
                self._say("The note was not saved: the list changed meanwhile.")

        dialog = self._dialogs.ask(
            f"Verdict on {row.name if len(targets) == 1 else _several(len(targets))}",
            form(("&Note", note), ("&Verdict", verdict)),
            "A note needs a verdict. The history keeps both, with your name and the time.",
            accept="Save",
            callback=save,
        )
        dialog.accept_button.setEnabled(verdict.currentIndex() >= 0)
        verdict.currentIndexChanged.connect(lambda: dialog.accept_button.setEnabled(True))

    def reject_copy(self, copy: CopyRecord | None) -> None:
        def write(library: Library) -> None:
            assert copy
            reject_match(library, copy.sha256, copy.other_sha256)

        self._dialogs.confirm(
            "Are these two different?",
            "A verdict on one then no longer makes the other a suspected copy. Undo does not take"
            " this back.",
            accept="Not a copy",
            callback=lambda: self._sync.write(write, lambda nothing: self._sync.refresh()),
        )

    def undo(self, command: int | None = None) -> None:
        """The reviewer's last command. It asks about one from before the window was opened."""
        by = self._settings.preferences.reviewer

        def write(library: Library) -> Undone | list[HistoryEntry] | None:
            with library.writing():
                entries = library.last_command(by, command) if by else []
                if entries and (command or (entries[0].time or "") > self._opened_at):
                    return library.undo(by=by, command=entries[0].command)
            return entries

        def done(outcome: Undone | list[HistoryEntry] | None) -> None:
            if isinstance(outcome, Undone):
                self._show_undone(outcome)
            elif outcome:
                self._dialogs.confirm(
                    f"Undo your verdict of {local_time(outcome[0].time, '%Y-%m-%d, %H:%M')}?",
                    self._listing(outcome),
                    accept="Undo",
                    callback=partial(self.undo, outcome[0].command),
                )
            else:
                self._say("There is no verdict of yours to undo.")

        self._sync.write(write, done)

    def _show_undone(self, undone: Undone) -> None:
        """Back at the first of its rows, and at the page that held them."""
        review, catalog, entries = self._review, self._catalog, undone.changes + undone.overtaken
        numbers = np.flatnonzero(catalog.rows.holding(entry.sha256 for entry in entries))
        positions = catalog.cell_positions(numbers).astype(np.uint32)  # so that -1 comes last
        row, page = catalog.first(numbers[np.argsort(positions)]), self._wall.page().rows
        review.go_to(row)
        if entries[0].time_s is not None and row:
            review.choose_keyframe(keyframe_at(review.keyframes, entries[0].time_s))
        if row and page and row.id not in {one.id for one in page}:
            self._wall.start_page_at(row)
        count = len({entry.sha256 for entry in entries})
        text = f"Undid the verdict on {row.name if row and count == 1 else _several(count)}"
        later = f", but for {counted(len(undone.overtaken), 'verdict')} given since"
        self._say(f"{text}{later * bool(undone.overtaken)}.")


def _several(count: int) -> str:
    return f"{count:,} {'picture or video' if count == 1 else 'pictures and videos'}"


def _words(verdict: Verdict | None) -> str:
    return WORDS[verdict].title.lower() if verdict else "verdict cleared"


def _outcome(judgement: Judgement, standings: Mapping[str, Standing]) -> str:
    """What it has judged, and what it has left out."""
    judged, text = list(judgement.judged), "Nothing was judged."
    if judged and (judgement.command or judgement.verdict):
        subject = _several(len(judged)) if judged[1:] else Path(judged[0]).name
        text = f"{subject}: {_words(judgement.verdict)}."
    if ended := len(judgement.overturned):
        text += f" {ended:,} {'was' if ended == 1 else 'were'} confirmed explicit before."
    if left := {place: standings[place] for place in judgement.left_out}:
        first = Path(next(iter(left))).name + ", …" * (len(left) > 1)
        text += f" Left for a verdict by itself: {tally(Counter(left.values()))} ({first})."
    return text
