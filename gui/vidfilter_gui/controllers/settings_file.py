"""The file that keeps the preferences, the filters and the layout between runs."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import platformdirs
from PyQt5.QtCore import QByteArray, QSettings

from vidfilter.media.blur import STRENGTHS
from vidfilter_gui.state.view import CELL_WIDTHS, GROUPS, ORDERS, THEMES, Preferences, View

_ALLOWED = {
    "blur": STRENGTHS,
    "theme": THEMES,
    "group": GROUPS,
    "verdict": ("any", "none", "explicit", "safe"),
    "order": ORDERS,
    "cell_width": CELL_WIDTHS,
}


class SettingsFile:
    """An INI file, in which a value that makes no sense counts as not set."""

    def __init__(self) -> None:
        self.folder = platformdirs.user_config_path("vidfilter", appauthor=False)
        self._file = QSettings(str(self.folder / "gui.ini"), QSettings.Format.IniFormat)
        self.preferences: Preferences = self._read("settings", Preferences())

    def set_preferences(self, preferences: Preferences) -> None:
        self.preferences = preferences
        self._write("settings", preferences)

    def view(self) -> View:
        return self._read("view", View())

    def set_view(self, view: View) -> None:
        self._write("view", replace(view, search="", folder=""))

    def layout(self, name: str) -> QByteArray:
        value = self._file.value(f"layout/{name}")
        return value if isinstance(value, QByteArray) else QByteArray()

    def set_layout(self, name: str, state: QByteArray) -> None:
        self._file.setValue(f"layout/{name}", state)
        self._file.sync()

    def _read(self, section: str, defaults: Any) -> Any:
        found = {}
        for name, default in asdict(defaults).items():
            with suppress(TypeError):
                value = self._file.value(f"{section}/{name}", default, type(default))
                if value in _ALLOWED.get(name, [value]):
                    found[name] = value
        return replace(defaults, **found)

    def _write(self, section: str, values: Any) -> None:
        for name, value in asdict(values).items():
            self._file.setValue(f"{section}/{name}", value)
        self._file.sync()
