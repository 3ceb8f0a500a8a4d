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
from vidfilter.media.looks import Looks
from vidfilter.media.middle_frame import TOLERANCE_S, MiddleFrameBuffer
from vidfilter.media.shots import ShotFrame, mark_cuts
from vidfilter.media.source import Source
from vidfilter.media.video import Video, open_video
from vidfilter.results import DEFAULT_MAX_SHOT_S

FRAMES_PER_S = 64  # whatever the clock says, this many frames count as a second of a shot
_PREFETCH_FRAMES, _PREFETCH_PIXELS = 16, 17_000_000
_Item = TypeVar("_Item")


class DecodedKeyframe(NamedTuple):
    """A keyframe, and the shot or piece of a shot that it stands for; or a look, with no span."""

    shot: int
    start_s: float
    end_s: float
    frame: int | None
    time_s: float
    image: KeyframeImage

    @property
    def votes(self) -> bool:
        return not self.image.is_look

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
    """A short cut cannot be trusted for this file: decode all of it, on one thread."""


class KeyframeReader:
    """Iterate it for the keyframes; its public attributes are known afterwards.

    Any `looks` come among them, out of order. Raises UnreadableError and, only with `skip` or
    several `threads`, FullReadRequired.
    """

    def __init__(
        self,
        source: Source,
        *,
        max_shot: float = DEFAULT_MAX_SHOT_S,
        threads: int = 1,
        skip: bool = False,
        observer: FrameObserver | None = None,
        looks: bool = False,
    ) -> None:
        self.frames = 0
        self.duration_s = 0.0
        self.damage: str | None = None
        self.format = "video"
        self.holds_items = self.states_length = False
        self.looks = Looks() if looks and max_shot else None
        self._observer = observer
        self._source, self._threads, self._skip = source, threads, skip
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
        decoder, converter = Decoder(video, skip=self._skip), FrameConverter(video)
        looks, look_converter = self.looks, FrameConverter(video)  # the observer follows the other
        shot, buffer = 0, MiddleFrameBuffer(0.0, self._longest_s)

        def taken(until_s: float, *, ends_shot: bool = False) -> Iterator[DecodedKeyframe]:
            for (number, at_s, frame), nearby in looks.take(until_s, ends_shot) if looks else ():
                image = look_converter.for_keyframe(frame, nearby)._replace(is_look=True)
                yield DecodedKeyframe(shot, at_s, at_s, number, at_s, image)

        def piece(end_s: float, ends_shot: bool) -> Iterator[DecodedKeyframe]:
            number, time_s, frame = buffer.middle(end_s)
            image = converter.for_keyframe(frame, buffer.near(time_s))
            yield DecodedKeyframe(shot, buffer.start_s, end_s, number, time_s, image)
            if looks:
                looks.add_keyframe(time_s, converter.for_cut_detection(frame))
            yield from taken(end_s if ends_shot else time_s, ends_shot=ends_shot)

        pixels = video.decoder.width * video.decoder.height
        batch = min(max(_PREFETCH_PIXELS // (pixels or _PREFETCH_PIXELS), 1), _PREFETCH_FRAMES)
        for marked in mark_cuts(self._frames(demuxer, decoder, batch), converter.for_cut_detection):
            timed = marked.timed
            if self._observer:
                self._observer.add_frame(marked, converter)
            frames = 0 if buffer.first_number is None else timed.number - buffer.first_number
            length_s = max(timed.time_s - buffer.start_s + TOLERANCE_S, frames / FRAMES_PER_S)
            if marked.starts_shot or (frames and length_s >= self._longest_s):
                yield from piece(timed.time_s, marked.starts_shot)
                shot += marked.starts_shot
                buffer = MiddleFrameBuffer(timed.time_s, self._longest_s)
            shrink = partial(_downscaled, marked.small, converter, self._longest_s)
            buffer.add(timed, shrink)
            if looks:
                yield from taken(timed.time_s) if looks.is_full else ()
                looks.add(timed, marked.small, shrink)
        yield from piece(decoder.end_s, ends_shot=True)
        self.frames, self.duration_s = decoder.count, decoder.end_s
        self.damage = demuxer.damage or decoder.damage
        self.holds_items = demuxer.holds_items

    def _frames(self, demuxer: Demuxer, decoder: Decoder, batch: int) -> Iterator[TimedFrame]:
        def is_in_doubt() -> bool:
            # Threads conceal damage differently from run to run, and may drop frames beside it.
            # In HEVC, a frame of a higher layer may refer to a skipped one.
            is_exact = self._threads == 1 and not decoder.has_skipped
            return not is_exact and bool(decoder.damage or demuxer.damage)

        try:
            for timed in _prefetched(decoder.frames(_prefetched(demuxer, batch)), batch):
                if is_in_doubt():
                    break
                yield timed
        except UnreadableError:
            if self._threads == 1:
                raise
            raise FullReadRequired from None
        if is_in_doubt():
            raise FullReadRequired


def _prefetched(items: Iterable[_Item], size: int) -> Iterator[_Item]:
    """The same items, fetched in batches so that the decoder's data stays in the CPU's caches."""
    rest = iter(items)
    while batch := deque(islice(rest, size)):
        while batch:
            yield batch.popleft()


def _downscaled(
    small: np.ndarray, converter: FrameConverter, longest_s: float, frame: av.VideoFrame
) -> av.VideoFrame:
    """The frame at a size that leaves enough of what lies inside its black borders."""
    height, width = small.shape[:2]
    box = content_box(small)
    side = max(frame.width, frame.height)
    lit = max(frame.width * box.width / width, frame.height * box.height / height) if box else side
    # Small subjects need the detail, but a long span would hold too many such frames.
    detail = 3 if longest_s <= 10 else 1.5
    return converter.downscaled(frame, detail * WORKING_SIDE * min(side / lit, 4))
