"""Every action, with its keys and its place in the menus."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from PyQt5.QtCore import QEvent, QObject
from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QAction, QMainWindow


class MenuEntry(NamedTuple):
    name: str
    text: str
    keys: str = ""
    repeats: bool = False  # a verdict key that is held down must not run through the list


MENUS: dict[str, tuple[MenuEntry | None, ...]] = {
    "&File": (
        MenuEntry("open", "Open folder…", "Ctrl+O"),
        MenuEntry("cancel", "Cancel scan", "Ctrl+."),
        None,
        MenuEntry("export_videos", "Export videos…", "Ctrl+Shift+V"),
        MenuEntry("export_frames", "Export frames…", "Ctrl+Shift+F"),
        MenuEntry("export_segments", "Export segments…", "Ctrl+Shift+G"),
        None,
        MenuEntry("quarantine", "Quarantine…", "Ctrl+M"),
        MenuEntry("restore", "Restore from quarantine…", "Ctrl+Shift+M"),
        MenuEntry("forget", "Forget the selected videos…"),
        None,
        MenuEntry("settings", "Settings…", "Ctrl+,"),
        MenuEntry("quit", "Quit", "Ctrl+Q"),
    ),
    "&Review": (
        MenuEntry("explicit", "Explicit", "E"),
        MenuEntry("safe", "Safe", "S"),
        MenuEntry("clear", "Clear the verdict", "C"),
        MenuEntry("undo", "Undo", "U Ctrl+Z"),
        None,
        MenuEntry("next", "Next video", "Down J", repeats=True),
        MenuEntry("previous", "Previous video", "Up K", repeats=True),
        MenuEntry("skip", "Next unreviewed video", "N", repeats=True),
        MenuEntry("select_all", "Select all", "Ctrl+A"),
        None,
        MenuEntry("reveal", "Reveal or blur", "R"),
        MenuEntry("play", "Play or pause", "Space P"),
        None,
        MenuEntry("next_keyframe", "Next keyframe", "Right L", repeats=True),
        MenuEntry("previous_keyframe", "Previous keyframe", "Left H", repeats=True),
        MenuEntry("keyframe_explicit", "Keyframe is explicit", "Shift+E"),
        MenuEntry("keyframe_safe", "Keyframe is safe", "Shift+S"),
        MenuEntry("keyframe_clear", "Clear the keyframe's verdict", "Shift+C"),
        MenuEntry("similar", "Find similar", "F"),
    ),
    "&List": (
        MenuEntry("search", "Search", "/ Ctrl+F"),
        MenuEntry("show_all", "Show all", "1"),
        MenuEntry("show_flagged", "Show flagged", "2"),
        MenuEntry("show_review", "Show review", "3"),
        MenuEntry("show_clean", "Show clean", "4"),
        MenuEntry("show_unreadable", "Show unreadable", "5"),
        MenuEntry("unreviewed", "Hide or show reviewed", "T"),
        MenuEntry("order", "Likeliest or least sure first", "O"),
        None,
        MenuEntry("lower", "Lower the threshold", "-", repeats=True),
        MenuEntry("raise", "Raise the threshold", "+ =", repeats=True),
        MenuEntry("vote", "Switch the vote rule", "V"),
    ),
    "&Model": (
        MenuEntry("learn", "Learn from my reviews…", "Ctrl+L"),
        MenuEntry("go_back", "Go back to the previous model", "Ctrl+B"),
        None,
        MenuEntry("choose_model", "Use a model file…"),
        MenuEntry("choose_classifier", "Use an added classifier…"),
        MenuEntry("add_classifier", "Add a classifier…"),
        MenuEntry("starter", "Use the starter"),
        MenuEntry("save_model", "Save the model as…"),
    ),
    "&Help": (MenuEntry("keys", "Keys", "F1 ?"), MenuEntry("about", "About vidfilter")),
}


def keyed_entries() -> Iterator[tuple[str, list[MenuEntry]]]:
    for title, entries in MENUS.items():
        yield title.replace("&", ""), [entry for entry in entries if entry and entry.keys]


def key_names(entry: MenuEntry) -> str:
    native = QKeySequence.SequenceFormat.NativeText
    return " or ".join(QKeySequence(key).toString(native) for key in entry.keys.split())


class _KeyRepeatFilter(QObject):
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


class MenuActions(dict[str, QAction]):
    def __init__(self, window: QMainWindow) -> None:
        self.repeat_filter = _KeyRepeatFilter(window)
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
        if action.autoRepeat() or not self.repeat_filter.repeating:
            handler()

    def enable(self, enabled: object, *names: str) -> None:
        for name in names:
            self[name].setEnabled(bool(enabled))
