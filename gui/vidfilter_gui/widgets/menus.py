"""Turns the table of actions into menus and keys."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from PyQt5.QtCore import QEvent, QObject, QPoint, Qt
from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QAction, QMainWindow, QMenu, QWidget

WITHOUT_MENU = "Moving and filtering"
SEPARATOR = None


class Action(NamedTuple):
    """`keys` are separated by spaces. `enabled` and `checked` are asked at each refresh."""

    name: str
    text: str
    keys: str
    handler: Callable[[], object]
    enabled: Callable[[], object] = lambda: True
    checked: Callable[[], object] | None = None
    repeats: bool = False  # a verdict key that is held down must not run through the list

    @property
    def key_names(self) -> str:
        native = QKeySequence.SequenceFormat.NativeText
        return " or ".join(QKeySequence(key).toString(native) for key in self.keys.split())


Table = Mapping[str, Sequence[Action | None]]  # by menu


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


class Actions(dict[str, QAction]):
    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self.repeat_filter = _KeyRepeatFilter(window)
        self.by_menu: dict[str, list[Action]] = {}

    def __missing__(self, name: str) -> QAction:
        """A button may be made before the table is."""
        return self.setdefault(name, QAction(self._window))

    def fill(self, table: Table) -> None:
        window = self._window
        for title, entries in table.items():
            menu = window if title == WITHOUT_MENU else window.menuBar().addMenu(f"&{title}")
            self.by_menu[title] = list(filter(None, entries))
            for entry in entries:
                action = self[entry.name] if entry else QAction(window)
                menu.addAction(action)
                action.setSeparator(entry is SEPARATOR)
                if entry:
                    self._describe(action, entry)

    def _describe(self, action: QAction, entry: Action) -> None:
        action.setText(entry.text)
        action.setShortcuts([QKeySequence(key) for key in entry.keys.split()])
        action.setShortcutVisibleInContextMenu(True)
        action.setAutoRepeat(entry.repeats)
        action.setCheckable(entry.checked is not None)
        action.setToolTip(entry.text.rstrip("…") + f" ({entry.key_names})" * bool(entry.keys))
        action.triggered.connect(partial(self._handle, entry))

    def _handle(self, entry: Action, checked: bool) -> None:
        if entry.repeats or not self.repeat_filter.repeating:
            entry.handler()
        if entry.checked:
            self[entry.name].setChecked(bool(entry.checked()))

    def refresh(self, is_allowed: Callable[[str, str], bool]) -> None:
        """`is_allowed` is asked with each action's menu and name."""
        for menu, entries in self.by_menu.items():
            for entry in entries:
                self[entry.name].setEnabled(is_allowed(menu, entry.name) and bool(entry.enabled()))
                if entry.checked:
                    self[entry.name].setChecked(bool(entry.checked()))

    def add_context_menu(self, view: QWidget, sections: Sequence[Sequence[str]]) -> None:
        menu = QMenu(view)

        def open_at(point: QPoint) -> None:
            menu.clear()
            for names in sections:
                menu.addActions([self[name] for name in names if self[name].isEnabled()])
                menu.addSeparator()
            menu.popup(view.mapToGlobal(point))

        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(open_at)
