"""Each exhibit and disk image of a report, with its hashes and counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from vidfilter.fs.extensions import is_disk
from vidfilter.fs.hashes import Hasher, Hashes
from vidfilter.library import Library
from vidfilter.operations.report.scope import Scope
from vidfilter.results import VideoResult
from vidfilter.standings import Standing


class Counts(NamedTuple):
    """Of pictures and videos, wherever they lie, and of what is held without showing one."""

    places: Counter[Standing]
    distinct: dict[Standing, int]
    all_distinct: int
    deleted: int

    @classmethod
    def of(cls, files: Iterable[VideoResult]) -> "Counts":
        parts = [part for file in files for part in counted_parts(file)]
        contents = defaultdict(set)
        for part in parts:
            contents[part.standing].add(part.content or part.location)
        return cls(
            Counter(part.standing for part in parts),
            {standing: len(its) for standing, its in contents.items()},
            len(set().union(*contents.values())),
            sum(part.deleted for part in parts),
        )


def counted_parts(file: VideoResult) -> list[VideoResult]:
    """A container that stands as one of its items does is not counted beside it."""
    holders = {(folder, item.standing) for item in file.items for folder in (None, *item.folders)}
    return [
        part
        for part in file.parts
        if part.scores
        or not (part.standing == "no_picture" or (part.item, part.standing) in holders)
    ]


class Image(NamedTuple):
    file: VideoResult
    path: str
    note: str | None


class Evidence(NamedTuple):
    """A folder's `listing` is the hashes of the list of its files' hashes."""

    name: str
    files: int
    size: int
    listing: Hashes | None
    images: list[Image]  # or the one file that the exhibit is
    counts: Counts


def evidence_in(library: Library, scope: Scope) -> list[Evidence]:
    """A disk image outside any exhibit stands by itself."""
    groups: dict[str, list[tuple[VideoResult, str]]] = defaultdict(list)
    for file in scope.files:
        path = scope.name(file) or ""
        if found := scope.exhibit_paths.find(path):
            groups[found[0]].append((file, path))
        elif is_disk(file.format):
            groups[path].append((file, path))
    alone = {one.name for one in scope.exhibit_paths.exhibits if one.is_file}
    evidence = []
    for name, its in sorted(groups.items()):
        files, is_file = [file for file, _ in its], name in alone or name == its[0][1]
        lines = sorted(f"{file.sha256}\n".encode() for file in files if file.sha256)
        images = [
            Image(file, path, library.disk_note(file.sha256))
            for file, path in its
            if is_file or is_disk(file.format)
        ]
        size, listing = (
            sum(file.size or 0 for file in files),
            None if is_file else Hasher(lines).hashes(),
        )
        evidence.append(Evidence(name, len(files), size, listing, images, Counts.of(files)))
    return evidence
