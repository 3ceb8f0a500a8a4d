"""One video, from its file to its label."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from vidfilter.errors import NoVideoError, UnreadableError, VidfilterError
from vidfilter.extractors.signature import shipped_encoder
from vidfilter.fs.files import Stamp, absolute, hash_file
from vidfilter.media.conversion import thumbnail
from vidfilter.media.fast_keyframes import FastReader
from vidfilter.media.keyframes import KeyframeReader, ReadAgain
from vidfilter.results import (
    SCORE_DECIMALS,
    SIGNATURE_TYPE,
    Analysis,
    Keyframe,
    Reading,
    Status,
    VideoResult,
)
from vidfilter.rules import Rule, Vote
from vidfilter.scorers.protocol import FrameScorer
from vidfilter.scorers.registry import load_model


def scan_video(
    path: str | os.PathLike[str],
    model: FrameScorer | None = None,
    *,
    threshold: float | None = None,
    vote: Vote = "majority",
    max_shot: float = 5.0,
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
    rule = Rule(model.threshold if threshold is None else threshold, vote)
    file = absolute(path)
    try:
        stamp, sha256 = Stamp.of(file), hash_file(file)
        result = analyse(file, model, rule, Reading(max_shot, fast, thumbnails=False)).result
        stamp.confirm(file)
    except UnreadableError as error:
        return _unread(file, model, rule, error)
    return replace(result, sha256=sha256)


def analyse(
    path: Path,
    model: FrameScorer,
    rule: Rule,
    reading: Reading,
    *,
    threads: int = 1,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Analysis:
    """Read, encode and score a file. The caller hashes it."""

    def read(kind: type[KeyframeReader], threads: int) -> Analysis:
        reader = kind(path, max_shot=reading.max_shot, threads=threads, on_progress=on_progress)
        keyframes, signatures, thumbnails = [], [], []
        for *span, rgb in reader:
            signature = signature_of(rgb)
            score = round(model.score(rgb, signature), SCORE_DECIMALS)
            keyframes.append(Keyframe(*span, score))  # type: ignore[call-arg, arg-type]
            signatures.append(signature.tobytes())
            if reading.thumbnails:
                thumbnails.append(thumbnail(rgb))
        result = VideoResult(
            path=path,
            status="partial" if reader.damage else "ok",
            message=reader.damage,
            model=model.name,
            rule=rule,
            keyframes=keyframes,
            frames=reader.frames,
            shots=keyframes[-1].shot + 1,
            duration_s=reader.duration_s,
            fast=kind is FastReader,
        )
        return Analysis(result, signatures, thumbnails)

    try:
        if reading.fast:
            with suppress(ReadAgain):
                return read(FastReader, 1)
        with suppress(ReadAgain):
            return read(KeyframeReader, threads)
        return read(KeyframeReader, 1)
    except UnreadableError as error:
        return Analysis(_unread(path, model, rule, error))


def signature_of(rgb: np.ndarray) -> np.ndarray:
    """At the precision that the library stores, so that a rescore agrees with a scan."""
    return shipped_encoder().encode(rgb).astype(SIGNATURE_TYPE)


def _unread(path: Path, model: FrameScorer, rule: Rule, error: UnreadableError) -> VideoResult:
    status: Status = "no_video" if isinstance(error, NoVideoError) else "failed"
    return VideoResult(path=path, status=status, message=str(error), model=model.name, rule=rule)
