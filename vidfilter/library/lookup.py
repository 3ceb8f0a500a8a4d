"""Each file's result: as a summary, or with its keyframes."""

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, get_args

from vidfilter.fs.extensions import extension_note
from vidfilter.fs.walk import FoundFile
from vidfilter.library.database import Library, checked
from vidfilter.library.models import recent_models
from vidfilter.library.readings import SATISFIES, keyframe_positions, satisfies_values
from vidfilter.library.scores import unpack_scores
from vidfilter.library.verdicts import keyframe_verdicts
from vidfilter.results import Keyframe, ReadSettings, VideoResult, unread_because, with_items
from vidfilter.rules import Decision, Label, Reason, Rule, Status, Verdict, Vote, decide, label_of

_CONTENT = """scores, held.sha256, failure, verdict, status, message, duration_s, fast,
    videos.model, threshold, vote, review_threshold, videos.id, format, original,
    coalesce(share, 0.0), second_opinions.sha256 IS NOT NULL"""
_JOINS = """
LEFT JOIN verdicts ON verdicts.sha256 = held.sha256
LEFT JOIN videos ON videos.sha256 = held.sha256
LEFT JOIN scores ON scores.video = videos.id AND scores.model = videos.model
LEFT JOIN explicit_copies ON explicit_copies.sha256 = held.sha256
LEFT JOIN second_opinions ON second_opinions.sha256 = held.sha256"""
_FILES = f"""SELECT holds_items, path, {_CONTENT}, changed_at, arrived_at
FROM files AS held LEFT JOIN changes USING (path) {_JOINS}"""
_ITEMS = f"""SELECT {_CONTENT}, NULL, NULL, name, is_cover
FROM items AS held {_JOINS} WHERE container = ? ORDER BY position"""

_STATUSES, _VOTES, _VERDICTS = get_args(Status), get_args(Vote), (*get_args(Verdict), None)
_SHARED_FIELDS = (
    *("rule", "sha256", "status", "message", "verdict", "own_verdict", "item", "is_cover"),
    *("copy_of", "copy_share", "changed_at", "format"),
)
_rule = cache(Rule)


class Summary(NamedTuple):
    """A file's or an item's result without its keyframes.

    As in VideoResult, `status`, `message`, `verdict` and the copy stand for its items too. From
    `duration_s` to `format`, fields are None if nothing was read.
    """

    path: str
    own_scores: tuple[float, ...]
    sha256: str | None
    status: Status
    message: str | None
    verdict: Verdict | None
    own_verdict: Verdict | None = None
    duration_s: float | None = None
    fast: int | None = None  # 0 or 1
    model: int | None = None
    threshold: float | None = None
    vote: Vote | None = None
    review_threshold: float | None = None
    video: int | None = None
    format: str | None = None
    copy_of: str | None = None
    copy_share: float = 0.0
    second_opinion: bool = False
    changed_at: str | None = None
    arrived_at: str | None = None
    item: str | None = None
    is_cover: bool = False
    items: tuple["Summary", ...] = ()

    @property
    def scores(self) -> tuple[float, ...]:
        """Its own, and then its items'."""
        return tuple(chain(self.own_scores, *(item.own_scores for item in self.items)))

    @property
    def rule(self) -> Rule:
        if self.vote is None:
            return _rule(1.0)
        return _rule(self.threshold, self.vote, self.review_threshold)

    @property
    def label(self) -> Label | None:
        return label_of(self)

    @property
    def decision(self) -> Decision:
        return decide(self)[0]

    @property
    def reason(self) -> Reason:
        return decide(self)[1]

    @property
    def note(self) -> str | None:
        return extension_note(self.item or self.path, self.format)


def _parsed(path: str, row: Sequence[Any]) -> tuple[Summary, str | None]:
    """What is stored of some content, and why it could not be read at this place."""
    packed, sha256, failure, verdict, status, message, *rest = row
    for text in (sha256, failure, message):
        checked(text, str | None)
    summary = Summary(path, unpack_scores(packed), sha256, status, message, verdict, verdict, *rest)
    numbers = isinstance(summary.threshold, float) and isinstance(summary.duration_s, float | None)
    if not (failure and summary.video is None) and not (
        numbers and status in _STATUSES and summary.vote in _VOTES and verdict in _VERDICTS
    ):
        raise ValueError("a file has no valid result")
    return summary, failure


