"""Opening any file into its members, by what its content is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vidfilter.errors import UnreadableError
from vidfilter.fs.extensions import (
    TEXT_HEAD_BYTES,
    Kind,
    claimed_kind,
    kind_of_format,
    may_mislead,
)
from vidfilter.fs.files import Stamp, open_regular
from vidfilter.fs.temporary import temporary_folder
from vidfilter.media.containers.archives import archive_format, unpack_archive
from vidfilter.media.containers.destination import Allowance, Destination, Member, UnpackingStopped
from vidfilter.media.containers.parts import unpack_parts, wrapped
from vidfilter.media.pictures import picture_format
from vidfilter.media.source import FileAdapter, is_media


def kind_of_content(path: Path) -> Kind | None:
    """Sound, and a file that cannot be opened, count as video: reading it tells more.

    So do GIF and APNG, as they do by their extensions.
    """
    try:
        if format := picture_format(path) or archive_format(path):
            is_animation = format == "GIF picture" or (format == "PNG picture" and _is_apng(path))
            return "video" if is_animation else kind_of_format(format)
        if is_media(path):
            return "video"
        if held := wrapped(path, near_start=True):
            return kind_of_format(held.format)
        return claimed_kind(path.name, _head(path)) if may_mislead(path.name) else None
    except UnreadableError:
        return "video"


def _is_apng(path: Path) -> bool:
    return b"acTL" in _head(path, 1 << 16).partition(b"IDAT")[0]


def _head(path: Path, size: int = TEXT_HEAD_BYTES) -> bytes:
    with open_regular(path) as file:
        return FileAdapter(file).read(size)


def unpack(path: Path, destination: Destination, *, archives: bool) -> None:
    """Unpack one level. Raises UnreadableError or UnpackingStopped if members may be missing."""
    if not (format := archive_format(path)):
        unpack_parts(path, destination)
    elif archives or kind_of_format(format) == "disk image":  # which says why it cannot
        unpack_archive(path, destination)
    else:
        raise UnreadableError(f"this {format} was not opened, since the scan left out archives")


class _Found(BaseException):
    pass


@contextmanager
def unpacked_item(
    path: Path, item: str | None, on_progress: Callable[[float], None]
) -> Iterator[Path]:
    """A temporary copy of one item, or without an `item` the file itself."""
    if item is None:
        yield path
        return
    allowance = Allowance.for_file(Stamp.of(path).size)
    with temporary_folder() as folder:
        while item:
            member = _member_holding(path, item, folder, allowance, on_progress)
            if not member.file:
                raise UnreadableError(member.failure)
            path, item = member.file, item[len(member.name) + 1 :]
        yield path


def _member_holding(
    path: Path, item: str, folder: Path, allowance: Allowance, on_progress: Callable[[float], None]
) -> Member:
    def holds(name: str) -> bool:
        return f"{item}/".startswith(f"{name}/")

    def take(member: Member) -> None:
        if holds(member.name):
            raise _Found(member)

    try:
        unpack(path, Destination(folder, allowance, take, on_progress, holds), archives=True)
    except _Found as found:
        return found.args[0]
    except UnpackingStopped as error:
        raise UnreadableError(str(error)) from None
    raise UnreadableError("it no longer holds that item")
