"""Sets of workers for the service's uploads, so that a small one never waits behind a large one.

Size says little about cost, so work that proves slow is begun again in the next lane.
"""

import math
import time
from typing import NamedTuple

from vidfilter.checkpoint import Checkpoint
from vidfilter.workers.tasks import Limits


class TooSlow(BaseException):
    """No Exception, or a reader would take it for damage in the file."""


class Lane(NamedTuple):
    """Work leaves after `trial_s` of CPU time, unless it is on course to end within `most_s`."""

    niceness: int = 0
    most_bytes: float = math.inf
    most_items: float = math.inf
    trial_s: float = math.inf
    most_s: float = 0.0
    only_pictures: bool = False
    idle_s: float = Limits.idle_s

    def timed(self, on_progress: Checkpoint) -> Checkpoint:
        start, done = time.process_time(), 0.0

        def checkpoint(fraction: float | None = None, /) -> None:
            nonlocal done
            on_progress(fraction)
            done = max(done, fraction or 0.0)
            if time.process_time() - start > max(self.trial_s, self.most_s * done):
                raise TooSlow

        return checkpoint if self.trial_s < math.inf else on_progress


PICTURES = Lane(0, 32 << 20, 8, trial_s=1, only_pictures=True, idle_s=math.inf)
CLIPS = Lane(5, 128 << 20, 200, trial_s=1, most_s=10, idle_s=math.inf)
FILMS = Lane(15)
FOR_UPLOADS = (PICTURES, CLIPS, FILMS)