def _file(library: Library, row: Sequence[Any]) -> Summary:
    summary, failure = _parsed(os.fsdecode(row[1]), row[2:])
    if row[0]:
        summary = _with_items(library, summary)
    if not failure:
        return summary
    # A failed read leaves an earlier finding in place, but not an earlier `clean`.
    if summary.copy_of or any(map(summary.rule.is_positive, summary.scores)):
        message = f"{failure}; the result of an earlier scan stands"
        return summary._replace(status="failed", message=message)
    verdicts = summary.verdict, summary.own_verdict
    unread = Summary(summary.path, (), summary.sha256, "failed", failure, *verdicts)
    return unread._replace(changed_at=summary.changed_at, arrived_at=summary.arrived_at)


def _with_items(library: Library, file: Summary) -> Summary:
    items = []
    with library.reading() as db:
        opened = db.execute("SELECT failure FROM containers WHERE sha256 = ?", (file.sha256,))
        (missing,) = opened.fetchone() or ("its items have not been read yet",)
        for row in db.execute(_ITEMS, (file.sha256,)):
            item, failure = _parsed(file.path, row)
            item = item._replace(**unread_because(item, failure)) if failure else item
            # An inner archive or a song shows nothing itself, and counts only by its verdict.
            if item.status != "no_video" or item.verdict == "explicit":
                items.append(item)
    return file._replace(**with_items(file, items, checked(missing, str | None)))


def each_summary(library: Library) -> Generator[Summary, None, None]:
    """Every file's summary in order of path, one at a time."""
    with library.reading() as db:
        db.execute("PRAGMA cache_size = -32000")  # in KB; hashes lead all over their index
        for row in db.execute(f"{_FILES} ORDER BY path"):
            yield _file(library, row)


def summaries(library: Library, paths: Iterable[Path] | None = None) -> list[Summary]:
    """Every file's summary in order of path, or those of the `paths` that the library holds."""
    if paths is None:
        return list(each_summary(library))
    with library.reading() as db:
        one = f"{_FILES} WHERE path = ?"
        rows = (row for path in paths for row in db.execute(one, (os.fsencode(path),)))
        return [_file(library, row) for row in rows]


def result_for(library: Library, path: Path) -> VideoResult | None:
    with library.reading():
        return next((result_of(library, summary) for summary in summaries(library, [path])), None)


def unchanged_result(
    library: Library, found: FoundFile, settings: ReadSettings, model: int, rule: Rule
) -> tuple[int, VideoResult] | None:
    """The reading's id and result of an unchanged file, without items, that is labelled so."""
    file = (os.fsencode(found.path), str(found.stamp))
    with library.reading() as db:
        row = db.execute(
            f"""{_FILES} WHERE path = ? AND stamp = ? AND {SATISFIES} AND NOT holds_items
            AND videos.model = ? AND threshold = ? AND vote = ? AND review_threshold IS ?""",
            (*file, *satisfies_values(settings), model, *vars(rule).values()),
        ).fetchone()
        if row is None:
            return None
        summary = _file(library, row)
        return checked(summary.video, int), result_of(library, summary, found.path)


def all_results(library: Library) -> Generator[VideoResult, None, None]:
    """Every file's result in order of path, one at a time."""
    with closing(each_summary(library)) as files:
        for summary in files:
            yield result_of(library, summary)


def result_of(library: Library, summary: Summary, path: Path | None = None) -> VideoResult:
    """Call it in the transaction that gave the summary."""
    fields = {name: getattr(summary, name) for name in _SHARED_FIELDS}
    fields |= {"path": path or Path(summary.path)}
    fields |= {name: bool(getattr(summary, name)) for name in ("is_cover", "second_opinion")}
    if summary.video is None:
        return VideoResult(**fields, model=next((n for _, n in recent_models(library)), "starter"))
    with library.reading() as db:
        frames, shots, model = db.execute(
            """SELECT frames, shots, name FROM readings JOIN models ON models.id = model
            WHERE readings.id = ?""",
            (summary.video,),
        ).fetchone()
        frames, shots, model = int(frames), int(shots), checked(model, str)
    positions = keyframe_positions(library, summary.video)
    own = keyframe_verdicts(library, summary.sha256 or "", [one.start_s for one in positions])
    keyframes = [
        Keyframe(*position, score, own.get(index), summary.item)
        for index, (position, score) in enumerate(zip(positions, summary.own_scores, strict=True))
    ]
    result = VideoResult(
        **fields,
        model=model,
        keyframes=keyframes,
        frames=frames,
        shots=shots,
        duration_s=summary.duration_s,
        fast=bool(summary.fast),
    )
    if not summary.items:
        return result
    return result.holding([result_of(library, item, result.path) for item in summary.items])
