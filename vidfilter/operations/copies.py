"""Listing the files that show the same footage, and rejecting a match."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from vidfilter.errors import VidfilterError
from vidfilter.library import Library
from vidfilter.library.copies.listing import Side
from vidfilter.library.places import Place

# Of more identical files than this, the others are paired only with these, so the list stays short.
_PAIRED_PLACES = 8


class CopyRecord(NamedTuple):
    """Two files, or items in them. `coverage` is how much of the first the second shows."""

    path: str
    other_path: str
    start_s: float
    end_s: float
    other_start_s: float
    other_end_s: float
    coverage: float
    other_coverage: float
    item: str | None
    other_item: str | None
    sha256: str
    other_sha256: str


def _record(place: Place, other_place: Place, side: Side, other: Side) -> CopyRecord:
    return CopyRecord(
        *(place.path, other_place.path, side.start_s, side.end_s, other.start_s, other.end_s),
        *(side.coverage, other.coverage, place.item, other_place.item, side.sha256, other.sha256),
    )


def all_copies(library: Library) -> Iterator[CopyRecord]:
    """Each pair once, judged or not. Identical files are among them, with equal hashes."""

    @lru_cache(4096)
    def places_of(sha256: str) -> list[Place]:
        return sorted(library.places_of(sha256), key=lambda place: (place.path, place.item or ""))

    with library.reading():
        for whole in library.repeated_content():
            places = places_of(whole.sha256)
            for number, place in enumerate(places[:_PAIRED_PLACES], 1):
                yield from (_record(place, later, whole, whole) for later in places[number:])
        for side, other in library.matching_pairs():
            others = places_of(other.sha256)
            for number, place in enumerate(places_of(side.sha256)):
                paired = others if number < _PAIRED_PLACES else others[:_PAIRED_PLACES]
                yield from (_record(place, there, side, other) for there in paired)


def copies_of(library: Library, sha256: str) -> list[CopyRecord]:
    """From the first place of some content, to its other places and to those of its copies."""
    with library.reading():
        places = library.places_of(sha256)
        if not places:
            return []
        identical = [
            _record(places[0], there, whole, whole)
            for whole in library.repeated_content(sha256)
            for there in places[1:]
        ]
        return identical + [
            _record(places[0], there, side, other)
            for side, other in library.matching_pairs(sha256)
            for there in library.places_of(other.sha256)
        ]


def reject_match(library: Library, sha256: str, other_sha256: str, rejected: bool = True) -> None:
    """Say that the first is no copy of the second, nor the second of it; or take that back."""
    if sha256 == other_sha256:
        raise VidfilterError("these files are identical, so their match cannot be rejected")
    with library.writing():
        for content in (sha256, other_sha256):
            if not library.knows_content(content):
                raise VidfilterError(f"the library has no content with the hash {content}")
        library.set_rejected(sha256, other_sha256, rejected)
