"""A folder that `filter` writes to, on a disk or at a URL."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.buckets import list_objects, new_object, remove_object
from vidfilter.fs.elsewhere import is_url, path_text
from vidfilter.fs.files import Stamp
from vidfilter.fs.folders import sync_file
from vidfilter.fs.outputs import write_errors
from vidfilter.fs.walk import FoundFile, every_file

STATE = ".vidfilter"  # loaders pass over what is hidden


@dataclass(frozen=True)
class Output:
    """Unfinished files lie in `state`, under names that begin with their `writer`'s."""

    root: Path
    state: str = STATE
    writer: str = ""

    def path(self, name: str) -> Path:
        return Path(f"{self.root}/{name}")

    def listing(self) -> dict[str, Stamp]:
        if is_url(self.root):
            with self._named():
                files = list_objects(self.root) or {}
        else:
            files = dict(every_file(self.root).files if os.path.exists(self.root) else ())
        if self.root in files:
            raise VidfilterError(f"{path_text(self.root)} is not a folder")
        return {path.relative_to(self.root).as_posix(): stamp for path, stamp in files.items()}

    @contextmanager
    def create(self, name: str, like: FoundFile | None = None) -> Iterator[BinaryIO]:
        """It appears whole or not at all, and is open to no one to whom `like` is shut."""
        target = self.path(name)
        if is_url(target):
            with new_object(target, like.stamp.size if like else 0) as file:
                yield file
            return
        part = self.path(f"{self.state}/{self.writer}.{uuid.uuid4().hex}.part")
        with write_errors(target):
            part.parent.mkdir(parents=True, exist_ok=True)
            try:
                with part.open("xb") as file:
                    if like and not is_url(like.path):
                        with suppress(OSError):
                            part.chmod(like.path.stat().st_mode & 0o777 | 0o600)
                    yield file
                    file.flush()
                    sync_file(file.fileno())
                target.parent.mkdir(parents=True, exist_ok=True)
                part.replace(target)
            finally:
                part.unlink(missing_ok=True)

    def write(self, name: str, data: bytes) -> None:
        with self._named(), self.create(name) as file:
            file.write(data)

    def remove(self, name: str) -> None:
        with self._named(), write_errors(path := self.path(name)):
            if is_url(path):
                remove_object(path)
            else:
                path.unlink(missing_ok=True)

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            raise VidfilterError(f"{path_text(self.root)}: {error}") from None
