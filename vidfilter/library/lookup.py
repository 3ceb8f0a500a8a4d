"""Each file's result: as a summary, or with its keyframes."""

import os
from collections.abc import Generator, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

from vidfilter.fs.walk import FoundFile
from vidfilter.library.database import Library, checked
from vidfilter.library.models import recent_models
from vidfilter.library.readings import SATISFIES, keyframe_positions, satisfies_values
from vidfilter.library.scores import unpack_scores
from vidfilter.library.verdicts import keyframe_verdicts
from vidfilter.results import Keyframe, ReadSettings, Status, VideoResult
from vidfilter.rules import Label, Rule, Verdict, Vote

_SUMMARIES = """
SELECT path, scores, files.sha256, failure, verdict, status, message, duration_s, fast,
    videos.model, threshold, vote, videos.id
FROM files
LEFT JOIN verdicts ON verdicts.sha256 = files.sha256
LEFT JOIN videos ON videos.sha256 = files.sha256
LEFT JOIN scores ON scores.video = videos.id AND scores.model = videos.model
"""
_STATUSES, _VOTES, _VERDICTS = get_args(Status), get_args(Vote), (*get_args(Verdict), None)
_rule = cache(Rule)


class Summary(NamedTuple):
    """A file's result without its keyframes. The last six are None if nothing was read."""

    path: str
    scores: tuple[float, ...]
    sha256: str | None
    status: Status
    message: str | None
    verdict: Verdict | None
    duration_s: float | None = None
    fast: int | None = None  # 0 or 1
    model: int | None = None
    threshold: float | None = None
    vote: Vote | None = None
    video: int | None = None

    @property
    def rule(self) -> Rule:
        return _rule(1.0) if self.vote is None else _rule(self.threshold, self.vote)

    @property
    def label(self) -> Label | None:
        positives = sum(map(self.rule.is_positive, self.scores))
        return self.rule.label(positives, len(self.scores), partial=self.status != "ok")


def _summary(row: Sequence[Any]) -> Summary:
    path, packed, sha256, failure, verdict, status, message, duration_s, *rest = row
    for text in (sha256, failure, message):
        checked(text, str | None)
    if failure:
        status, message = "failed", f"{failure}; the result of an earlier scan stands"
    summary = Summary(
        os.fsdecode(path),
        unpack_scores(packed),
        sha256,
        status,
        message,
        verdict,
        duration_s,
        *rest,
    )
    # A failed read leaves an earlier finding in place, but not an earlier `clean`.
    if failure and not any(map(summary.rule.is_positive, summary.scores)):
        return Summary(summary.path, (), sha256, status, failure, verdict)
    numbers = isinstance(summary.threshold, float) and isinstance(duration_s, float | None)
    if not (numbers and status in _STATUSES and summary.vote in _VOTES and verdict in _VERDICTS):
        raise ValueError("a file has no valid result")
    return summary


def summaries(library: Library, paths: Iterable[Path] | None = None) -> list[Summary]:
    """Every file's summary in order of path, or those of the `paths` that the library holds."""
    with library.reading() as db:
        if paths is None:
            db.execute("PRAGMA cache_size = -32000")  # in KB; hashes lead all over their index
            return list(map(_summary, db.execute(f"{_SUMMARIES} ORDER BY path").fetchall()))
        one = f"{_SUMMARIES} WHERE path = ?"
        return [_summary(row) for path in paths for row in db.execute(one, (os.fsencode(path),))]


def result_for(library: Library, path: Path) -> VideoResult | None:
    with library.reading():
        return next((_result(library, summary) for summary in summaries(library, [path])), None)


def unchanged_result(
    library: Library, found: FoundFile, settings: ReadSettings, model: int, rule: Rule
) -> tuple[int, VideoResult] | None:
    """The reading's id and the result of an unchanged file that is already labelled this way."""
    file = (os.fsencode(found.path), str(found.stamp))
    with library.reading() as db:
        row = db.execute(
            f"""{_SUMMARIES} WHERE path = ? AND stamp = ? AND {SATISFIES}
            AND videos.model = ? AND threshold = ? AND vote = ?""",
            (*file, *satisfies_values(settings), model, rule.threshold, rule.vote),
        ).fetchone()
        return (row[-1], _result(library, _summary(row), found.path)) if row else None


def all_results(library: Library) -> Generator[VideoResult, None, None]:
    """Every file's result in order of path, one at a time."""
    with library.reading() as db:
        for row in db.execute(f"{_SUMMARIES} ORDER BY path"):
            yield _result(library, _summary(row))


def _result(library: Library, summary: Summary, path: Path | None = None) -> VideoResult:
    common: dict[str, Any] = {"path": path or Path(summary.path), "rule": summary.rule}
    common |= {name: getattr(summary, name) for name in ("sha256", "status", "message", "verdict")}
    if summary.video is None:
        return VideoResult(**common, model=next((n for _, n in recent_models(library)), "starter"))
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
        Keyframe(*position, score, own.get(index))
        for index, (position, score) in enumerate(zip(positions, summary.scores, strict=True))
    ]
    return VideoResult(
        **common,
        model=model,
        keyframes=keyframes,
        frames=frames,
        shots=shots,
        duration_s=summary.duration_s,
        fast=bool(summary.fast),
    )
