"""A picture file's keyframes, and its pictures for display."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from vidfilter.media.containers import picture
from vidfilter.media.containers.item import Allowance, has_any
from vidfilter.media.formats import format_of
from vidfilter.media.keyframes import DecodedKeyframe, FrameObserver
from vidfilter.media.pictures.animation import FrameChooser
from vidfilter.media.pictures.frames import PictureFile
from vidfilter.media.pictures.picture import MIN_SIDE, Frame, Picture
from vidfilter.media.pictures.tiles import cropped, keyframe_image, tiles
from vidfilter.media.source import Source
from vidfilter.results import DEFAULT_MAX_SHOT_S

MAX_KEYFRAMES = 10_000
_OBSERVED_S = 0.25  # between keyframes, the observer sees a frame this often
_ROUNDING_S = 1e-6
_Part = TypeVar("_Part")


class PictureReader:
    """Iterate it for the keyframes; its public attributes are known afterwards.

    The views and tiles of a page or frame share out its time. Raises UnreadableError.
    """

    def __init__(
        self,
        source: Source,
        *,
        max_shot: float = DEFAULT_MAX_SHOT_S,
        observer: FrameObserver | None = None,
    ) -> None:
        self.frames = 0
        self.duration_s = 0.0
        self.damage: str | None = None
        self.format = "picture"
        self.holds_items = self.states_length = False
        self._source, self._max_shot, self._observer = source, max_shot, observer
        self._first: Picture | None = None

    def __iter__(self) -> Iterator[DecodedKeyframe]:
        file = PictureFile(self._source, format_of(self._source))
        held: DecodedKeyframe | None = None  # it lasts until the next one starts
        for count, keyframe in enumerate(self._keyframes(file)):
            if count == MAX_KEYFRAMES:
                file.report(f"only its first {MAX_KEYFRAMES:,} pages, frames or tiles were read")
                break
            if held:
                yield held._replace(end_s=keyframe.start_s)
            held = keyframe
        if held:
            yield held._replace(end_s=self.duration_s)
        self.damage, self.states_length, self.format = file.damage, file.states_length, file.format
        self.holds_items = has_any(picture.items(self._source, Allowance(0, 0), self._first))

    def _keyframes(self, file: PictureFile) -> Iterator[DecodedKeyframe]:
        chooser, observed_s = None, 0.0
        for frame in file.frames():
            if frame.views[0].long_side < MIN_SIDE:
                continue
            shot, self._first = self.frames, self._first or frame.views[0]
            self.frames, self.duration_s = self.frames + 1, frame.end_s
            if file.animation_frames:
                chooser = chooser or FrameChooser(file.animation_frames, self._max_shot)
                if not chooser.is_keyframe(frame):
                    if self._observer and frame.start_s // _OBSERVED_S > observed_s // _OBSERVED_S:
                        observed_s = frame.start_s
                        image = keyframe_image(cropped(frame.views[0]))
                        self._observer.add_picture(observed_s, image)
                    continue
                shot = chooser.shot
            for start_s, end_s, view in _in_turn(frame.views, frame.start_s, frame.end_s):
                content = cropped(view)
                whole = keyframe_image(content)
                if self._observer:
                    self._observer.add_picture(observed_s := start_s, whole)
                for from_s, to_s, tile in _in_turn(tiles(content), start_s, end_s):
                    image = whole if tile is content else keyframe_image(tile)
                    yield DecodedKeyframe(shot, from_s, to_s, frame.number, from_s, image)


def shown_from(
    source: Source, start_s: float, *, long_side: int
) -> Iterator[tuple[float, np.ndarray]]:
    """(Time, whole upright RGB) from the page or frame on show at `start_s`."""

    def shown(time_s: float, view: Picture) -> tuple[float, np.ndarray]:
        return time_s, view.within(long_side)

    def at_start(frame: Frame) -> tuple[float, np.ndarray]:
        views = list(_in_turn(frame.views, frame.start_s, frame.end_s))
        time_s, _, view = next((one for one in views if one[1] > start_s), views[-1])
        return shown(time_s, view)

    start_s += _ROUNDING_S
    frames = PictureFile(source, format_of(source)).frames(start_s)
    for frame in frames:
        if frame.end_s > start_s:
            break
    yield at_start(frame)
    for frame in frames:
        yield shown(frame.start_s, frame.views[0])


def _in_turn(
    parts: Sequence[_Part], start_s: float, end_s: float
) -> Iterator[tuple[float, float, _Part]]:
    """Each part, after the start and end of its equal share of the time."""
    times = np.linspace(start_s, end_s, len(parts) + 1).round(6).tolist()
    return zip(times, times[1:], parts, strict=False)
