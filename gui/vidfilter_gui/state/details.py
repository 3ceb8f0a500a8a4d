"""All that is known of a picture or a video beyond its cell, and how it is worded."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from vidfilter.errors import UnreadableError
from vidfilter.fs.elsewhere import why_elsewhere
from vidfilter.fs.files import SizeAndDates, Stamp
from vidfilter.library import HistoryEntry, Library, StoredModel
from vidfilter.operations.copies import CopyRecord, copies_of
from vidfilter.results import VideoResult
from vidfilter.standings import WORDS, Standing
from vidfilter.text import clock, counted, score_text
from vidfilter_gui.state.overview import SHORTEST_SPAN_S, Row


class Details(NamedTuple):
    file: SizeAndDates
    in_force: HistoryEntry | None  # behind its verdict
    history: list[HistoryEntry]
    identical: list[tuple[str, str | None]]  # its other places: a path, and any item
    copies: list[CopyRecord]  # one for each other content


def read_details(library: Library, row: Row) -> Details:
    with library.reading():
        records = copies_of(library, row.content)
        copies = {r.other_sha256: r for r in reversed(records) if r.other_sha256 != row.content}
        here = row.path, row.item or None
        return Details(
            library.stored_size_and_dates(Path(row.path)),
            next(iter(library.bans_of(row.content)), None) or library.entry_in_force(row.content),
            library.history_of(row.content),
            [place for place in library.places_of(row.content) if place != here],
            sorted(copies.values(), key=lambda record: (-record.coverage, record.other_path)),
        )


def file_warning(library: Library, row: Row) -> str | None:
    """It may take long, as in a network folder."""
    if why := why_elsewhere(row.path):
        return f"Only its preview remains, and nothing plays: {why}."
    try:
        stamp = Stamp.of(Path(row.path))
    except UnreadableError as error:
        gone = isinstance(error.__cause__, FileNotFoundError)
        what = "The file has gone" if gone else f"The file is out of reach ({error})"
        return f"{what}. Only its preview remains."
    if library.unchanged_hash(Path(row.path), stamp):
        return None
    return "The file may have changed since the scan, and now show something else. Scan again."


def place_text(path: str, item: str | None) -> str:
    return f"{item} in {path}" if item else path


def tally(counts: Mapping[Standing, int]) -> str:
    """As in "2 suspected, 1 possible"."""
    return ", ".join(f"{counts[one]:,} {WORDS[one].title.lower()}" for one in WORDS if counts[one])


def explain(row: Row, record: VideoResult, original: Row | None, ban: HistoryEntry | None) -> str:
    """`original` is what it is a copy of, and `ban` gave its verdict."""
    meaning = WORDS[row.standing].meaning
    like = "a file that is no longer listed"
    if original:
        like = place_text(original.file_name, original.item)
    match row.standing:
        case "explicit" | "safe":
            who = ban.by if ban and ban.by and ban.verdict == row.standing else "A person"
            what = "a keyframe of it" if record.marked and not record.verdict else "it"
            return f"{who} judged {what} {row.standing}."
        case "listed" | "known":
            return f"Its hash is on {record.list_name}, a list of {record.list_verdict} files."
        case "copy":
            return f"It looks like {like}, which is confirmed explicit. This is a guess."
        case "possible" if record.reason == "copy":
            return f"A passage of it looks like {like}, which is confirmed explicit."
        case "possible" if record.doubt:
            text = f"The model found nothing, but the second opinion {record.doubt}"
            if (index := record.doubt.keyframe) is None:
                return f"{text} yet. Scan again."
            when = f", at {clock(record.keyframes[index].time_s)}" * row.is_moving
            return f"{text}{when}. This is a guess."
        case "possible" if record.awaits_scan:
            return "An earlier scan held it by options of its own; scan it again."
        case "possible" if record.scores and record.rule.is_positive(record.peak):
            return "A part of it scores high, but too little for the vote. This is a guess."
    return meaning


def scores_text(record: VideoResult, keyframe: int, *, named: bool = False) -> str:
    rule, count = record.rule, len(record.voting_scores)
    text = f"{record.model + ':' if named else 'Score'} {score_text(record.scores[keyframe])}"
    if len(record.scores) > 1:
        if not record.keyframes[keyframe].votes:
            return f"{text}, between keyframes (no vote)"
        text += f" here. {record.positive_keyframes:,} of {counted(count, 'keyframe')} reach"
        text += f"{'es' * (record.positive_keyframes == 1)} {rule.threshold:g}"
    limits = [f"possible from {rule.held_from:g}"] * (rule.held_from < rule.threshold)
    limits += [f"suspected from {rule.threshold:g}"] * (len(record.scores) == 1)
    return text + f" ({', '.join(limits)})" * bool(limits)


def second_scores_text(scores: Mapping[StoredModel, Sequence[float]], keyframe: int) -> str:
    return "; ".join(
        f"{model.name}: {score_text(its[keyframe])} (possible from {model.rule.held_from:g})"
        if its
        else f"{model.name}: not scored"
        for model, its in scores.items()
    )


def local_time(stamp: str | None, form: str = "%Y-%m-%d %H:%M:%S %z") -> str | None:
    if not stamp:
        return None
    try:
        return datetime.fromisoformat(stamp).astimezone().strftime(form)
    except (ValueError, OverflowError, OSError):  # Windows has no local time before 1970
        return stamp


def shared_text(copy: CopyRecord) -> str:
    if copy.end_s - copy.start_s < SHORTEST_SPAN_S:
        return "the same picture"
    here = f"{clock(copy.start_s)} to {clock(copy.end_s)}"
    return f"{here} here, {clock(copy.other_start_s)} to {clock(copy.other_end_s)} there"


def history_text(entry: HistoryEntry) -> str:
    what: str = entry.verdict or "cleared"
    if entry.time_s is not None:
        what = f"keyframe at {clock(entry.time_s)} {what}"
    who = ", ".join(filter(None, (entry.by, local_time(entry.time))))
    return what + f", by {who}" * bool(who) + f". Note: {entry.note}" * bool(entry.note)
