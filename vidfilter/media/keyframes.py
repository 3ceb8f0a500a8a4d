"""A video's keyframes, from one pass over every frame."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple, Protocol, TypeVar

import av
import numpy as np

from vidfilter.errors import UnreadableError
from vidfilter.media.borders import content_box
from vidfilter.media.conversion import FrameConverter
from vidfilter.media.decoding import Decoder, TimedFrame, skip_loop_filter
from vidfilter.media.demuxing import Demuxer
from vidfilter.media.format_names import format_name
from vidfilter.media.integrity.container import logs_damage
from vidfilter.media.integrity.truncation import states_length
from vidfilter.media.keyframe_image import WORKING_SIDE, KeyframeImage
from vidfilter.media.middle_frame import TOLERANCE_S, MiddleFrameBuffer
from vidfilter.media.shots import ShotFrame, mark_cuts
from vidfilter.media.source import Source
from vidfilter.media.video import Video, open_video
from vidfilter.results import DEFAULT_MAX_SHOT_S

FRAMES_PER_S = 64  # whatever the clock says, this many frames count as a second of a shot
_PREFETCH_FRAMES, _PREFETCH_PIXELS = 16, 17_000_000
_Item = TypeVar("_Item")


class DecodedKeyframe(NamedTuple):
    """A keyframe, and the shot or piece of a shot that it stands for."""

    shot: int
    start_s: float
    end_s: float
    frame: int | None
    time_s: float
    image: KeyframeImage

    @property
    def rgb(self) -> np.ndarray:
        return self.image.rgb


class FrameObserver(Protocol):
    """Sees what a reader decodes, in order of time."""

    def add_frame(self, frame: ShotFrame, converter: FrameConverter) -> None:
        """Every frame of a video that is read in full."""

    def add_picture(self, time_s: float, image: KeyframeImage) -> None:
        """Otherwise each picture or key frame, upright and without its borders."""


class FullReadRequired(Exception):
    """A fast or threaded read cannot be trusted for this file: decode all of it on one thread."""


class KeyframeReader:
    """Iterate it for the keyframes; its public attributes are known afterwards.

    Raises UnreadableError and, only with several `threads`, FullReadRequired.
    """

    def __init__(
        self,
        source: Source,
        *,
        max_shot: float = DEFAULT_MAX_SHOT_S,
        threads: int = 1,
        observer: FrameObserver | None = None,
    ) -> None:
        self.frames = 0
        self.duration_s = 0.0
        self.damage: str | None = None
        self.format = "video"
        self.holds_items = self.states_length = False
        self._observer = observer
        self._source, self._threads = source, threads
        self._longest_s = max_shot or math.inf

    def __iter__(self) -> Iterator[DecodedKeyframe]:
        try:
            if self._threads > 1:
                self._check_container()
            with open_video(self._source, threads=self._threads) as video:
                yield from self._read(video)
                self.format = format_name(video)
                self.states_length = states_length(video)
        except av.FFmpegError as error:
            raise UnreadableError(f"its pictures cannot be converted: {error.strerror}") from error

    def _check_container(self) -> None:
        """Demux once without threads, since FFmpeg's log cannot be read while they run."""
        report = self._source.on_progress
        with open_video(replace(self._source, on_progress=lambda _=None: report(0.0))) as video:
            if logs_damage(video):
                demuxer = Demuxer(video)
                deque(demuxer, maxlen=0)
                if demuxer.damage:
                    raise FullReadRequired

    def _read(self, video: Video) -> Iterator[DecodedKeyframe]:
        skip_loop_filter(video)
        demuxer = Demuxer(video, read_log=self._threads == 1)
        decoder, converter = Decoder(video), FrameConverter(video)
        shot, buffer = 0, MiddleFrameBuffer(0.0, self._longest_s)

        def keyframe(end_s: float) -> DecodedKeyframe:
            number, time_s, frame = buffer.middle(end_s)
            image = converter.for_keyframe(frame, buffer.near(time_s))
            return DecodedKeyframe(shot, buffer.start_s, end_s, number, time_s, image)

        pixels = video.decoder.width * video.decoder.height
        batch = min(max(_PREFETCH_PIXELS // (pixels or _PREFETCH_PIXELS), 1), _PREFETCH_FRAMES)
        for marked in mark_cuts(self._frames(demuxer, decoder, batch), converter.for_cut_detection):
            timed = marked.timed
            if self._observer:
                self._observer.add_frame(marked, converter)
            length_s = max(
                timed.time_s - buffer.start_s + TOLERANCE_S, buffer.frames / FRAMES_PER_S
            )
            if marked.starts_shot or (buffer.frames and length_s >= self._longest_s):
                yield keyframe(timed.time_s)
                shot += marked.starts_shot
                buffer = MiddleFrameBuffer(timed.time_s, self._longest_s)
            buffer.add(timed, partial(_downscaled, marked, converter, self._longest_s))
        yield keyframe(decoder.end_s)
        self.frames, self.duration_s = decoder.count, decoder.end_s
        self.damage = demuxer.damage or decoder.damage
        self.holds_items = demuxer.holds_items

    def _frames(self, demuxer: Demuxer, decoder: Decoder, batch: int) -> Iterator[TimedFrame]:
        # Threads conceal damage differently from run to run, and may drop frames beside it.
        try:
            for timed in _prefetched(decoder.frames(_prefetched(demuxer, batch)), batch):
                if self._threads > 1 and (decoder.damage or demuxer.damage):
                    break
                yield timed
        except UnreadableError:
            if self._threads == 1:
                raise
            raise FullReadRequired from None
        if self._threads > 1 and (decoder.damage or demuxer.damage):
            raise FullReadRequired


def _prefetched(items: Iterable[_Item], size: int) -> Iterator[_Item]:
    """The same items, fetched in batches so that the decoder's data stays in the CPU's caches."""
    rest = iter(items)
    while batch := deque(islice(rest, size)):
        while batch:
            yield batch.popleft()


def _downscaled(marked: ShotFrame, converter: FrameConverter, longest_s: float) -> av.VideoFrame:
    """The frame at a size that leaves enough of what lies inside its black borders."""
    height, width = marked.small.shape[:2]
    box = content_box(marked.small)
    frame = marked.timed.frame
    side = max(frame.width, frame.height)
    lit = max(frame.width * box.width / width, frame.height * box.height / height) if box else side
    # Small subjects need the detail, but a long span would hold too many such frames.
    detail = 3 if longest_s <= 10 else 1.5
    return converter.downscaled(frame, detail * WORKING_SIDE * min(side / lit, 4))
