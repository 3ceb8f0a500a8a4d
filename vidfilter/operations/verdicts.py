"""What a verdict on a file, an item, a container or a folder comes to."""

import os
import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.elsewhere import is_url
from vidfilter.fs.files import Stamp, hash_file
from vidfilter.fs.path_selection import PathSelection
from vidfilter.fs.walk import find_files
from vidfilter.library import Library
from vidfilter.library.verdicts import Change, HistoryEntry
from vidfilter.operations.record_filter import split_item
from vidfilter.results import VideoResult
from vidfilter.rules import UNREAD, Verdict

_SHA256 = re.compile(r"[0-9a-f]{64}", re.IGNORECASE)


@dataclass
class Judgement:
    """One command. Add what it names, and then `give` it.

    Only what is named by itself can lose a ban, or be cleared while listed, a copy or unread.
    """

    verdict: Verdict | None
    changes: dict[str, Change] = field(default_factory=dict)  # by content
    judged: dict[str, VideoResult] = field(default_factory=dict)  # by location
    left_out: dict[str, str] = field(default_factory=dict)  # why, by location
    command: int | None = None
    overturned: dict[str, HistoryEntry] = field(default_factory=dict)  # ended bans, by location

    def add(self, record: VideoResult, *, is_named: bool) -> None:
        own, items = record.own, record.items
        if is_named or items or own.status != "no_video" or own.verdict:
            self._add_part(own, None if is_named else self._why_spared(own))
        banned = {item.item for item in items if item.is_banned}
        for item in items:
            if self.verdict != "explicit":
                is_in_ban = (own.is_banned and not is_named) or banned.intersection(item.folders)
                why_not = "it lies in a banned container" if is_in_ban else None
                self._add_part(item, self._why_spared(item) or why_not)
            elif item.decision != "allow" or (len(items) == 1 and not own.scores):
                self._add_part(item, None, through=own.content)
            else:  # or a logo in a banned document would be banned everywhere
                self._add_part(item, "it is allowed by itself")

    def take_back_items(self, library: Library, container: VideoResult) -> None:
        """Those that were banned with containers, once no banned one is left to hold them."""
        own, items = container.content or "", container.items
        if not container.reading:  # it was forgotten
            items = [library.record_of(one, Path(one)) for one in library.banned_through(own)]
        for item in (item for item in items if item.is_banned):
            through = {ban.through for ban in library.bans_of(item.content or "")}
            if None not in through and (own in through or container.own.is_banned):
                others = {*through, *library.containers_of(item.content or "")} - {*self.changes}
                if not any(map(library.is_banned, others)):
                    self._add_part(item, None)

    def _why_spared(self, part: VideoResult) -> str | None:
        if self.verdict == "explicit" or (
            part.verdict == self.verdict == "safe" and not part.marked
        ):
            return None
        if part.is_banned:
            return "it is banned"
        if part.list_verdict == "explicit":
            return f"it is on the list {part.list_name}"
        if part.copy_of:
            return "it shows footage that is banned"
        return "it was not read in full" if part.status in UNREAD else None

    def _add_part(self, part: VideoResult, why_not: str | None, through: str | None = None) -> None:
        if why_not or not part.content:
            self.left_out[part.location] = why_not or "it could not be opened, so it has no hash"
            return
        path = str(part.path) if part.path.is_absolute() or is_url(part.path) else None
        earlier = self.changes.get(part.content)
        if not earlier or (earlier.through and not through):
            self.changes[part.content] = Change(part.content, self.verdict, None, path, through)
        self.judged[part.location] = part

    def give(
        self,
        library: Library,
        by: str | None,
        note: str | None,
        overturn: Container[int] | None = None,
    ) -> None:
        for location in self.judged:
            self.left_out.pop(location, None)
        with library.writing():
            for location, part in self.judged.items():
                if part.is_banned and self.verdict != "explicit":
                    self.overturned.update(
                        (location, ban) for ban in library.bans_of(part.content or "")
                    )
            changes = list(self.changes.values())
            self.command = library.give(changes, by=by, note=note, overturn=overturn)


def judge_records(
    library: Library,
    records: Iterable[tuple[VideoResult, bool]],
    verdict: Verdict | None,
    by: str | None = None,
    note: str | None = None,
) -> Judgement:
    """Each record comes with whether it is named by itself. They are read in the transaction."""
    judgement, named = Judgement(verdict), []
    with library.writing():
        for record, is_named in records:
            judgement.add(record, is_named=is_named)
            named += [record] * is_named
        for record in named if verdict is None else ():
            judgement.take_back_items(library, record)
        judgement.give(library, by, note)
    return judgement


