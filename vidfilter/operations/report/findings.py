"""The files that a report lists, grouped by who or what says so, and the details of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from vidfilter.fs.files import SizeAndDates
from vidfilter.library import Library
from vidfilter.library.copies.listing import Side, matching_pairs
from vidfilter.library.history import Entry, entry_in_force, history_of
from vidfilter.library.lookup import Summary, result_of
from vidfilter.library.scans import stored_size_and_dates
from vidfilter.library.thumbnails import thumbnail
from vidfilter.library.verdicts import reviews
from vidfilter.operations.report.pictures import Picture, Pictures, page_picture
from vidfilter.operations.report.scope import Scope
from vidfilter.results import Keyframe, Segment, VideoResult, positive_segments

Basis = Literal["confirmed", "marked", "copy", "flagged", "doubtful"]
BASES: tuple[Basis, ...] = get_args(Basis)

ITEMS_IN_FULL = 10  # of one file; the others get a line each
MOST_RELATED = 8  # identical files, and copies, that are named for one finding
_MOST_PICTURES = 4
_PICTURES_A_PAGE = 8000  # beyond 2,000 findings each gets fewer, down to one


class Place(NamedTuple):
    """Another file or item. `path` is None outside the scope; `number` is that of its finding."""

    path: str | None
    item: str | None = None
    number: int | None = None


@dataclass(frozen=True)
class Part:
    """What is known of a file's own picture, or of one item."""

    result: VideoResult
    format: str | None
    basis: Basis | None
    judged: Entry | None  # who gave the present verdict
    history: list[Entry]  # empty if it would only repeat `judged`
    passages: list[Segment]
    marked: list[Segment]  # by a person
    marked_by: list[Entry]
    original: Place | None  # of a copy
    pictures: list[tuple[Keyframe, Picture]]
    identical: list[Place]
    identical_count: int
    copies: list[tuple[Place, Side, Side]]  # the other's place, this side and the other's
    copy_count: int


@dataclass(frozen=True)
class Finding:
    number: int
    path: str
    file: Summary
    stored: SizeAndDates
    own: Part
    items: list[Part]
    more_items: list[tuple[Summary, Basis, Entry | None]]


