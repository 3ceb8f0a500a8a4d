"""The menus, and the one table of every command and its keys."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from PyQt5.QtCore import QEvent, QObject
from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QAction, QMainWindow

MENUS = ("File", "Review", "View", "List", "Model", "Help")


class MenuEntry(NamedTuple):
    """`keys` are separated by spaces. `enabled` and `checked` are asked at each refresh."""

    name: str
    text: str
    keys: str
    handler: Callable[[], object]
    enabled: Callable[[], object] | None = None
    checked: Callable[[], object] | None = None
    repeats: bool = False  # a verdict key that is held down must not run through the list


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
        self._window = window
        self.repeat_filter = _KeyRepeatFilter(window)
        self._menus = {title: window.menuBar().addMenu(f"&{title}") for title in MENUS}
        self._entries: dict[str, list[MenuEntry]] = {title: [] for title in MENUS}

    def __missing__(self, name: str) -> QAction:
        """A button may be made before its entry is added."""
        return self.setdefault(name, QAction(self._window))

    def add(self, menu: str, *entries: MenuEntry) -> None:
        """Add a section to the end of one of MENUS."""
        if self._entries[menu]:
            self._menus[menu].addSeparator()
        self._entries[menu] += entries
        for entry in entries:
            action = self[entry.name]
            action.setText(entry.text)
            self._menus[menu].addAction(action)
            action.setShortcuts([QKeySequence(key) for key in entry.keys.split()])
            action.setAutoRepeat(entry.repeats)
            action.setCheckable(entry.checked is not None)
            action.setToolTip(f"{entry.text.rstrip('…')} ({key_names(entry)})")
            action.triggered.connect(partial(self._handle, entry))

    def _handle(self, entry: MenuEntry, checked: bool) -> None:
        if entry.repeats or not self.repeat_filter.repeating:
            entry.handler()
        if entry.checked:
            self[entry.name].setChecked(bool(entry.checked()))

    def entries(self) -> Iterator[tuple[str, list[MenuEntry]]]:
        """Each menu's title and entries."""
        yield from self._entries.items()

    def refresh(self, only: tuple[str, ...] | None = None) -> None:
        """With `only`, all other actions are disabled."""
        for entries in self._entries.values():
            for entry in entries:
                allowed = only is None or entry.name in only
                self[entry.name].setEnabled(allowed and bool(not entry.enabled or entry.enabled()))
                if entry.checked:
                    self[entry.name].setChecked(bool(entry.checked()))
