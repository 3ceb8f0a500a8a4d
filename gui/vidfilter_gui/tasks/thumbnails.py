"""Thumbnails as they are shown: read, decoded and blurred in the background."""

from collections import OrderedDict
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from PyQt5.QtCore import QObject, Qt, QTimer, pyqtSignal
from PyQt5.QtGui import QImage

from vidfilter.errors import LibraryError
from vidfilter.library import Library
from vidfilter.media.blur import blur
from vidfilter_gui.state.overview import Thumbnail
from vidfilter_gui.tasks.background import Background, Task, ignore

_CACHE_BYTES = 16_000_000
_ANNOUNCE_MS = 30  # a repaint for each picture would slow the loading of the others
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


def stored_image(library: Library, source: Thumbnail | None) -> QImage:
    """Null if there is none. An error, raised at each paint, would be reported for ever."""
    with suppress(LibraryError):
        jpeg = source and library.thumbnail(source.sha256, source.keyframe)
        return QImage.fromData(jpeg or b"", "JPEG")
    return QImage()


class Thumbnails(QObject):
    """A cache of bounded size, from which the pictures that were used longest ago go first.

    What the views want now is always kept, or a large screen would reload it without end.
    """

    arrived = pyqtSignal()

    def __init__(self, background: Background) -> None:
        super().__init__()
        self._background = background
        self._cache: OrderedDict[Picture, QImage] = OrderedDict()
        self.bytes = 0
        self._wanted: dict[str, list[Picture]] = {}  # by the view that asked
        self._announcing = QTimer(self)
        self._announcing.setSingleShot(True)
        self._announcing.timeout.connect(self.arrived)

    def get(self, picture: Picture) -> QImage | None:
        """None until it is loaded, and a null image if the library has no such thumbnail."""
        if picture in self._cache:
            self._cache.move_to_end(picture)
        return self._cache.get(picture)

    def want(self, view: str, pictures: list[Picture]) -> None:
        """Load these in order, in place of what the view wanted before."""
        is_new, self._wanted[view] = pictures != self._wanted.get(view), pictures
        if is_new and (missing := [one for one in pictures if one not in self._cache]):
            load = partial(self._load, missing)
            # The poll reports a library that cannot be read.
            self._background.start(load, failed=ignore, lane=f"{view} thumbnails", replace=True)

    def _load(self, pictures: list[Picture], task: Task) -> None:
        for picture in pictures:
            task.checkpoint()
            image = stored_image(task.library, picture.thumbnail)
            shown = image if image.isNull() else with_look(image, picture.look, picture.long_side)
            task.post(self._store, picture, shown)

    def _store(self, picture: Picture, image: QImage) -> None:
        if picture not in self._cache:
            self._cache[picture] = image
            self.bytes += image.sizeInBytes() + _ENTRY_BYTES
        while self.bytes > _CACHE_BYTES and (old := self._oldest_unwanted()):
            self.bytes -= self._cache.pop(old).sizeInBytes() + _ENTRY_BYTES
        if not self._announcing.isActive():
            self._announcing.start(_ANNOUNCE_MS)

    def _oldest_unwanted(self) -> Picture | None:
        kept = set(chain.from_iterable(self._wanted.values()))
        return next((picture for picture in self._cache if picture not in kept), None)
