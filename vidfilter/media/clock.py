"""Times that start at 0 and always rise, from timestamps that do neither."""

from vidfilter.media.source import Source

_JUMPY_FORMATS = ("mpeg", "mpegts")
_JUMP_S = 10.0
_STRAYS = 3  # fewer frames than this in the past are strays; more are a restarted clock


class Clock:
    def __init__(self, source: Source, start_s: float = 0.0) -> None:
        rate = float(source.stream.guessed_rate or 25)
        self.step_s = 1 / rate if 0.01 <= rate <= 300 else 0.04
        self.now_s = start_s
        self._tick_s = source.tick_s
        self._jumpy = source.format in _JUMPY_FORMATS
        self._started = False
        self._offset_s: float | None = None
        self._strays = 0

    def advance(self, stamp: int | None) -> float:
        """The time of the next frame, given its timestamp if it has one."""
        time_s = self.now_s + self.step_s if self._started else self.now_s
        if stamp is not None and self._offset_s is None:
            self._offset_s = time_s - stamp * self._tick_s
        elif stamp is not None and self._offset_s is not None:
            stamped_s = stamp * self._tick_s + self._offset_s
            gap_s = stamped_s - self.now_s
            if gap_s > 1e-5 and not (self._jumpy and gap_s > _JUMP_S):
                time_s, self._strays = stamped_s, 0
            elif -self.step_s < gap_s <= 1e-5:  # a repeated timestamp takes up no time
                time_s = self.now_s + 1e-4
            else:
                self._strays += 1
                if self._strays >= _STRAYS:
                    self._offset_s, self._strays = time_s - stamp * self._tick_s, 0
        self._started, self.now_s = True, round(time_s, 6)
        return self.now_s
