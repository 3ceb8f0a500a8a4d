"""Models that really crash and hang. Workers import this module."""

import time

import numpy as np

from faulty_tasks import hang, segfault
from vidfilter.operations.tasks import StreamFrames
from vidfilter.scorers.protocol import DETECTION_TYPE
from vidfilter.scorers.starter import Starter

# A video's picture height tells `Fragile` what to do.
CRASH, HANG, RAISE = 120, 140, 160


class Fragile(Starter):
    def detect(self, batch):
        height = batch[0].rgb.shape[0]
        if height == CRASH:
            segfault()
        if height == HANG:
            hang()
        if height == RAISE:
            raise ValueError("unforeseen")
        return np.zeros(len(batch)), np.zeros(len(batch), DETECTION_TYPE)


class RedFinder(Fragile):
    """Scores how much redder than blue a picture is."""

    def detect(self, batch):
        _, detections = super().detect(batch)
        means = np.array([image.rgb.mean(axis=(0, 1)) for image in batch])
        return np.clip((means[:, 0] - means[:, 2]) / 100, 0, 1), detections


class Unloadable(Starter):
    def detect(self, batch):
        raise ValueError("bad weights")


class Meddling(Starter):
    """Appends to a file while that is being scanned."""

    def __init__(self, path):
        super().__init__()
        self.path = path

    def detect(self, batch):
        with self.path.open("ab") as stream:
            stream.write(b"\0")
        return np.zeros(len(batch)), np.zeros(len(batch), DETECTION_TYPE)


def count_up(context):
    """Streams the time at which each value was made."""
    while True:
        yield time.time()


class FragilePlayback(StreamFrames):
    """After three frames, crashes on a file named crash and hangs on one named hang."""

    def __call__(self, context):
        for number, frame in enumerate(super().__call__(context)):
            if number == 3 and (fault := {"crash": segfault, "hang": hang}.get(self.path.stem)):
                fault()
            yield frame
