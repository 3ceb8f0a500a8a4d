"""All that the library knows of a file, beyond its scores."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from vidfilter.fs.files import SizeAndDates
from vidfilter.library import Library
from vidfilter.library.verdicts import HistoryEntry
from vidfilter.operations.copies import CopyRecord, copies_of
from vidfilter.text import clock, counted
from vidfilter_gui.state.row import SHORTEST_SPAN_S


class Subject(NamedTuple):
    """A file, and the content whose keyframe is chosen: its own or an item's."""

    path: str
    sha256: str | None
    chosen_sha256: str | None
    item: str | None


class Details(NamedTuple):
    subject: Subject
    size_and_dates: SizeAndDates
    in_force: HistoryEntry | None  # behind the file's verdict
    history: list[HistoryEntry]  # of the file and of the chosen item
    identical: list[str]  # the other places of the chosen content
    copies: list[CopyRecord]  # of the chosen content, one for each other content


def read_details(library: Library, subject: Subject) -> Details:
    path, sha256, chosen, item = subject
    with library.reading():
        hashes = dict.fromkeys(filter(None, (sha256, chosen)))
        history = [entry for content in hashes for entry in library.history_of(content)]
        records = copies_of(library, chosen or "")
        places = {
            place: None
            for record in records
            if record.other_sha256 == chosen
            for place in ((record.path, record.item), (record.other_path, record.other_item))
            if place != (path, item)
        }
        copies = {r.other_sha256: r for r in reversed(records) if r.other_sha256 != chosen}
        return Details(
            subject,
            library.stored_size_and_dates(Path(path)),
            library.entry_in_force(sha256 or ""),
            sorted(history, key=lambda entry: entry.time or ""),
            [place_text(*place) for place in places],
            sorted(copies.values(), key=lambda record: (-record.coverage, record.other_path)),
        )


def place_text(path: str, item: str | None) -> str:
    return f"{item} in {path}" if item else path


def local_time(stamp: str | None) -> str | None:
    if not stamp:
        return None
    try:
        return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M:%S %z}"
    except (ValueError, OverflowError, OSError):  # Windows has no local time before 1970
        return stamp


def size_text(size: int | None) -> str | None:
    if size is None or size < 10**6:
        return None if size is None else counted(size, "byte")
    return f"{size / 1e6:,.1f} MB ({size:,} bytes)"


def shared_text(copy: CopyRecord) -> str:
    if copy.end_s - copy.start_s < SHORTEST_SPAN_S:
        return "the same picture"
    here = f"{clock(copy.start_s)} to {clock(copy.end_s)}"
    return f"{here} here, {clock(copy.other_start_s)} to {clock(copy.other_end_s)} there"


def history_text(entry: HistoryEntry, subject: Subject) -> str:
    what: str = entry.verdict or "cleared"
    if entry.time_s is not None:
        what = f"keyframe at {clock(entry.time_s)} {what}"
    if entry.sha256 != subject.sha256:
        what = f"{subject.item}: {what}"
    who = ", ".join(filter(None, (entry.by, local_time(entry.time))))
    return what + f", by {who}" * bool(who) + f". Note: {entry.note}" * bool(entry.note)
