"""The one way from a source to the items in it, whatever its format."""

import hashlib
import importlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from vidfilter.errors import UnreadableError
from vidfilter.fs.extensions import (
    FOUND_NOTHING,
    SKIP_REASONS,
    STORES,
    claimed_kind,
    kind_by_name,
    kind_of_format,
)
from vidfilter.fs.hashes import Hasher, Hashes
from vidfilter.media import metadata
from vidfilter.media.carving.carver import IS_PIECE, carve, finds_in, gaps
from vidfilter.media.containers.item import (
    MAX_DEPTH,
    TOO_DEEP,
    Allowance,
    Item,
    LimitReached,
    Member,
    as_damage,
    no_reader,
    unique_name,
)
from vidfilter.media.formats import (
    CARVER,
    HEAD_BYTES,
    PICTURE,
    PIECE,
    UNKNOWN,
    VIDEO,
    Format,
    format_of,
)
from vidfilter.media.source import CHUNK, Chunks, Locator, OnDisk, Part, Source, root_of
from vidfilter.media.spool import NoRoom, spooled
from vidfilter.results import Metadata, Unexamined

_NEEDS_FILE = ("rar.items", "database.items")  # their libraries would hold a range in memory


def items_of(source: Source, format: Format, allowance: Allowance) -> Iterator[Item]:
    """One level, each under a name of its own. Raises UnreadableError if some may be missing."""
    names: Counter[str] = Counter()
    claim = format.is_plain and false_claim(source, format)

    def named(items: Iterator[Item]) -> Iterator[Item]:
        nonlocal claim
        with as_damage():
            for item in items:
                if claim and item.place and 2 * item.place.size > source.size:  # only wrapped
                    claim = claim != kind_of_format(format_of(item.place).name) and claim
                yield item._replace(name=unique_name(item.name, names))

    try:
        yield from named(_listed(source, format, allowance))
    except UnreadableError:
        if not (names or format.is_plain or format.reader in (PICTURE, VIDEO, CARVER)):
            with suppress(UnreadableError):  # what cannot be opened at all stays unread
                yield from named(carve(source, [(0, 1)]))
        raise
    if claim:
        nothing = describe_nothing(source, format, why_nothing(source))
        raise UnreadableError("its start is damaged, or of no known format" if names else nothing)


def _listed(source: Source, format: Format, allowance: Allowance) -> Iterator[Item]:
    if not format.reader:
        raise UnreadableError(IS_PIECE if format.name == PIECE else no_reader(f"{format.name}s"))
    module, function = format.reader.split(".")
    reader = getattr(importlib.import_module(f"vidfilter.media.containers.{module}"), function)
    yield from reader(source, allowance)


def false_claim(source: Source, format: Format) -> str | None:
    """The kind that a plain file's name claims. Programs save markup under a document's name."""
    claim = claimed_kind(source.name, source.read_at(0, HEAD_BYTES)) if source.size else None
    is_usual = claim == "sound" or (claim == "document" and format is not UNKNOWN)
    return None if is_usual or format.name in STORES else claim


