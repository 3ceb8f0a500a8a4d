"""Scanning one file in this process, for the Python API."""

import math
import os

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.files import Stamp, absolute, hash_file
from vidfilter.results import (
    DEFAULT_MAX_SHOT_S,
    SCORE_DECIMALS,
    Keyframe,
    ReadSettings,
    VideoResult,
)
from vidfilter.rules import DEFAULT_VOTE, Rule, Vote
from vidfilter.scan.needs import Needs
from vidfilter.scan.read import read_file
from vidfilter.scorers.protocol import Scorer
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
    """Label a video or a still image, in this process, without touching any library.

    `model` comes from `load_model`, and defaults to the starter. A file that cannot be read gives
    a result with the status "failed", not an exception.
    """
    if not (math.isfinite(max_shot) and max_shot >= 0):
        raise VidfilterError(f"max_shot must be 0 or more seconds, not {max_shot}")
    if isinstance(model, str | os.PathLike):
        raise VidfilterError("model must be what load_model returns, not a name")
    model = model or load_model()
    rule, file = Rule(model.threshold, vote).overridden(threshold), absolute(path)
    try:
        stamp, sha256 = Stamp.of(file), hash_file(file)
        analysis = read_file(file, Needs([model]), ReadSettings(max_shot, fast, thumbnails=False))
        stamp.confirm(file)
    except UnreadableError as error:
        return VideoResult(
            path=file, status="failed", message=str(error), model=model.name, rule=rule
        )
    return VideoResult(
        path=file,
        sha256=sha256,
        model=model.name,
        rule=rule,
        status=analysis.status,
        message=analysis.message,
        keyframes=[
            Keyframe(*position, round(float(score), SCORE_DECIMALS))
            for position, score in zip(
                analysis.keyframes, analysis.outputs.get(model.fingerprint, ()), strict=True
            )
        ],
        frames=analysis.frames,
        shots=analysis.shots,
        duration_s=analysis.duration_s,
        fast=analysis.fast,
    )
