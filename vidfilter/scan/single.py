"""Scanning one file in this process, for the Python API."""

import math
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.files import Stamp, absolute, hash_file
from vidfilter.fs.temporary import temporary_folder
from vidfilter.media.containers.destination import (
    MAX_DEPTH,
    TOO_DEEP,
    Allowance,
    Destination,
    Member,
    UnpackingStopped,
)
from vidfilter.media.containers.opening import unpack
from vidfilter.results import (
    DEFAULT_MAX_SHOT_S,
    SCORE_DECIMALS,
    Analysis,
    Keyframe,
    ReadSettings,
    VideoResult,
)
from vidfilter.rules import DEFAULT_VOTE, Vote
from vidfilter.scan.needs import Needs
from vidfilter.scan.read import read_file
from vidfilter.scorers.protocol import Scorer, default_rule, fallback_of
from vidfilter.scorers.registry import load_model


def scan_video(
    path: str | os.PathLike[str],
    model: Scorer | None = None,
    *,
    threshold: float | None = None,
    vote: Vote = DEFAULT_VOTE,
    max_shot: float = DEFAULT_MAX_SHOT_S,
    fast: bool = False,
) -> VideoResult:
    """Scan a video or a still image, in this process, without touching any library.

    `model` comes from `load_model`, and defaults to the starter. A file that cannot be read gives
    a result with the status "failed", not an exception. Its items are read too, but archives are
    not opened.
    """
    if not (math.isfinite(max_shot) and max_shot >= 0):
        raise VidfilterError(f"max_shot must be 0 or more seconds, not {max_shot}")
    if isinstance(model, str | os.PathLike):
        raise VidfilterError("model must be what load_model returns, not a name")
    model = model or load_model()
    rule, file = default_rule(model, vote).overridden(threshold), absolute(path)
    unread = VideoResult(path=file, status="failed", model=model.name, rule=rule)
    reader = _Reader(model, ReadSettings(max_shot, fast, thumbnails=False), unread)
    try:
        stamp, sha256 = Stamp.of(file), hash_file(file)
        result, items, failure = reader.read(file, Allowance.for_file(stamp.size))
        stamp.confirm(file)
    except UnreadableError as error:
        return replace(unread, message=str(error))
    return replace(result, sha256=sha256, size=stamp.size).holding(items, failure)


class _Reading(NamedTuple):
    result: VideoResult
    items: list[VideoResult]
    failure: str | None = None  # why some items may be missing


@dataclass
class _Reader:
    model: Scorer
    settings: ReadSettings
    unread: VideoResult
    allowance: Allowance = field(init=False)  # what all levels share

    def read(self, path: Path, allowance: Allowance) -> _Reading:
        self.allowance = allowance
        return self._read(path, 0, None)

    def _read(self, path: Path, depth: int, name: str | None) -> _Reading:
        analysis = read_file(
            path, Needs([self.model, *filter(None, [fallback_of(self.model)])]), self.settings
        )
        result = self._result(analysis, name)
        if not analysis.holds_items:
            return _Reading(result, [])
        if depth >= MAX_DEPTH:
            return _Reading(result, [], TOO_DEEP)
        items: list[VideoResult] = []

        def on_member(member: Member) -> None:
            self.allowance = self.allowance.less(1, member.size)
            items.extend(self._items(member, depth + 1, f"{name}/" if name else ""))

        try:
            with temporary_folder() as folder:
                unpack(path, Destination(folder, self.allowance, on_member), archives=False)
        except (UnreadableError, UnpackingStopped) as error:
            return _Reading(result, items, str(error))
        return _Reading(result, items)

    def _items(self, member: Member, depth: int, prefix: str) -> list[VideoResult]:
        name = prefix + member.name
        if not member.file:
            return [replace(self.unread, item=name, message=member.failure)]
        item, inner, failure = self._read(member.file, depth, name)
        member.file.unlink()
        item.sha256, item.size, item.is_cover = member.sha256, member.size, member.is_cover
        if cause := member.failure or failure:
            item = item.unread(cause)
        elif not (item.is_listed and (item.format or member.must_be_read)):
            return inner
        whole = item.holding(inner)
        return [replace(item, decision=whole.decision, reason=whole.reason), *inner]

    def _result(self, analysis: Analysis, name: str | None) -> VideoResult:
        scores, second = _scores(analysis, self.model), fallback_of(self.model)
        by_score, positives = self.unread.rule.weigh(scores)
        doubts = second and default_rule(second).weigh(_scores(analysis, second))[0] != "allow"
        copied = ("status", "message", "frames", "shots", "duration_s", "fast", "format")
        return replace(
            self.unread,
            **{field: getattr(analysis, field) for field in copied},
            item=name,
            keyframes=[
                Keyframe(*position, score, item=name)
                for position, score in zip(analysis.keyframes, scores, strict=True)
            ],
            scores=scores,
            by_score=by_score,
            positive_keyframes=positives,
            second_opinion=bool(doubts),
        ).decide()


def _scores(analysis: Analysis, model: Scorer) -> list[float]:
    return [
        round(float(one), SCORE_DECIMALS) for one in analysis.outputs.get(model.fingerprint, ())
    ]
