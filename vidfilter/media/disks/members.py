"""From some of a disk's entries to its members. Each file is taken as it would be in a folder."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from vidfilter.errors import PassingError, UnreadableError
from vidfilter.fs.extensions import FOUND_NOTHING, wanted_kinds
from vidfilter.media.containers.item import Item, Member
from vidfilter.media.disks import free_space
from vidfilter.media.disks.entry import Entry
from vidfilter.media.formats import format_of
from vidfilter.media.items import Unpacker, look
from vidfilter.media.source import Part, Source, root_of
from vidfilter.results import Unexamined

_KINDS = wanted_kinds(images=True, archives=True)


def members_of(entries: Sequence[Entry], unpacker: Unpacker, image: Source) -> Iterator[Member]:
    """The receiver discards each. Raises PassingError or LimitReached."""
    for entry in entries:
        try:
            if entry.role == "unsearched":
                unpacker.unexamined.append(Unexamined(entry.name, entry.size, "free space"))
            elif entry.role != "file":
                yield from _carved(entry, unpacker, image)
            elif entry.locator:
                with entry.locator.open(image.on_progress) as file:
                    yield from _file(entry, file.part(0, file.size, entry.name), unpacker)
            else:
                yield Member(entry.name, None, entry.size, None, entry.failure)
        except PassingError:
            raise
        except UnreadableError as error:
            name = entry.name
            if isinstance(place := entry.locator, Part) and entry.role != "file":
                name += f"free space at byte {place.start}"
            yield Member(name, None, entry.size, None, entry.failure or str(error))


def _file(entry: Entry, file: Source, unpacker: Unpacker) -> Iterator[Member]:
    if not entry.failure and (reason := look(file, _KINDS)) in FOUND_NOTHING:
        unpacker.unexamined.append(Unexamined(entry.name, entry.size, reason))
        return
    member = _stored(Item(entry.name, place=file, metadata=entry.metadata), unpacker, file)
    yield member._replace(failure=entry.failure or member.failure)


def _carved(entry: Entry, unpacker: Unpacker, image: Source) -> Iterator[Member]:
    gap, deleted = entry.locator, entry.role == "free"
    assert isinstance(gap, Part)
    with gap.whole.open(image.on_progress) as disk:
        for item in free_space.carved(disk, entry.name, gap.start, gap.start + gap.size, deleted):
            yield _stored(item, unpacker, disk)._replace(deleted=deleted)


def _stored(item: Item, unpacker: Unpacker, container: Source) -> Member:
    unpacker.allowance = unpacker.allowance.less(1, 0)
    locator, member = unpacker.stored(item, root_of(container.locator), container)
    with ExitStack() as cleanup:
        cleanup.callback(member.discard)
        with locator.open(container.on_progress) as content:
            member = member._replace(metadata=item.metadata)
            member = unpacker.described(member, content, format_of(content))
        cleanup.pop_all()
    return member