class Findings:
    """Call it all in one transaction. Details are read as the page asks for them."""

    def __init__(self, library: Library, scope: Scope, pictures: Pictures) -> None:
        self._library, self._scope, self._pictures = library, scope, pictures
        self._marked = {one.video for one in reviews(library) if "explicit" in one.own.values()}
        self.files: dict[Basis, list[Summary]] = {basis: [] for basis in BASES}
        for file in scope.files:
            if basis := self.basis(file):
                self.files[basis].append(file)
        listed = list(chain(*self.files.values()))
        self.numbers = {file.path: number for number, file in enumerate(listed, 1)}
        parts = sum(max(min(len(self._items(file)), ITEMS_IN_FULL), 1) for file in listed)
        self._pictures_a_part = min(max(_PICTURES_A_PAGE // (parts or 1), 1), _MOST_PICTURES)

    def basis(self, file: Summary) -> Basis | None:
        """Why a file or an item is listed. Having been left unread is no finding."""
        if file.verdict:
            return "confirmed" if file.verdict == "explicit" else None
        parts = [part for part in (file, *file.items) if part.verdict != "safe"]
        if any(part.video in self._marked for part in parts):
            return "marked"
        if file.decision == "allow":
            return None
        if file.reason == "copy":
            return "copy"
        if file.decision == "block":
            return "flagged"
        # The reason `unread` outranks a score, and so hides one.
        read_in_full = (part._replace(status="ok", items=()) for part in parts)
        return "doubtful" if any(part.decision != "allow" for part in read_in_full) else None

    def _items(self, file: Summary) -> list[tuple[Summary, Basis]]:
        found = [(item, basis) for item in file.items if (basis := self.basis(item))]
        return sorted(found, key=lambda pair: BASES.index(pair[1]))

    def details(self, basis: Basis) -> Iterator[Finding]:
        for file in self.files[basis]:
            items = self._items(file)
            yield Finding(
                self.numbers[file.path],
                self._scope.name(file.path) or "",
                file,
                stored_size_and_dates(self._library, Path(file.path)),
                self._part(self._own(file), show=not items),
                [self._part(item, show=True) for item, _ in items[:ITEMS_IN_FULL]],
                [(item, why, self._judged(item)) for item, why in items[ITEMS_IN_FULL:]],
            )

    @staticmethod
    def _own(file: Summary) -> Summary:
        """A file without what it has from its items."""
        own = file._replace(items=(), verdict=file.own_verdict)
        inherited = any(
            (item.copy_of, item.copy_share) == (own.copy_of, own.copy_share) for item in file.items
        )
        return own._replace(copy_of=None, copy_share=0.0) if inherited else own

    def _part(self, part: Summary, *, show: bool) -> Part:
        """Without `show`, it has pictures only if it is a finding by itself."""
        library, scope, sha256 = self._library, self._scope, part.sha256 or ""
        result, basis = result_of(library, part), self.basis(part)
        history = history_of(library, sha256)
        whole = [entry for entry in history if entry.time_s is None]
        marks = [keyframe for keyframe in result.keyframes if keyframe.verdict == "explicit"]
        times = {entry.time_s for entry in history if marks and entry.time_s is not None}
        in_force = (entry_in_force(library, sha256, time_s) for time_s in sorted(times))
        markers = {(e.by, e.note): e for e in in_force if e and e.verdict == "explicit"}
        pairs = list(matching_pairs(library, sha256)) if sha256 else []
        pairs.sort(key=lambda pair: -pair[0].coverage)
        copies = (
            (self._place(holder), side, other)
            for side, other in pairs
            for holder in scope.holders(other.sha256)
        )
        holders = scope.holders(sha256)
        others = (one for one in holders if (one.path, one.item) != (part.path, part.item))
        return Part(
            result=result,
            format=part.format,
            basis=basis,
            judged=self._judged(part),
            history=whole if len(whole) > 1 else [],
            passages=positive_segments(result.keyframes, result.rule.threshold),
            marked=_marked_passages(result.keyframes),
            marked_by=list(markers.values()),
            original=self._place_of(part.copy_of) if part.copy_of else None,
            pictures=self._pictures_of(result) if show or basis else [],
            identical=[self._place(other) for other in islice(others, MOST_RELATED)],
            identical_count=max(len(holders) - 1, 0),
            copies=list(islice(copies, MOST_RELATED)),
            copy_count=sum(len(scope.holders(other.sha256)) for _, other in pairs),
        )

    def _judged(self, part: Summary) -> Entry | None:
        return entry_in_force(self._library, part.sha256 or "") if part.verdict else None

    def _place(self, part: Summary) -> Place:
        return Place(self._scope.name(part.path), part.item, self.numbers.get(part.path))

    def _place_of(self, sha256: str) -> Place:
        return next(map(self._place, self._scope.holders(sha256)), Place(None))

    def _pictures_of(self, result: VideoResult) -> list[tuple[Keyframe, Picture]]:
        """What a person marked, then the highest scores; shown in order of time."""
        if self._pictures == "none":
            return []
        keyframes = result.keyframes
        ranked = sorted(
            (index for index, keyframe in enumerate(keyframes) if keyframe.verdict != "safe"),
            key=lambda index: (keyframes[index].verdict is None, -keyframes[index].score),
        )
        jpegs = (
            (keyframes[index], thumbnail(self._library, result.sha256 or "", index))
            for index in sorted(ranked[: self._pictures_a_part])
        )
        return [(at, made) for at, jpeg in jpegs if (made := page_picture(jpeg, self._pictures))]


def _marked_passages(keyframes: Sequence[Keyframe]) -> list[Segment]:
    runs = groupby(keyframes, lambda keyframe: keyframe.verdict)
    return [
        Segment(run[0].start_s, run[-1].end_s, max(keyframe.score for keyframe in run))
        for run in (list(members) for verdict, members in runs if verdict == "explicit")
    ]
