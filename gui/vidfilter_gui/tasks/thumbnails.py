"""Thumbnails as they are shown: read, decoded and blurred on a thread of their own."""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PyQt5.QtCore import QObject, Qt, pyqtSignal
from PyQt5.QtGui import QImage

from vidfilter.errors import LibraryError
from vidfilter.library import Library
from vidfilter.media.blur import blur
from vidfilter_gui.state.row import Thumbnail
from vidfilter_gui.tasks.threads import SerialThread, TaskRunner

_CACHE_BYTES = 16_000_000
_ENTRY_BYTES = 1000  # so that missing pictures count too


class Look(NamedTuple):
    blur: int  # a strength, or 0 for none
    greyscale: bool


class Picture(NamedTuple):
    thumbnail: Thumbnail
    look: Look
    long_side: int


def with_look(image: QImage, look: Look, long_side: int) -> QImage:
    """Blurred, or else reduced if it is much too large, since a painter would skip pixels."""
    if look.blur:
        image = image.convertToFormat(QImage.Format.Format_RGB32)
        bits = image.constBits().asstring(image.sizeInBytes())  # type: ignore[union-attr]
        small = blur(np.frombuffer(bits, np.uint8).reshape(image.height(), -1, 4), look.blur)
        height, width, _ = small.shape
        image = QImage(small.tobytes(), width, height, QImage.Format.Format_RGB32).copy()
    elif max(image.width(), image.height()) > 1.5 * long_side:
        smoothly = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        image = image.scaled(max(long_side, 1), max(long_side, 1), *smoothly)
    if look.greyscale:
        image = image.convertToFormat(QImage.Format.Format_Grayscale8)
    return image.convertToFormat(QImage.Format.Format_RGB32)


def stored_image(library: Library, source: Thumbnail) -> QImage:
    """Null if there is none. An error, raised at each paint, would be reported for ever."""
    with suppress(LibraryError):
        return QImage.fromData(library.thumbnail(source.sha256, source.keyframe) or b"", "JPEG")
    return QImage()


class Thumbnails(QObject):
    """A cache of bounded size, from which the pictures that were used longest ago go first.

    What the views want now is always kept, or a large screen would reload it without end.
    """

    arrived = pyqtSignal()

    def __init__(self, runner: TaskRunner, library_path: Path) -> None:
        super().__init__()
        self._task, self._library_path = runner.new_task(), library_path
        self._library: Library | None = None  # used by the thread only
        self._lock = threading.Lock()
        self._cache: OrderedDict[Picture, QImage] = OrderedDict()
        self.bytes = 0
        self._wanted: dict[int, deque[Picture]] = {}
        self._kept: dict[int, list[Picture]] = {}
        self._thread = SerialThread("vidfilter thumbnails", self._close_library)

    def get(self, picture: Picture) -> QImage | None:
        """None until it is loaded, and a null image if the library has no such thumbnail."""
        with self._lock:
            if picture in self._cache:
                self._cache.move_to_end(picture)
            return self._cache.get(picture)

    def want(self, asker: object, pictures: Iterable[Picture]) -> None:
        """Load these in order, in place of what the asker wanted before."""
        with self._lock:
            kept = self._kept[id(asker)] = list(pictures)
            missing = deque(picture for picture in kept if picture not in self._cache)
            self._wanted[id(asker)] = missing
        if missing:
            self._thread.submit(self._load_wanted)

    def _load_wanted(self) -> None:
        while not self._task.cancelled.is_set():
            with self._lock:
                if not (queue := min(filter(None, self._wanted.values()), key=len, default=None)):
                    return
                if (picture := queue.popleft()) in self._cache:
                    continue
            self._store(picture, self._load(picture))
            self._task.post(self.arrived.emit)

    def _load(self, picture: Picture) -> QImage:
        try:
            self._library = self._library or Library(self._library_path, read_only=True)
        except LibraryError:  # the poll of the library reports it
            return QImage()
        image = stored_image(self._library, picture.thumbnail)
        return image if image.isNull() else with_look(image, picture.look, picture.long_side)

    def _store(self, picture: Picture, image: QImage) -> None:
        with self._lock:
            self._cache[picture] = image
            self.bytes += image.sizeInBytes() + _ENTRY_BYTES
            while self.bytes > _CACHE_BYTES and (old := self._oldest_unwanted()):
                self.bytes -= self._cache.pop(old).sizeInBytes() + _ENTRY_BYTES

    def _oldest_unwanted(self) -> Picture | None:
        kept = set(chain.from_iterable(self._kept.values()))
        return next((picture for picture in self._cache if picture not in kept), None)

    def _close_library(self) -> None:
        if self._library:
            self._library.close()

    def close(self) -> None:
        self._task.abandon()
        self._thread.close()
