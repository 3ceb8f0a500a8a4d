"""Frame times that start at 0 and rise, from timestamps that may be missing, stuck or reset."""

import math

from vidfilter.media.video import Video

MAX_FRAME_RATE = 600  # timestamps that keep coming faster than this are not believed
_SPLICED_FORMATS = ("mpeg", "mpegts")  # their clock may leap where recordings were joined
_LONGEST_PAUSE_S = 60.0  # in those formats, a longer gap is a leap, except between slides
_SLIDE_S = 1.0
_MAX_OUTLIERS = 3  # fewer frames than this in the past are outliers; more are a restarted clock
_BURST = 8  # fewer frames than this at one time are a burst; more are a stuck clock


class Clock:
    """`step_s` is the nominal length of a frame, and `now_s` the time of the latest one."""

    def __init__(self, video: Video, start_s: float = 0.0) -> None:
        rate = float(video.stream.guessed_rate or 25)
        self.step_s = 1 / rate if 0.01 <= rate <= 300 else 0.04
        self.now_s = start_s
        self._tick_s = video.tick_s
        self._spliced = video.format in _SPLICED_FORMATS
        self._started = False
        self._offset_s = self._burst_start_s = 0.0
        self._stamp_s: float | None = None
        self._interval_s = math.inf
        self._outliers = self._burst = 0

    def advance(self, stamp: int | None) -> float:
        """The time of the next frame, given its timestamp if it has one."""
        time_s = self.now_s + self.step_s if self._started else self.now_s
        if stamp is not None:
            time_s = self._time_of(stamp * self._tick_s, time_s)
        self._started, self.now_s = True, round(time_s, 6)
        return self.now_s

    def _time_of(self, stamp_s: float, expected_s: float) -> float:
        last_s, self._stamp_s = self._stamp_s, stamp_s
        if last_s is not None:
            interval_s = stamp_s - last_s
            between_slides = min(interval_s, self._interval_s) >= _SLIDE_S
            self._interval_s = interval_s
            self._burst = self._burst + 1 if abs(interval_s) < 1 / MAX_FRAME_RATE else 0
            if self._burst == _BURST:  # make up for the frames that took up no time
                expected_s = max(self._burst_start_s + _BURST * self.step_s, expected_s)
            elif self._burst == 1:
                self._burst_start_s = self.now_s
        if last_s is not None and self._burst < _BURST:
            gap_s = stamp_s + self._offset_s - self.now_s
            leaps = self._spliced and gap_s > _LONGEST_PAUSE_S and not between_slides
            if gap_s > 1e-5 and not leaps:
                self._outliers = 0
                return stamp_s + self._offset_s
            if -self.step_s < gap_s <= 1e-5:  # a repeated timestamp takes up no time
                return self.now_s + 1e-4
            self._outliers += 1
            if self._outliers < _MAX_OUTLIERS:
                return expected_s
        self._offset_s, self._outliers = expected_s - stamp_s, 0
        return expected_s
