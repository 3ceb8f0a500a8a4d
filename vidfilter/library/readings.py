"""The stored readings of some content: each is one pass over it, with certain settings."""

from typing import NamedTuple

from vidfilter.library.database import Library, checked
from vidfilter.results import READER_VERSION, KeyframePosition, ReadSettings
from vidfilter.rules import Rule

SATISFIES = "reader_version = ? AND max_shot = ? AND fast <= ? AND has_thumbnails >= ?"


def satisfies_values(settings: ReadSettings) -> tuple[object, ...]:
    return READER_VERSION, settings.max_shot, settings.fast, settings.thumbnails


class Reading(NamedTuple):
    id: int
    fast: bool
    has_thumbnails: bool
    labelled_by: tuple[int, Rule] | None  # the model and rule, if it is current
    holds_items: bool


def find_reading(
    library: Library, sha256: str, settings: ReadSettings, model: int | None
) -> Reading | None:
    """One that is as thorough as `settings` ask; if possible, one that `model` has scored."""
    with library.reading() as db:
        row = db.execute(
            f"""SELECT id, fast, has_thumbnails, holds_items, is_current, model, threshold, vote,
                review_threshold FROM readings
            WHERE sha256 = ? AND {SATISFIES}
            ORDER BY EXISTS (SELECT 1 FROM scores WHERE video = id AND scores.model = ?) DESC,
                fast, is_current DESC""",
            (sha256, *satisfies_values(settings), model),
        ).fetchone()
        if row is None:
            return None
        return Reading(row[0], row[1], row[2], (row[5], Rule(*row[6:])) if row[4] else None, row[3])


def scored_in_full(library: Library, sha256: str, model: int) -> bool:
    with library.reading() as db:
        row = db.execute(
            """SELECT 1 FROM readings JOIN scores ON video = id
            WHERE sha256 = ? AND scores.model = ? AND NOT fast""",
            (sha256, model),
        ).fetchone()
    return row is not None


def frames_read_whole(library: Library, sha256: str) -> int:
    """How many frames this reader has got from some content without finding damage, or else 0."""
    with library.reading() as db:
        return db.execute(
            """SELECT coalesce(max(frames), 0) FROM readings
            WHERE sha256 = ? AND status = 'ok' AND reader_version = ? AND NOT fast""",
            (sha256, READER_VERSION),
        ).fetchone()[0]


def message_of(library: Library, reading_id: int) -> str | None:
    """What was wrong with the file, if anything was."""
    with library.reading() as db:
        return db.execute("SELECT message FROM readings WHERE id = ?", (reading_id,)).fetchone()[0]


def keyframe_positions(library: Library, reading_id: int) -> list[KeyframePosition]:
    with library.reading() as db:
        rows = db.execute(
            "SELECT shot, start_s, end_s, frame, time_s FROM keyframes WHERE video = ? ORDER BY id",
            (reading_id,),
        )
        return [
            KeyframePosition(
                int(shot), float(start_s), float(end_s), checked(frame, int | None), float(time_s)
            )
            for shot, start_s, end_s, frame, time_s in rows
        ]


def noun_for_files(library: Library) -> str:
    """What messages call the library's files: "video", unless it holds a picture."""
    with library.reading() as db:
        picture = db.execute("SELECT 1 FROM videos WHERE format LIKE '% picture'").fetchone()
    return "file" if picture else "video"
