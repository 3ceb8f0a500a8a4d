"""A WebDataset shard. What stays is copied block by block, headers and all."""

import bz2
import gzip
import lzma
import tarfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from vidfilter.errors import PassingError, UnreadableError
from vidfilter.filtering.descriptions import ROW_FILES
from vidfilter.filtering.judge import Judge, Part, Sample
from vidfilter.fs.extensions import names_media, suffix_of
from vidfilter.media.containers import decompression
from vidfilter.media.containers.decompression import ChunkReader
from vidfilter.media.containers.item import as_damage
from vidfilter.media.containers.tar import Entry
from vidfilter.media.formats import format_of
from vidfilter.media.source import TRUNCATED, Source
from vidfilter.scan.given import Placeless
from vidfilter.text import printable

_ANY_MEDIA = (".image", ".img", ".video")  # WebDataset's names for one in any format
_MOST_HELD = 64  # members of one sample
# By the format's reader. Pictures hardly compress, so the quick levels lose little.
_COMPRESSIONS: dict[str | None, tuple[Any, Callable[[BinaryIO], Any]]] = {
    "tar.gzip": (decompression.gzip, partial(gzip.GzipFile, "", "wb", 3, mtime=0)),
    "tar.bzip2": (decompression.bzip2, partial(bz2.BZ2File, mode="wb")),
    "tar.xz": (decompression.xz, partial(lzma.LZMAFile, mode="wb", preset=1)),
    "tar.zstandard": (decompression.zstandard, partial(decompression.zstd.ZstdFile, mode="wb")),
}


class _Member(NamedTuple):
    entry: tarfile.TarInfo
    header: bytes
    data: Placeless
    padding: bytes

    @property
    def key(self) -> str:
        """Its name up to the first dot, as WebDataset has it. macOS adds files that begin "._"."""
        folder, slash, name = self.entry.name.rpartition("/")
        return folder + slash + name.removeprefix("._").partition(".")[0]

    @property
    def part(self) -> Part:
        is_stored = self.entry.isreg() and not self.entry.issparse()
        content = self.data if is_stored else "it is a link, or is stored in pieces"
        name = self.entry.name
        return Part(name, content, names_media(name) or suffix_of(name) in _ANY_MEDIA)


class _Headers:
    """A file for tarfile, which keeps what that reads."""

    def __init__(self, content: ChunkReader) -> None:
        self._content, self.kept = content, b""

    def tell(self) -> int:
        return self._content.position

    def read(self, size: int) -> bytes:
        self.kept += (data := self._content.read(size))
        return data


def filter_tar(source: Source, output: BinaryIO, judge: Judge) -> None:
    packed = content = ChunkReader(source.chunks())
    unpack, pack = _COMPRESSIONS.get(format_of(source).reader, (None, nullcontext))
    if unpack:
        content = ChunkReader(decompression.joined(unpack, packed))
    samples, size = _samples(content, judge, lambda: packed.position / source.size), 0
    tables: dict[str, str] = {}
    with pack(output) as file:
        for sample, stays in judge.answers(samples):
            tables.update(
                (sample.key, one.name) for one in sample.parts if suffix_of(one.name) in ROW_FILES
            )
            for _, header, data, padding in sample.payload if stays else ():
                with data.locator.open(source.on_progress) as stored:
                    for chunk in chain([header], stored.chunks(), [padding]):
                        size += file.write(chunk)
        file.write(bytes((end := 2 * tarfile.BLOCKSIZE) + -(size + end) % tarfile.RECORDSIZE))
    _refuse_packed_folder(judge, tables)


def _refuse_packed_folder(judge: Judge, tables: dict[str, str]) -> None:
    """Its captions lie in tables or in other folders, and would outlast their pictures."""
    went = {Path(str(row.key)).name for row in judge.rows.values() if row.decision != "allow"}
    for key in (str(row.key) for row in judge.rows.values() if went and row.reason == "no_video"):
        if key in tables or Path(key).name in went:
            raise UnreadableError(
                f"it is no WebDataset, since {tables.get(key, key)} may describe what is to go;"
                " unpack it, and filter that folder"
            )


def _samples(content: ChunkReader, judge: Judge, fraction: Callable[[], float]) -> Iterator[Sample]:
    """Each run of members that have one key. Where `tar` has not sorted them, a sample has several.

    A name that comes again begins another sample, as in shards that were joined.
    """
    run, repeats = list[_Member](), Counter[str]()

    def sample(*failure: Part) -> Sample:
        key, first = run[0].key, run[0].entry
        is_extra = first.isdir() or key == first.name
        parts = [one.part for one in run if not one.entry.isdir()]
        repeats[first.name] += 1
        identity = (key, repeats[first.name], first.isdir())
        return Sample(key, identity, [*parts, *failure], fraction(), run, is_extra)

    try:
        for member in _members(content):
            if run and (member.key != run[0].key or len(run) == _MOST_HELD or run[0].entry.isdir()):
                yield sample()
                run = []
            run.append(member)
    except UnreadableError as error:
        if isinstance(error, PassingError) or not run:
            raise
        judge.damage = f"{error}, after {printable(run[-1].entry.name)}; the rest is left out"
        yield sample(Part(run[-1].entry.name, str(error), True))  # more of it may have followed
        return
    if run:
        yield sample()
    try:
        if any(chunk.strip(b"\0") for chunk in content.rest()):
            judge.damage = "something follows the end of the archive, and is left out"
    except UnreadableError as error:
        judge.damage = str(error)


def _members(content: ChunkReader) -> Iterator[_Member]:
    file: Any = _Headers(content)
    with as_damage():
        archive: Any = tarfile.TarFile(fileobj=file, tarinfo=Entry, encoding="utf-8")
        while entry := archive.next():
            archive.members.clear()
            header, file.kept, stored = file.kept, b"", archive.offset - content.position
            if entry.size < 0 or stored < 0:
                raise UnreadableError("damaged: a member's size is negative")
            data = Placeless(content.take(min(entry.size, stored)), entry.name)
            yield _Member(entry, header, data, b"".join(content.take(stored - data.size)))
    if file.kept != bytes(tarfile.BLOCKSIZE):  # tarfile takes damage for the end
        is_cut = len(file.kept) < tarfile.BLOCKSIZE
        raise UnreadableError(TRUNCATED if is_cut else "damaged: a member's header cannot be read")
