"""Opening items by their names, in one pass. No other is unpacked that need not be."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from vidfilter.errors import UnreadableError
from vidfilter.fs.extensions import is_disk
from vidfilter.fs.temporary import temporary_folder
from vidfilter.media.containers.item import Allowance, Item, LimitReached
from vidfilter.media.disks import free_space
from vidfilter.media.formats import format_of
from vidfilter.media.items import Unpacker, is_read_in_place, items_of
from vidfilter.media.source import InMemory, Source

NO_SUCH_ITEM = "it no longer holds that item; scan it again"
_Found = Generator[tuple[str, Source], None, None]


@contextmanager
def open_item(source: Source, name: str | None) -> Iterator[Source]:
    """One item, or without a `name` the source itself."""
    with closing(open_items(source, [name or ""])) as matches:
        if not (found := next(matches, None) if name else ("", source)):
            raise UnreadableError(NO_SUCH_ITEM)
        yield found[1]


def open_items(source: Source, names: Collection[str]) -> _Found:
    """Each lasts until the next is asked for. Raises UnreadableError if some may be missing."""
    with ExitStack() as stack:
        folder = cache(lambda: stack.enter_context(temporary_folder()))
        try:
            yield from _named(source, sorted(names), folder)
        except LimitReached as error:
            raise UnreadableError(str(error)) from None


def _starting(names: list[str], start: str) -> list[str]:
    return names[bisect_left(names, start) : bisect_left(names, f"{start}\U0010ffff")]


def _named(source: Source, names: list[str], folder: Callable[[], Path]) -> _Found:
    format, allowance = format_of(source), Allowance.for_file(source.size)
    if is_disk(format.name):
        items, allowance = _in_disk(source, format.name, names), Allowance.for_disk(source.size)
    else:
        items = items_of(source, format, allowance)
    unpacker = Unpacker(allowance, folder)
    for item in items:
        inner = [name[len(item.name) + 1 :] for name in _starting(names, f"{item.name}/")]
        is_named = _starting(names, item.name)[:1] == [item.name]
        if not (inner or is_named):
            continue
        # A folder may have a file's name, and one damaged item must not cost the others.
        with ExitStack() as stack, suppress(UnreadableError):
            if item.place and is_read_in_place(item.place):
                content = replace(item.place, name=item.name)
            else:
                locator, member = unpacker.stored(item, InMemory(b""), source)
                stack.callback(member.discard)
                if member.failure and not member.size:
                    continue
                content = stack.enter_context(locator.open(source.on_progress))
            if is_named:
                yield item.name, content
            if inner:
                with closing(_named(content, inner, folder)) as found:
                    yield from ((f"{item.name}/{name}", one) for name, one in found)


def _in_disk(image: Source, format: str, names: list[str]) -> Iterator[Item]:
    from vidfilter.media.disks.listing import Listing

    listing = Listing(image, format, wanted=lambda name: bool(_starting(names, name)))
    finds = {item.name: item for name in names for item in free_space.named(listing.disk, name)}
    yield from finds.values()
    for entry in listing.files():
        if entry.locator:
            with entry.locator.open(image.on_progress) as file:
                yield Item(entry.name, place=file.part(0, file.size, entry.name))