def why_nothing(source: Source) -> str:
    """The key in SKIP_REASONS for a file in which nothing was found."""
    # 128 random bytes hold about 100 different ones, which spares most files the full test.
    if source.size < 1024 or len(set(source.read_at(source.size // 2, 128))) < 72:
        return "content"
    samples = [
        source.read_at(at, 1024) for at in range(0, source.size - 1023, max(source.size // 8, 1024))
    ]
    counts = [np.bincount(np.frombuffer(sample, np.uint8)) for sample in samples]
    # In most of it, two bytes are hardly more often equal than in random data, which gives 1.25.
    likeness = sorted(256 * (one @ one) / 1024**2 for one in counts)[len(counts) // 2]
    return "encrypted" if likeness < 1.85 else "content"


def describe_nothing(source: Source, format: Format, reason: str) -> str:
    """The message for a plain file in which nothing was found."""
    if not source.size:
        return "the file is empty"
    return SKIP_REASONS[reason] + (", despite its name" if false_claim(source, format) else "")


def look(source: Source, wanted: Collection[str]) -> str:
    """The kind of a file's content or, if it holds nothing, why: a key of SKIP_REASONS.

    A plain file is of the kind of what it holds, if possible a `wanted` one.
    """
    if not (format := format_of(source)).is_plain:
        return _kind(source, format)
    if claim := false_claim(source, format):
        return claim
    kind = _kind_held(source, format, wanted)
    return kind if kind in FOUND_NOTHING else kind_of_format(format.name) or kind


def holds_nothing(source: Source, format: Format) -> str | None:
    """For a plain file: why it cannot be vouched for, if nothing is found in it.

    A database, or markup under a document's name, was read as what it is.
    """
    is_named_so = format is not UNKNOWN and kind_by_name(source.name) == "document"
    if format.name in STORES or is_named_so:
        return None
    kind = _kind_held(source, format, ("picture", "video"))
    return kind if kind in FOUND_NOTHING else None


def _kind_held(source: Source, format: Format, wanted: Collection[str]) -> str:
    kind = None
    try:
        # Most files are small and hold nothing, and this is the quickest way to tell.
        if source.size <= CHUNK and format.reader == CARVER and not any(finds_in(source)):
            return why_nothing(source)
        for kind in _kinds_in(source, format, Unpacker(Allowance.for_file(source.size)), 0):
            if kind in wanted:
                break
    except (UnreadableError, LimitReached):
        return "video"  # reading it tells more
    return kind or (why_nothing(source) if format.reader == CARVER else "content")


def _kind(source: Source, format: Format) -> str:
    """Sound counts as video, and so do GIF and APNG, as they do by their extensions."""
    is_apng = (
        format.name == "PNG picture" and b"acTL" in source.read_at(0, 1 << 16).partition(b"IDAT")[0]
    )
    return (
        "video"
        if is_apng or format.name == "GIF picture"
        else kind_of_format(format.name) or "video"
    )


def _kinds_in(source: Source, format: Format, unpacker: "Unpacker", depth: int) -> Iterator[str]:
    for member in unpacker.members(source, format):
        if member.failure or not member.locator or depth == MAX_DEPTH:
            raise UnreadableError(member.failure)
        with member.locator.open(source.on_progress) as content:
            if (inner := format_of(content)).reader in (PICTURE, VIDEO):
                yield _kind(content, inner)
            else:
                yield from _kinds_in(content, inner, unpacker, depth + 1)


def _no_folder() -> Path:
    raise NoRoom("there is no temporary folder")


class Unpacker:
    """Gives the members of one file, and notes in `unexamined` those that hold nothing.

    A plain member is searched at once, so that only what was found in it is handed on.
    """

    def __init__(
        self, allowance: Allowance, folder: Callable[[], Path] = _no_folder, describe: bool = False
    ) -> None:
        """Only if it is to `describe` them do members have metadata."""
        self.allowance, self._folder, self._describe = allowance, folder, describe
        self.unexamined: list[Unexamined] = []

    def members(self, source: Source, format: Format, sha256: str = "") -> Iterator[Member]:
        """The receiver discards each. Raises UnreadableError or LimitReached."""
        return self._members(source, format, sha256, root_of(source.locator), [], set(), {})

    def described(self, member: Member, content: Source, format: Format) -> Member:
        if not self._describe:
            return member._replace(metadata={})
        own = metadata.of_picture(content, format.name) if format.reader == PICTURE else {}
        return member._replace(metadata={**member.metadata, **own})

    def _members(
        self,
        source: Source,
        format: Format,
        sha256: str,
        root: Locator,
        outer: list[str],
        listed: set[str | None],
        facts: Metadata,
    ) -> Iterator[Member]:
        if len(outer) > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        carved = []
        for item in items_of(source, format, self.allowance):
            self.allowance = self.allowance.less(1, 0)
            if format is UNKNOWN and item.place and isinstance(part := item.place.locator, Part):
                carved.append((part.start, part.start + part.size))
            locator, member = self.stored(item, root, source)
            if item.role == "view":
                digest = hashlib.sha256(f"{sha256} {item.name}".encode()).hexdigest()
                member = member._replace(hashes=Hashes(digest))
            names, known = [*outer, item.name], {**facts, **item.metadata}
            member = member._replace(name="/".join(names), metadata=known)
            with ExitStack() as cleanup:
                cleanup.callback(member.discard)
                if item.role == "carved" and member.sha256 in listed:
                    continue
                with locator.open(source.on_progress) as content:
                    if (inner := format_of(content)).is_plain:
                        found = self._members(content, inner, "", root, names, listed, known)
                        yield from self._searched(member, content, found, item.role == "member")
                        continue
                    member = self.described(member, content, inner)
                cleanup.pop_all()
            if item.role != "carved":
                listed.add(member.sha256)
            yield member
        # A find must not take away the word that the rest could not be seen through.
        if carved and (rest := list(gaps(carved, source.size))):
            start, end = max(rest, key=lambda gap: gap[1] - gap[0])
            if (reason := why_nothing(source.part(start, end))) == "encrypted":
                name = "/".join([*outer, f"data at byte {start}"])
                self.unexamined.append(Unexamined(name, end - start, reason))

    def _searched(
        self, plain: Member, content: Source, found: Iterator[Member], is_named: bool
    ) -> Iterator[Member]:
        failure, is_empty = plain.failure, True
        try:
            for member in found:
                is_empty = False
                yield member
        except UnreadableError as error:
            failure = failure or str(error)
        if failure:
            yield Member(
                plain.name, None, plain.size, None if plain.failure else plain.hashes, failure
            )
        elif is_empty and is_named and plain.size:
            self.unexamined.append(Unexamined(plain.name, plain.size, why_nothing(content)))

    def stored(self, item: Item, root: Locator, container: Source) -> tuple[Locator, Member]:
        """Checked and hashed, and kept in memory or on disk unless it lies in `root` as it is."""
        place, digest, size, failure = item.place, Hasher(), 0, None

        def chunks() -> Chunks:
            nonlocal size, failure
            try:
                with as_damage():
                    for chunk in (
                        place.chunks() if place and item.chunks is None else item.chunks or ()
                    ):
                        self.allowance = self.allowance.less(0, len(chunk))
                        container.on_progress()
                        digest.update(chunk)
                        size += len(chunk)
                        yield chunk
            except UnreadableError as error:
                failure = str(error)

        locator: Locator
        if place and isinstance(part := place.locator, Part) and _stays_in_place(place, root):
            for _ in chunks():
                pass
            locator = replace(part, name=item.name)
        else:
            locator = spooled(chunks(), item.name, self._folder)
        return locator, Member(
            item.name, locator, size, digest.hashes(), failure, item.role == "cover"
        )


def _stays_in_place(place: Source, root: Locator) -> bool:
    """A range of what is in memory would take all of that along to each worker, and one of an
    object would be fetched again by each."""
    is_lasting = root_of(place.locator) is root and isinstance(root, OnDisk)
    return bool(place.track) or (is_lasting and is_read_in_place(place))


def is_read_in_place(place: Source) -> bool:
    return format_of(place).reader not in _NEEDS_FILE
