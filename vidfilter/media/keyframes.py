"""A video's keyframes, from one pass over every frame."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import av
import numpy as np

from vidfilter.errors import UnreadableError
from vidfilter.media.borders import content_box
from vidfilter.media.conversion import Painter
from vidfilter.media.decoding import Decoder, TimedFrame
from vidfilter.media.demuxing import Demuxer, reports_in_log
from vidfilter.media.keyframe_image import WORKING_SIDE, KeyframeImage
from vidfilter.media.middle_frame import TOLERANCE_S, Span
from vidfilter.media.shots import ShotFrame, mark_cuts
from vidfilter.media.source import FEWEST_MOVING_FRAMES, Source, open_source
from vidfilter.media.stills import has_companions
from vidfilter.results import READER_VERSION

__all__ = ["READER_VERSION", "KeyframeReader", "Picture", "ReadAgain"]

FRAMES_PER_S = 64  # whatever the clock says, this many frames count as a second of a shot
_BURST_FRAMES, _BURST_PIXELS = 16, 17_000_000
_Item = TypeVar("_Item")


class Picture(NamedTuple):
    shot: int
    start_s: float
    end_s: float
    frame: int | None
    time_s: float
    image: KeyframeImage

    @property
    def rgb(self) -> np.ndarray:
        return self.image.rgb


class ReadAgain(Exception):
    """A quick way of reading does not suit this file: read all of it, on one thread."""


class KeyframeReader:
    """Iterate it for the keyframes; `frames`, `duration_s` and `damage` are known afterwards.

    Raises UnreadableError and, only with several `threads`, ReadAgain.
    """

    def __init__(
        self,
        path: Path,
        *,
        max_shot: float = 5.0,
        threads: int = 1,
        on_progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self.frames = 0
        self.duration_s = 0.0
        self.damage: str | None = None
        self._path, self._threads, self._on_progress = Path(path), threads, on_progress
        self._longest_s = max_shot or math.inf

    def __iter__(self) -> Iterator[Picture]:
        try:
            if self._threads > 1:
                self._check_container()
            with open_source(self._path, threads=self._threads) as source:
                yield from self._read(source)
        except av.FFmpegError as error:
            raise UnreadableError(f"its pictures cannot be converted: {error.strerror}") from error

    def _check_container(self) -> None:
        with open_source(self._path) as source:
            if reports_in_log(source):
                demuxer = Demuxer(source, lambda _: self._on_progress(0.0))
                deque(demuxer, maxlen=0)
                if demuxer.damage:
                    raise ReadAgain

    def _read(self, source: Source) -> Iterator[Picture]:
        demuxer = Demuxer(source, self._on_progress, listen=self._threads == 1)
        decoder, painter = Decoder(source), Painter(source)
        shot, span = 0, Span(0.0, self._longest_s)

        def picture(end_s: float) -> Picture:
            number, time_s, frame = span.middle(end_s)
            image = painter.keyframe(frame, span.near(time_s))
            return Picture(shot, span.start_s, end_s, number, time_s, image)

        pixels = source.stream.codec_context.width * source.stream.codec_context.height
        burst = min(max(_BURST_PIXELS // (pixels or _BURST_PIXELS), 1), _BURST_FRAMES)
        for marked in _shot_frames(source, self._frames(demuxer, decoder, burst), painter):
            timed = marked.timed
            length_s = max(timed.time_s - span.start_s + TOLERANCE_S, span.frames / FRAMES_PER_S)
            if marked.starts_shot or (span.frames and length_s >= self._longest_s):
                yield picture(timed.time_s)
                shot += marked.starts_shot
                span = Span(timed.time_s, self._longest_s)
            span.add(timed, partial(_shrunk, marked, painter, self._longest_s))
        yield picture(decoder.end_s)
        self.frames, self.duration_s = decoder.count, decoder.end_s
        self.damage = demuxer.damage or decoder.damage

    def _frames(self, demuxer: Demuxer, decoder: Decoder, burst: int) -> Iterator[TimedFrame]:
        # Threads conceal damage differently from run to run, and may drop frames beside it.
        try:
            for timed in _in_bursts(decoder.frames(_in_bursts(demuxer, burst)), burst):
                if self._threads > 1 and (decoder.damage or demuxer.damage):
                    break
                yield timed
        except UnreadableError:
            if self._threads == 1:
                raise
            raise ReadAgain from None
        if self._threads > 1 and (decoder.damage or demuxer.damage):
            raise ReadAgain


def _in_bursts(items: Iterable[_Item], size: int) -> Iterator[_Item]:
    """Taking turns frame by frame, the decoder and Python evict each other from the caches."""
    rest = iter(items)
    while burst := deque(islice(rest, size)):
        while burst:
            yield burst.popleft()


def _shot_frames(
    source: Source, frames: Iterator[TimedFrame], painter: Painter
) -> Iterator[ShotFrame]:
    opening = list(islice(frames, FEWEST_MOVING_FRAMES)) if source.is_still else []
    if not 0 < len(opening) < FEWEST_MOVING_FRAMES:
        return mark_cuts(chain(opening, frames), painter.glimpse)
    pictures = opening[:1] if has_companions(source) else opening
    return (ShotFrame(timed, timed.number > 0, painter.glimpse(timed.frame)) for timed in pictures)


def _shrunk(marked: ShotFrame, painter: Painter, longest_s: float) -> av.VideoFrame:
    """The frame at a size that leaves enough of what lies inside its black borders."""
    height, width = marked.glimpse.shape[:2]
    box = content_box(marked.glimpse)
    frame = marked.timed.frame
    side = max(frame.width, frame.height)
    lit = max(frame.width * box.width / width, frame.height * box.height / height) if box else side
    # Small subjects need the detail, but a long span would hold too many such frames.
    detail = 3 if longest_s <= 10 else 1.5
    return painter.shrunk(frame, detail * WORKING_SIDE * min(side / lit, 4))