def judge(
    library: Library,
    targets: Iterable[Path],
    verdict: Verdict | None,
    *,
    by: str | None = None,
    note: str | None = None,
) -> Judgement:
    """Judge paths, items and hashes. If one leads to nothing that the library knows, none is."""
    targets = list(targets)
    hashes = [one for one in targets if _SHA256.fullmatch(str(one)) and not os.path.lexists(one)]
    given = PathSelection(one for one in targets if one not in hashes).given
    items = {path: inside for path in given if (inside := split_item(library, path))}
    paths = [path for path in given if path not in items]
    contents, causes = _contents(library, [*paths, *(file for file, _ in items.values())])
    is_named, is_given = PathSelection(paths).names, PathSelection(paths).includes

    def records() -> Iterable[tuple[VideoResult, bool]]:
        for path, sha256 in contents.items():
            if is_given(path):
                yield record_for(library, path, sha256), is_named(path)
        for target, (file, name) in items.items():
            yield from _items(library, file, contents[file], name, target)
        for sha256 in (str(one).lower() for one in hashes):
            if not library.knows_content(sha256):
                raise VidfilterError(f"the library has no content with the hash {sha256}")
            yield library.record_of(sha256, Path(sha256)), True

    judgement = judge_records(library, records(), verdict, by, note)
    judgement.left_out |= {str(path): cause for path, cause in causes.items()}
    return judgement


def record_for(library: Library, path: Path, sha256: str) -> VideoResult:
    """Of the content that a person means, whatever a scan has last found at its path."""
    stored = library.record_at(path, keyframes=False)
    return stored if stored and stored.sha256 == sha256 else library.record_of(sha256, path)


def _items(
    library: Library, file: Path, container: str, name: str, target: Path
) -> list[tuple[VideoResult, bool]]:
    """The item of this name, or else those in the folder of this name, each with its own items."""
    found = library.items_under(file, container, name)
    if not found:
        raise VidfilterError(
            f"the library has no results for {target}; nothing was changed."
            " `vidfilter export items` gives each item's SHA-256, which names it too"
        )
    inside: dict[str | None, list[VideoResult]] = {item.item: [] for item in found}
    outermost = []
    for item in found:
        if not (holder := next(filter(inside.__contains__, item.folders), None)):
            outermost.append(item)
        elif item.is_listed:
            inside[holder].append(item)
    return [(item.holding(inside[item.item]), item.item == name) for item in outermost]


def earlier_bans(library: Library, targets: Iterable[Path]) -> dict[str, str]:
    """By hash, a path among these that held banned content which now lies nowhere."""
    chosen = PathSelection(targets)
    return {
        sha256: path
        for path, sha256 in library.former_bans()
        if chosen.covers(path) and not library.places_of(sha256)
    }


def _contents(library: Library, paths: list[Path]) -> tuple[dict[Path, str], dict[Path, str]]:
    """The hash of each file at or under the paths, and why any other has none that is known.

    A file that is missing goes by its stored hash.
    """
    places = PathSelection(paths)
    found = [library.stored_path(path) for path in places.given]
    if not all(found) or any(map(os.path.isdir, places.given)):
        found = list(map(library.stored_path, filter(places.covers, library.recorded_paths())))
    stored = {one.path: one.sha256 for one in found if one}
    for entry in library.journal():
        if entry.original in places.given:
            stored.setdefault(entry.original, entry.sha256)
    listing = find_files(filter(os.path.exists, places.given))
    contents, causes = {}, dict(listing.problems)
    for path in sorted({*stored, *(found.path for found in listing.files)}):
        checkpoint()
        try:
            if os.path.exists(path):
                contents[path] = _known_content(library, path, path in stored)
            elif sha256 := stored.get(path):
                contents[path] = sha256
        except UnreadableError as error:
            causes[path] = str(error)
    judged = PathSelection(places.given)
    for path in contents:
        judged.covers(str(path))
    for path in judged.unmatched:
        if path in causes:
            raise VidfilterError(f"{path}: {causes[path]}; no verdict was changed")
    judged.require_matches()
    return contents, {path: cause for path, cause in causes.items() if path not in contents}


def _known_content(library: Library, path: Path, was_scanned: bool) -> str:
    sha256 = library.unchanged_hash(path, Stamp.of(path)) or hash_file(path, checkpoint)
    if library.knows_content(sha256):
        return sha256
    if was_scanned:
        raise UnreadableError("it has changed since the scan, so scan it again")
    raise UnreadableError("it is not in the library, so scan it first")
