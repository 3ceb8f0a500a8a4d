"""How much the reviewer sees. Every picture reaches the screen with a look that `Blur` gave."""

import secrets
from contextlib import suppress
from pathlib import Path

from PyQt5.QtCore import QFileSystemWatcher, QObject, QRectF, QSizeF, Qt, pyqtSignal
from PyQt5.QtGui import QImage, QPainter

from vidfilter_gui.controllers.settings_file import SettingsFile
from vidfilter_gui.tasks.thumbnails import Look, with_look

_TOKEN_BYTES = 8


class Blur(QObject):
    """None of `revealed`, `all_revealed` and `hidden` outlasts the window."""

    changed = pyqtSignal()
    hide_pressed = pyqtSignal()

    def __init__(self, settings: SettingsFile) -> None:
        super().__init__()
        self._settings = settings
        settings.changed.connect(self.changed)
        self.revealed = False  # the current row
        self.all_revealed = False
        self.hidden = False  # the window shows nothing of the library

    def _set(self, revealed: bool, all_revealed: bool) -> None:
        self.revealed, self.all_revealed = revealed, all_revealed
        self.changed.emit()

    def move_on(self) -> None:
        """The reviewer has done with the current row."""
        self._set(self.all_revealed, self.all_revealed)

    def toggle(self) -> None:
        """Reveal the current row, or else blur all that is revealed."""
        self._set(not self.revealed, False)

    def toggle_all(self) -> None:
        self._set(not self.all_revealed, not self.all_revealed)

    def set_hidden(self, hidden: bool) -> None:
        self.hidden = hidden
        self._set(False, False)

    def hide(self) -> None:
        """This window, and all others."""
        self.set_hidden(True)
        self.hide_pressed.emit()

    def hide_if_revealed(self) -> None:
        """For where the hide key has another use too."""
        if self.revealed:
            self.hide()

    @property
    def blurred(self) -> Look:
        return Look(self._settings.preferences.blur, self._settings.preferences.greyscale)

    def look(self, *, current: bool = True) -> Look:
        """For a picture of the current row, or of another."""
        revealed = self.revealed if current else self.all_revealed
        return self.blurred._replace(blur=0) if revealed else self.blurred

    def paint(self, painter: QPainter, area: QRectF, image: QImage) -> QRectF:
        """Draw a picture of the current row in the middle of an area, and return where."""
        target = fitted(image, area)
        long_side = max(target.width(), target.height()) * painter.device().devicePixelRatioF()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(target, with_look(image, self.look(), round(long_side)))
        return target


def fitted(image: QImage, area: QRectF) -> QRectF:
    size = QSizeF(image.size()).scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio)
    target = QRectF(area.topLeft(), size)
    target.moveCenter(area.center())
    return target


class OtherWindows(QObject):
    """Passes the hide key between the user's windows, each of which is a process of its own.

    Every window watches one file, and hides when another writes a new token to it.
    """

    hid = pyqtSignal()

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        with suppress(OSError):  # only a file that exists can be watched
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        self._token = self._read()
        self._watcher = QFileSystemWatcher([str(path)], self)
        self._watcher.fileChanged.connect(self._check)

    def hide(self) -> None:
        self._token = secrets.token_bytes(_TOKEN_BYTES)
        # In place: a watcher loses a file that is replaced, and would see one that is emptied.
        with suppress(OSError), self._path.open("r+b") as stream:
            stream.write(self._token)

    def _read(self) -> bytes:
        with suppress(OSError):
            return self._path.read_bytes()
        return b""

    def _check(self) -> None:
        before, self._token = self._token, self._read()
        if self._token != before:
            self.hid.emit()

    def close(self) -> None:
        self._watcher.removePath(str(self._path))
