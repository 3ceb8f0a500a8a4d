"""Copying items out of their containers. A worker reads them, since a file may crash its reader."""

import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from vidfilter.errors import UnreadableError
from vidfilter.fs.extensions import is_disk, kind_by_name, kind_of_format
from vidfilter.fs.files import cause_of
from vidfilter.fs.folders import sync_file
from vidfilter.fs.private import create_private_file
from vidfilter.library import Library
from vidfilter.media.source import OnDisk, Source
from vidfilter.results import VideoResult
from vidfilter.workers.scheduler import run_tasks
from vidfilter.workers.tasks import Context, Pool, TaskFailure

_SUFFIXES = {"jpeg": "jpg", "heif": "heic", "matroska": "mkv", "mpeg-ts": "ts", "mpeg": "mpg"}
_SUFFIXES |= {"jpeg 2000": "jp2", "jpeg xl": "jxl", "quicktime": "mov", "h.264": "h264"}
# What some system cannot have in a name, or takes for another place or a device.
_UNFIT = re.compile(
    r'[\\:*?"<>|]|[. ](?=[. ]*\Z)|\A(?=(?i:con|prn|aux|nul|com\d|lpt\d) *(\.|\Z))|\A\Z'
)
_MOST_NAME_BYTES, _MOST_FOLDERS = 200, 16


def with_own_bytes(library: Library, file: VideoResult, part: VideoResult) -> VideoResult:
    """An item itself or, for a PDF's page, a track or a locked member, what it lies in."""
    if not file.md5:  # a record from release 2 does not tell, but the copy's hash will
        return part
    name = part.item or ""
    while not part.md5 and (name := name.rpartition("/")[0]):
        part = library.part_at(file.path, name) or part
    return part if part.item and (part.md5 or is_disk(file.format)) else file.own


def item_path(part: VideoResult) -> Path:
    """A relative path that leads nowhere else. It gets an extension if it has no telling one."""
    *folders, name = (_fit(name) for name in (part.item or "").split("/"))
    kind = kind_of_format(part.format)
    word = (part.format or "").removesuffix(f" {kind}").lower()
    suffix = f".{_SUFFIXES.get(word, word)}"
    if not kind_by_name(name) and kind_by_name(f"a{suffix}"):
        name += suffix
    return Path(*folders[:_MOST_FOLDERS], name)


def fit_path(shown: str) -> Path:
    """For a path from an exhibit. Only the exhibit's own name has not been a file's."""
    exhibit, *names = shown.split("/")
    return Path(_fit(exhibit), *names)


def _fit(name: str) -> str:
    return _UNFIT.sub("_", name.encode()[-_MOST_NAME_BYTES:].decode(errors="ignore"))


@dataclass(frozen=True)
class _CopyItems:
    """Gives why each item that it could not copy failed."""

    container: Path
    copies: Mapping[str, Path]

    def __call__(self, context: Context) -> dict[str, str]:
        context.loading()
        from vidfilter.media.named_items import NO_SUCH_ITEM, open_items

        context.progress()
        failures, rest = dict[str, str](), dict(self.copies)
        try:
            with (
                OnDisk(self.container).open(context.progress) as file,
                closing(open_items(file, self.copies)) as items,
            ):
                while rest and (found := next(items, None)):
                    try:
                        if copy := rest.pop(found[0], None):
                            _write(copy, found[1])
                    except (UnreadableError, OSError) as error:
                        failures[found[0]] = cause_of(error)
        except UnreadableError as error:
            return failures | dict.fromkeys(rest, str(error))
        return failures | dict.fromkeys(rest, NO_SUCH_ITEM)


def _write(copy: Path, item: Source) -> None:
    create_private_file(copy)
    with copy.open("wb") as stream:
        stream.writelines(item.chunks())
        stream.flush()
        sync_file(stream.fileno())


def copy_items(pool: Pool, container: Path, copies: Mapping[str, Path]) -> dict[str, str]:
    """Write each item to a new file, in one pass. Returns the causes of failures, by item."""
    ((_, outcome),) = run_tasks(pool, [(None, _CopyItems(container, copies))])
    return dict.fromkeys(copies, outcome.cause) if isinstance(outcome, TaskFailure) else outcome
