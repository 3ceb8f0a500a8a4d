"""Sources for tests, and what the readers list in them."""

from pathlib import Path

from vidfilter.media.containers.item import Allowance
from vidfilter.media.formats import format_of
from vidfilter.media.items import Unpacker, items_of
from vidfilter.media.source import Source


def source_at(path):
    return Source.of(Path(path).read_bytes(), str(path))


def format_name(path):
    return format_of(source_at(path)).name


def bytes_of(member):
    with member.locator.open() as source:
        return source.read_at(0, source.size)


def members_of(data, name="", allowance=None):
    """As a scan gets them: without those that hold nothing, and with what was carved from those."""
    source = Source.of(bytes(data), name)
    unpacker = Unpacker(allowance or Allowance.for_file(source.size))
    return list(unpacker.members(source, format_of(source)))


def found_in(data, name=""):
    """Each member's bytes by its name. None may have failed."""
    members = members_of(data, name)
    assert not [member.failure for member in members if member.failure]
    return {member.name: bytes_of(member) for member in members}


def listed(source, allowance):
    return items_of(source, format_of(source), allowance)
