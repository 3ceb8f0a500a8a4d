"""Every action, with its keys and its place in the menus."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from PyQt5.QtCore import QEvent, QObject
from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QAction, QMainWindow


class Entry(NamedTuple):
    name: str
    text: str
    keys: str = ""
    repeats: bool = False  # a verdict key that is held down must not run through the list


MENUS: dict[str, tuple[Entry | None, ...]] = {
    "&File": (
        Entry("open", "Open folder…", "Ctrl+O"),
        Entry("cancel", "Cancel scan", "Ctrl+."),
        None,
        Entry("export_videos", "Export videos…", "Ctrl+Shift+V"),
        Entry("export_frames", "Export frames…", "Ctrl+Shift+F"),
        Entry("export_segments", "Export segments…", "Ctrl+Shift+G"),
        None,
        Entry("quarantine", "Quarantine…", "Ctrl+M"),
        Entry("restore", "Restore from quarantine…", "Ctrl+Shift+M"),
        Entry("forget", "Forget the selected videos…"),
        None,
        Entry("settings", "Settings…", "Ctrl+,"),
        Entry("quit", "Quit", "Ctrl+Q"),
    ),
    "&Review": (
        Entry("explicit", "Explicit", "E"),
        Entry("safe", "Safe", "S"),
        Entry("clear", "Clear the verdict", "C"),
        Entry("undo", "Undo", "U Ctrl+Z"),
        None,
        Entry("next", "Next video", "Down J", repeats=True),
        Entry("previous", "Previous video", "Up K", repeats=True),
        Entry("skip", "Next unreviewed video", "N", repeats=True),
        Entry("select_all", "Select all", "Ctrl+A"),
        None,
        Entry("reveal", "Reveal or blur", "R"),
        Entry("play", "Play or pause", "Space P"),
        None,
        Entry("next_keyframe", "Next keyframe", "Right L", repeats=True),
        Entry("previous_keyframe", "Previous keyframe", "Left H", repeats=True),
        Entry("keyframe_explicit", "Keyframe is explicit", "Shift+E"),
        Entry("keyframe_safe", "Keyframe is safe", "Shift+S"),
        Entry("keyframe_clear", "Clear the keyframe's verdict", "Shift+C"),
        Entry("similar", "Find similar", "F"),
    ),
    "&List": (
        Entry("search", "Search", "/ Ctrl+F"),
        Entry("show_all", "Show all", "1"),
        Entry("show_flagged", "Show flagged", "2"),
        Entry("show_review", "Show review", "3"),
        Entry("show_clean", "Show clean", "4"),
        Entry("show_unreadable", "Show unreadable", "5"),
        Entry("unreviewed", "Hide or show reviewed", "T"),
        Entry("order", "Likeliest or least sure first", "O"),
        None,
        Entry("lower", "Lower the threshold", "-", repeats=True),
        Entry("raise", "Raise the threshold", "+ =", repeats=True),
        Entry("vote", "Switch the vote rule", "V"),
    ),
    "&Model": (
        Entry("learn", "Learn from my reviews…", "Ctrl+L"),
        Entry("go_back", "Go back to the previous model", "Ctrl+B"),
        None,
        Entry("choose_model", "Use a model file…"),
        Entry("starter", "Use the starter"),
        Entry("save_model", "Save the model as…"),
    ),
    "&Help": (Entry("keys", "Keys", "F1 ?"), Entry("about", "About vidfilter")),
}


def keyed_entries() -> Iterator[tuple[str, list[Entry]]]:
    for title, entries in MENUS.items():
        yield title.replace("&", ""), [entry for entry in entries if entry and entry.keys]


def key_names(entry: Entry) -> str:
    native = QKeySequence.SequenceFormat.NativeText
    return " or ".join(QKeySequence(key).toString(native) for key in entry.keys.split())


class _HeldKey(QObject):
    """X11 repeats a key as a release and a press at one instant. Qt misses some of those."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.repeating = False
        self._released: tuple[int, int] | None = None

    def eventFilter(self, watched: QObject | None, event: Any) -> bool:
        if event.type() == QEvent.Type.KeyRelease:
            self.repeating = False
            self._released = (event.key(), event.timestamp()) if event.timestamp() else None
        elif event.type() == QEvent.Type.ShortcutOverride:
            self.repeating = (event.key(), event.timestamp()) == self._released
        elif event.type() == QEvent.Type.FocusOut:  # the release will go elsewhere
            self.repeating = False
        return False


class Actions(dict[str, QAction]):
    def __init__(self, window: QMainWindow) -> None:
        self.held_key = _HeldKey(window)
        for title, entries in MENUS.items():
            menu = window.menuBar().addMenu(title)
            for entry in entries:
                if entry is None:
                    menu.addSeparator()
                    continue
                action = self[entry.name] = QAction(entry.text, window)
                menu.addAction(action)
                action.setShortcuts([QKeySequence(key) for key in entry.keys.split()])
                action.setAutoRepeat(entry.repeats)
                action.setToolTip(f"{entry.text.rstrip('…')} ({key_names(entry)})")

    def bind(self, handlers: Mapping[str, Callable[[], object]]) -> None:
        for name, action in self.items():
            action.triggered.connect(partial(self._handle, action, handlers[name]))

    def _handle(self, action: QAction, handler: Callable[[], object], checked: bool) -> None:
        if action.autoRepeat() or not self.held_key.repeating:
            handler()

    def enable(self, enabled: object, *names: str) -> None:
        for name in names:
            self[name].setEnabled(bool(enabled))
