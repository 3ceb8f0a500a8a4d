"""Models and tasks that really crash, hang and eat memory. Workers import this module."""

import ctypes
import faulthandler
import os
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np

from vidfilter.operations.playback import StreamFrames
from vidfilter.scorers.protocol import DETECTION_TYPE
from vidfilter.scorers.starter import Starter

# A video's picture height tells `Fragile` what to do.
CRASH, HANG, RAISE = 120, 140, 160
KEPT = []


def segfault(context=None):
    faulthandler._sigsegv()


def hang(context=None):
    """Keeps the interpreter's lock, like a stuck decoder."""
    if sys.platform == "win32":
        ctypes.PyDLL("kernel32").Sleep(3_600_000)
    ctypes.PyDLL(None).sleep(3600)


def devour(context):
    hoard = []
    while True:
        hoard.append(b"x" * 10_000_000)
        context.progress()
        time.sleep(0.01)


def plod(context):
    for _ in range(25):
        time.sleep(0.1)
        context.progress()
    return "finished"


def process_id(context):
    print("noise on standard output")
    return os.getpid()


def load_model(context):
    """Takes 300 MB while loading, once, and keeps them."""
    if not KEPT:
        context.loading()
        KEPT.append(b"x" * 300_000_000)
        context.progress()
    return os.getpid()


def leak(context):
    KEPT.append(b"x" * 100_000_000)
    return os.getpid()


def import_late(name, context):
    import_module(name)


def fail_to_load(context):
    context.loading()
    raise ValueError("bad weights")


def report_and_hang(context):
    Path(context.shared).write_text(str(os.getpid()))
    hang()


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
