"""The panel that lists what is known of the current file."""

import html
from collections.abc import Iterator, Sequence

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QTextOption
from PyQt5.QtWidgets import QTextBrowser

from vidfilter.results import VideoResult
from vidfilter.text import clock, printable
from vidfilter_gui.controllers.inspection import Inspection
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.details import (
    Details,
    history_text,
    local_time,
    place_text,
    shared_text,
    size_text,
)
from vidfilter_gui.state.row import index_of, is_moving, most_suspicious
from vidfilter_gui.widgets.theme import theme_colour

_MOST_LINES = 100


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _section(title: str, lines: Sequence[str], count: int | None = None) -> str:
    """`lines` are HTML, and `count` is how many there would be in all."""
    if not lines:
        return ""
    shown = list(lines[:_MOST_LINES])
    if (more := (count or len(lines)) - len(shown)) > 0:
        shown.append(f"… and {more:,} more")
    heading = f'<p style="margin: 8px 0 0 0; color: {theme_colour("muted").name()}">{title}</p>'
    style = "margin: 0 0 2px 0; white-space: pre-wrap"
    return heading + "".join(f'<p style="{style}">{line}</p>' for line in shown)


class DetailsPanel(QTextBrowser):
    def __init__(self, review: Review, inspection: Inspection) -> None:
        super().__init__()
        self._review, self._inspection, self._html = review, inspection, ""
        self.setAccessibleName("Details")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setOpenLinks(False)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setMinimumWidth(30 * self.fontMetrics().averageCharWidth())
        self.document().setDocumentMargin(8)
        self.anchorClicked.connect(lambda url: review.choose_keyframe(int(url.fragment())))
        for changed in (review.changed, inspection.changed):
            changed.connect(self._refresh)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        row, details = self._review.current, self._inspection.details
        if self.isVisible():
            text = "".join(self._sections(row, details)) if row and details else ""
            if text != self._html:
                self._html = text
                self.setHtml(text)

    def _sections(self, row: VideoResult, details: Details) -> Iterator[str]:
        subject = details.subject
        size, modified_at, created_at = details.size_and_dates
        facts = {
            "Path": row.location,
            "SHA-256": row.sha256,
            "Size": size_text(size),
            "Real format": row.format,
            "Length": clock(row.duration_s or 0) if is_moving(row) else None,
            "Modified": local_time(modified_at),
            "Created": local_time(created_at),
            "First scanned": local_time(row.arrived_at),
            "Model and label": f"{row.model}: {row.label or 'none'}",
            "Chosen item": subject.item,
            "Its SHA-256": subject.item and subject.chosen_sha256,
        }
        yield from (_section(title, [_escaped(text)]) for title, text in facts.items() if text)
        history = [history_text(entry, subject) for entry in reversed(details.history)]
        copies = [
            f"{place_text(copy.other_path, copy.other_item)}: {shared_text(copy)}"
            for copy in details.copies
        ]
        lists = {"History": history, "Other paths": details.identical, "Copies": copies}
        for title, lines in lists.items():
            yield _section(title, list(map(_escaped, lines[:_MOST_LINES])), len(lines))
        items = sorted(row.items, key=lambda item: (item.status == "ok", -(item.peak or 0)))
        lines = [_item_line(row, item) for item in items[:_MOST_LINES]]
        yield _section("Items", lines, len(items))


def _item_line(row: VideoResult, item: VideoResult) -> str:
    name, keyframe = _escaped(item.item or ""), index_of(row, item.sha256, most_suspicious(item))
    facts = (
        item.verdict or item.decision,
        f"{item.peak or 0:.2f}" * bool(item.scores),
        item.message,
    )
    if keyframe is not None:
        name = f'<a href="#{keyframe}" style="color: {theme_colour("accent").name()}">{name}</a>'
    return f"{name}: {_escaped(', '.join(fact for fact in facts if fact))}"
