"""Passes the hide key between the user's windows, each of which is a process of its own."""

import secrets
from contextlib import suppress
from pathlib import Path

from PyQt5.QtCore import QFileSystemWatcher, QObject, pyqtSignal

_TOKEN_BYTES = 8


class OtherWindows(QObject):
    """Every window watches one file, and hides when another writes a new token to it."""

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
