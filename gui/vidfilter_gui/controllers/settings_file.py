"""The file that keeps the preferences and the layout between runs."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import platformdirs
from PyQt5.QtCore import QByteArray, QObject, QSettings, pyqtSignal

from vidfilter.media.blur import STRENGTHS
from vidfilter_gui.state.view import CELL_WIDTHS, THEMES, Layout, Preferences

_ALLOWED = {"blur": STRENGTHS, "theme": THEMES, "cell_width": CELL_WIDTHS}


class SettingsFile(QObject):
    """An INI file, in which a value that makes no sense counts as not set.

    It keeps no filter, which would hide findings from whoever next opens the window.
    """

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.folder = platformdirs.user_config_path("vidfilter", appauthor=False)
        self._file = QSettings(str(self.folder / "gui.ini"), QSettings.Format.IniFormat)
        self.preferences: Preferences = self._read("settings", Preferences())

    def change(self, **fields: Any) -> None:
        self.preferences = replace(self.preferences, **fields)
        self._write("settings", asdict(self.preferences))
        self.changed.emit()

    def layout(self) -> Layout:
        return self._read("view", Layout())

    def geometry(self, name: str) -> QByteArray:
        value = self._file.value(f"layout/{name}")
        return value if isinstance(value, QByteArray) else QByteArray()

    def keep(self, layout: Layout, **geometries: QByteArray) -> None:
        self._write("view", asdict(layout))
        self._write("layout", geometries)

    def _read(self, section: str, defaults: Any) -> Any:
        found = {}
        for name, default in asdict(defaults).items():
            with suppress(TypeError):
                value = self._file.value(f"{section}/{name}", default, type(default))
                if value in _ALLOWED.get(name, [value]):
                    found[name] = value
        return replace(defaults, **found)

    def _write(self, section: str, values: dict[str, Any]) -> None:
        for name, value in values.items():
            self._file.setValue(f"{section}/{name}", value)
        self._file.sync()
