"""The entries that look closer at a file: playback, zoom, copies, details and a note."""

from functools import partial

from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtWidgets import QApplication, QLineEdit, QMenu, QRadioButton, QWidget

from vidfilter.text import counted
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.controllers.inspection import Inspection
from vidfilter_gui.widgets.basic import STRETCH, hbox
from vidfilter_gui.widgets.browser import Browser
from vidfilter_gui.widgets.details_panel import DetailsPanel
from vidfilter_gui.widgets.menus import MenuEntry
from vidfilter_gui.widgets.video_pane import VideoPane

_CONTEXT_MENU = (
    ("explicit", "safe", "clear", "note"),
    ("item_explicit", "item_safe", "item_clear"),
    ("reveal", "play", "zoom", "compare", "similar", "details"),
    ("this_folder", "copy_path", "forget"),
)


def add_inspection_entries(
    parts: WindowParts,
    inspection: Inspection,
    browser: Browser,
    pane: VideoPane,
    details: DetailsPanel,
) -> None:
    review, zoom, copies = parts.review, browser.zoom, browser.copies

    def pictured() -> object:
        return review.keyframes

    def toggle_zoom() -> None:
        browser.look_closer(None if zoom.isVisible() else zoom)

    def compare() -> None:
        if copies.isVisible() and len(inspection.copies) > 1:
            inspection.next_copy()
        else:
            browser.look_closer(None if copies.isVisible() else copies)

    def copy_text() -> None:
        if details.isVisible() and details.textCursor().hasSelection():
            details.copy()
        elif clipboard := QApplication.clipboard():
            paths = [row.location for row in review.targets()]
            clipboard.setText("\n".join(paths))
            review.status_message.emit(f"Copied {counted(len(paths), 'path')}.")

    parts.menus.add(
        "View",
        MenuEntry("play", "Play or pause", "Space P", pane.toggle_play, pictured),
        MenuEntry(
            "zoom",
            "Zoom",
            "Z",
            toggle_zoom,
            lambda: pictured() or zoom.isVisible(),
            zoom.isVisible,
        ),
        MenuEntry("actual_size", "Actual size", "Shift+Z", zoom.toggle_actual_size, zoom.isVisible),
        MenuEntry(
            "compare",
            "Compare with a copy",
            "M",
            compare,
            lambda: inspection.copy or copies.isVisible(),
        ),
        MenuEntry(
            "details",
            "Details",
            "I",
            lambda: details.setVisible(details.isHidden()),
            checked=lambda: not details.isHidden(),
        ),
    )
    parts.menus.add(
        "Review",
        MenuEntry(
            "note",
            "Verdict with a note…",
            "Ctrl+N",
            partial(_ask_for_note, parts, inspection),
            lambda: review.current and review.current.sha256,
        ),
        MenuEntry(
            "reject_copy",
            "Not a copy",
            "Shift+M",
            inspection.reject_copy,
            lambda: copies.isVisible() and inspection.copy,
        ),
        MenuEntry("copy_path", "Copy the path", "Ctrl+C", copy_text, lambda: review.current),
    )


def _ask_for_note(parts: WindowParts, inspection: Inspection) -> None:
    review, row, details = parts.review, parts.review.current, inspection.details
    if not row:
        return
    targets = [target.sha256 for target in review.targets()]
    note = QLineEdit(details.in_force.note if details and details.in_force else "")
    note.setPlaceholderText("Note")
    note.setAccessibleName("Note")
    explicit, safe = QRadioButton("&Explicit (Alt+E)"), QRadioButton("&Safe (Alt+S)")
    subject = row.path.name if len(targets) == 1 else counted(len(targets), "file")
    dialog = parts.dialogs.inform(
        f"Verdict on {subject}",
        hbox(explicit, safe, STRETCH, spacing=16),
        note,
        "A note needs a verdict. The history keeps both, with your name and the time.",
        accept="Save",
        reject="Cancel",
    )

    def save() -> None:
        if targets != [target.sha256 for target in review.targets()]:
            review.status_message.emit("The note was not saved: the files changed meanwhile.")
        else:
            verdict = "explicit" if explicit.isChecked() else "safe"
            parts.judging.set_verdict(verdict, note.text().strip())  # type: ignore[arg-type]

    dialog.accept_button.setDefault(True)
    dialog.accept_button.setEnabled(False)
    for verdict, button in (("explicit", explicit), ("safe", safe)):
        button.toggled.connect(lambda: dialog.accept_button.setEnabled(True))
        button.setChecked(row.verdict == verdict)
    dialog.accepted.connect(save)
    note.setFocus()


def add_context_menu(parts: WindowParts, view: QWidget) -> None:
    menu = QMenu(view)

    def open_at(point: QPoint) -> None:
        menu.clear()
        for names in _CONTEXT_MENU:
            menu.addActions([parts.menus[name] for name in names if parts.menus[name].isEnabled()])
            menu.addSeparator()
        for action in menu.actions():
            action.setShortcutVisibleInContextMenu(True)
        menu.popup(view.mapToGlobal(point))

    view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    view.customContextMenuRequested.connect(open_at)
