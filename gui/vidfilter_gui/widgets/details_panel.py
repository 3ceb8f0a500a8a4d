"""The panel that lists what is known of the current picture or video."""

import html
from collections.abc import Sequence

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QTextOption
from PyQt5.QtWidgets import QTextBrowser

from vidfilter.results import VideoResult
from vidfilter.standings import METADATA_TITLES
from vidfilter.text import clock, counted, printable
from vidfilter_gui.controllers.inspection import Inspection
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.details import Details, history_text, local_time, place_text, shared_text
from vidfilter_gui.state.overview import Row
from vidfilter_gui.widgets.theme import theme_colour

_MOST_LINES = 100


def _section(title: str, lines: Sequence[str]) -> str:
    shown = [html.escape(printable(line)) for line in lines[:_MOST_LINES]]
    if lines[_MOST_LINES:]:
        shown.append(f"… and {len(lines) - _MOST_LINES:,} more")
    heading = f'<p style="margin: 8px 0 0 0; color: {theme_colour("muted").name()}">{title}</p>'
    style = "margin: 0 0 2px 0; white-space: pre-wrap"
    return heading + "".join(f'<p style="{style}">{line}</p>' for line in shown)


def _sections(row: Row, record: VideoResult, details: Details) -> dict[str, list[str]]:
    whose = "The file's " * bool(row.item)
    facts = {
        "File": row.path,
        "Item": row.item,
        "Deleted": "It lies in space that no file uses" * record.deleted,
        "Exhibit": record.exhibit,
        "SHA-256": record.sha256,
        "SHA-1": record.sha1,
        "MD5": record.md5,
        "Hash list": record.list_name,
        **{title: record.metadata.get(key) for key, title in METADATA_TITLES.items()},
        "Size": counted(row.size, "byte") * (row.size >= 0),
        "Real format": record.format,
        "Length": clock(row.duration_s) * row.is_moving,
        f"{whose}modification date".capitalize(): local_time(details.file.modified_at),
        f"{whose}creation date".capitalize(): local_time(details.file.created_at),
        "Model": record.model,
        "Decision and reason, as exported": f"{record.decision}, {record.reason}",
    }
    return {title: [text] for title, text in facts.items() if text} | {
        "History": [history_text(entry) for entry in reversed(details.history)],
        "The same bytes": [place_text(*place) for place in details.identical],
        "Copies": [
            f"{place_text(copy.other_path, copy.other_item)}: {shared_text(copy)}"
            for copy in details.copies
        ],
    }


class DetailsPanel(QTextBrowser):
    def __init__(self, review: Review, inspection: Inspection) -> None:
        super().__init__()
        self._review, self._inspection, self._html = review, inspection, ""
        self.setAccessibleName("Details")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setMinimumWidth(30 * self.fontMetrics().averageCharWidth())
        self.document().setDocumentMargin(8)
        self.hide()
        for changed in (review.changed, inspection.changed):
            changed.connect(self._refresh)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        row, record, details = self._review.current, self._review.record, self._inspection.details
        if self.isVisible():
            sections = _sections(row, record, details) if row and record and details else {}
            text = "".join(_section(title, lines) for title, lines in sections.items() if lines)
            if text != self._html:
                self._html = text
                self.setHtml(text)
