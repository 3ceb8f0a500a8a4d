"""The files that a report lists, grouped by who or what says so, with details and pictures."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Literal, NamedTuple, cast, get_args

import cv2

from vidfilter.errors import LibraryError
from vidfilter.fs.extensions import is_disk
from vidfilter.fs.files import SizeAndDates
from vidfilter.library import Library
from vidfilter.library.copies.listing import Side
from vidfilter.library.verdicts import HistoryEntry
from vidfilter.media.blur import UNASKED_STRENGTH, blur
from vidfilter.media.conversion import thumbnail_rgb
from vidfilter.operations.report.scope import Scope
from vidfilter.results import Keyframe, Segment, VideoResult, positive_segments

Pictures = Literal["blurred", "none", "clear"]
_CLEAR_SIDE = 256
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 70, cv2.IMWRITE_JPEG_OPTIMIZE, 1)

Basis = Literal["explicit", "marked", "listed", "copy", "suspected", "possible"]
BASES: tuple[Basis, ...] = get_args(Basis)

ITEMS_IN_FULL, DISK_ITEMS_IN_FULL = 10, 2000  # of one file; the others are only in the table
MOST_RELATED = 8  # identical files, and copies, that are named for one finding
_MOST_PICTURES = 4
_PICTURES_A_PAGE = 8000  # beyond 2,000 findings each gets fewer, down to one


class Picture(NamedTuple):
    uri: str
    width: int
    height: int


def page_picture(jpeg: bytes | None, mode: Pictures) -> Picture | None:
    """None for a thumbnail that is missing or damaged."""
    try:
        rgb = thumbnail_rgb(jpeg or b"")
    except LibraryError:
        return None
    height, width = rgb.shape[:2]
    if mode != "clear":
        rgb = blur(rgb, UNASKED_STRENGTH)
    elif (scale := _CLEAR_SIDE / max(height, width)) < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    encoded = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()
    return Picture(f"data:image/jpeg;base64,{b64encode(encoded).decode()}", width, height)


class Place(NamedTuple):
    """Another file or item. `path` is None outside the scope; `number` is that of its finding."""

    path: str | None
    item: str | None = None
    number: int | None = None


@dataclass(frozen=True)
class Part:
    """What is known of a file's own picture, or of one item."""

    result: VideoResult
    basis: Basis | None
    judged: HistoryEntry | None  # who gave the present verdict
    history: list[HistoryEntry]  # empty if it would only repeat `judged`
    passages: list[Segment]
    marked: list[Segment]  # by a person
    marked_by: list[HistoryEntry]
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
    file: VideoResult
    stored: SizeAndDates
    own: Part
    items: list[Part]
    more_items: int


class Line(NamedTuple):
    """A row of the table of findings."""

    number: str
    anchor: str
    path: str
    part: VideoResult
    basis: Basis
    judged: HistoryEntry | None


class Findings:
    """Call it all in one transaction. Details are read as the page asks for them."""

    def __init__(self, library: Library, scope: Scope, pictures: Pictures) -> None:
        self._library, self._scope, self._pictures = library, scope, pictures
        self.files: dict[Basis, list[VideoResult]] = {basis: [] for basis in BASES}
        for file in scope.files:
            if basis := self.basis(file):
                self.files[basis].append(file)
        listed = list(chain(*self.files.values()))
        self.numbers = {file.path: number for number, file in enumerate(listed, 1)}
        parts = sum(max(min(len(self._items(file)), _in_full(file)), 1) for file in listed)
        self._pictures_a_part = min(max(_PICTURES_A_PAGE // (parts or 1), 1), _MOST_PICTURES)

    def basis(self, file: VideoResult) -> Basis | None:
        """Why a file or an item is listed. Having been left unread is no finding."""
        if not file.is_finding:
            return None
        if file.reason == "verdict" and file.verdict != "explicit":
            return "marked"
        return cast(Basis, file.standing)

    def _items(self, file: VideoResult) -> list[tuple[VideoResult, Basis]]:
        found = [(item, basis) for item in file.items if (basis := self.basis(item))]
        return sorted(found, key=lambda pair: BASES.index(pair[1]))

    def lines(self) -> Iterator[Line]:
        """One for each picture or video that is a finding, and each file that is one as a whole."""
        for file in chain(*self.files.values()):
            number, path, items = self.numbers[file.path], self._scope.name(file), self._items(file)
            if (basis := self.basis(file.own)) and (file.own.scores or not items):
                yield Line(
                    f"{number}", f"f{number}", path or "", file.own, basis, self._judged(file.own)
                )
            for index, (item, basis) in enumerate(items, 1):
                anchor = f"f{number}" + f"-{index}" * (index <= _in_full(file))
                yield Line(f"{number}.{index}", anchor, path or "", item, basis, self._judged(item))

    def details(self, basis: Basis) -> Iterator[Finding]:
        for file in self.files[basis]:
            items = self._items(file)
            yield Finding(
                self.numbers[file.path],
                self._scope.name(file) or "",
                file,
                self._library.stored_size_and_dates(file.path),
                self._part(file.own, show=not items),
                [self._part(item, show=True) for item, _ in items[: _in_full(file)]],
                len(items[_in_full(file) :]),
            )

    def _part(self, part: VideoResult, *, show: bool) -> Part:
        """Without `show`, it has pictures only if it is a finding by itself."""
        library, scope, sha256 = self._library, self._scope, part.content or ""
        result, basis = library.with_keyframes(part), self.basis(part)
        whole = [entry for entry in library.history_of(sha256) if entry.time_s is None]
        markers = {
            (ban.by, ban.note): ban for ban in library.bans_of(sha256) if ban.time_s is not None
        }
        pairs = list(library.matching_pairs(sha256)) if sha256 else []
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

    def _judged(self, part: VideoResult) -> HistoryEntry | None:
        return self._library.entry_in_force(part.content or "") if part.verdict else None

    def _place(self, part: VideoResult) -> Place:
        return Place(self._scope.name(part), part.item, self.numbers.get(part.path))

    def _place_of(self, sha256: str) -> Place:
        return next(map(self._place, self._scope.holders(sha256)), Place(None))

    def _pictures_of(self, result: VideoResult) -> list[tuple[Keyframe, Picture]]:
        """What a person marked, or a model doubted, then the highest scores; in order of time."""
        if self._pictures == "none":
            return []
        keyframes, doubted = result.keyframes, result.doubt and result.doubt.keyframe
        ranked = sorted(
            (index for index, keyframe in enumerate(keyframes) if keyframe.verdict != "safe"),
            key=lambda i: (keyframes[i].verdict is None, i != doubted, -keyframes[i].score),
        )
        jpegs = (
            (keyframes[index], self._library.thumbnail(result.sha256 or "", index))
            for index in sorted(ranked[: self._pictures_a_part])
        )
        return [(at, made) for at, jpeg in jpegs if (made := page_picture(jpeg, self._pictures))]


def _in_full(file: VideoResult) -> int:
    return DISK_ITEMS_IN_FULL if is_disk(file.format) else ITEMS_IN_FULL


def _marked_passages(keyframes: Sequence[Keyframe]) -> list[Segment]:
    runs = groupby(keyframes, lambda keyframe: keyframe.verdict)
    return [
        Segment(run[0].passage[0], run[-1].passage[1], max(keyframe.score for keyframe in run))
        for run in (list(members) for verdict, members in runs if verdict == "explicit")
    ]
