"""From what a program hands to a Scanner, to a source that a worker can open."""

import io
import os
import weakref
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageFile, ImageOps

from vidfilter.errors import PassingError, UnreadableError, VidfilterError
from vidfilter.fs.elsewhere import place_of, upload_path
from vidfilter.fs.files import absolute, as_unreadable
from vidfilter.fs.hashes import Hasher
from vidfilter.fs.temporary import temporary_folder
from vidfilter.fs.walk import FoundFile
from vidfilter.media.containers.item import as_damage
from vidfilter.media.source import CHUNK, OnDisk
from vidfilter.media.spool import NoRoom, spooled

Scannable = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | Image.Image | np.ndarray
)
NO_PATH = Path("-")


class Placeless:
    """Bytes that lie at no path. Any temporary copy lasts as this object does, or to `discard`.

    They need none if they lie in a file that is `kept`.
    """

    def __init__(self, chunks: Iterable[bytes], name: str = "", kept: OnDisk | None = None) -> None:
        self.size, self._digest, folders = 0, Hasher(), ExitStack()
        self.discard = weakref.finalize(self, folders.close)
        counted = map(self._counted, chunks)
        try:
            if kept:
                deque(counted, maxlen=0)
            self.locator = kept or spooled(
                counted, name, lambda: folders.enter_context(temporary_folder())
            )
        except BaseException as error:
            self.discard()
            if isinstance(error, NoRoom):
                raise PassingError(str(error)) from None
            raise
        self.hashes, self.path = self._digest.hashes(), NO_PATH
        self.sha256 = self.hashes.sha256

    @property
    def is_on_disk(self) -> bool:
        return isinstance(self.locator, OnDisk)

    def _counted(self, chunk: bytes) -> bytes:
        self.size += len(chunk)
        self._digest.update(chunk)
        return chunk


class Upload(Placeless):
    """Bytes that get a record, under their hash and the caller's id."""

    def __init__(self, chunks: Iterable[bytes], id: str | None = None) -> None:
        super().__init__(chunks)
        self.path = upload_path(self.sha256, id)


def path_of(given: str | os.PathLike[str]) -> Path:
    return absolute(place_of(os.fspath(given)))


def as_source(given: Scannable) -> FoundFile | Placeless:
    """Raises UnreadableError if it cannot be read, and VidfilterError if it is no source at all."""
    if isinstance(given, str | os.PathLike):
        return FoundFile.at(path_of(given))
    if isinstance(given, bytes | bytearray | memoryview):
        return Placeless([bytes(given)])
    if isinstance(given, np.ndarray):
        if (
            given.dtype != np.uint8
            or not given.size
            or given.shape[2:] not in ((), (3,), (4,))
            or given.ndim < 2
        ):
            raise VidfilterError(
                "an array must be of uint8, with the shape (height, width, 3) for RGB,"
                f" not of {given.dtype} with the shape {given.shape}"
            )
        given = Image.fromarray(np.ascontiguousarray(given))
    if isinstance(given, Image.Image):
        return _picture(given)
    if not hasattr(given, "read") or isinstance(given, io.TextIOBase):
        raise VidfilterError(
            "a source must be a path, a URL, bytes, a binary file, a PIL image or an array,"
            f" not {type(given).__name__}"
        )
    return _file(given)


def _file(file: Any) -> Placeless:
    """All of it, wherever it stands, since one that has just been written stands at its end."""
    name = getattr(file, "name", "")
    with as_damage(), ExitStack() as stack:
        if getattr(file, "seekable", bool)():
            stack.callback(file.seek, file.tell())
            file.seek(0)
        return Placeless(_chunks(file), name if isinstance(name, str) else "")


def _chunks(file: Any) -> Iterable[bytes]:
    while True:
        with as_unreadable():
            chunk = file.read(CHUNK)
        if not chunk:
            return
        yield chunk


def _picture(image: Image.Image) -> Placeless:
    """One that is only opened is read from its file: whole, by a worker, and with its hash."""
    if isinstance(image, ImageFile.ImageFile) and image._im is None:  # no pixel is loaded
        if not image.fp:
            raise UnreadableError("the image's file was closed before its pixels were loaded")
        if not image.tell():
            return _file(image.fp)
    with as_damage():
        upright = ImageOps.exif_transpose(image)
        if not upright.mode.startswith(("I", "F")):
            upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
        Image.fromarray(np.asarray(upright)).save(data := io.BytesIO(), "TIFF")  # without metadata
    return Placeless([data.getvalue()])
