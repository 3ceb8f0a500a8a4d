"""Models and tasks that really crash, hang and eat memory. Workers import this module."""

import ctypes
import os
import time

import numpy as np

from vidfilter.scorers.starter import Starter

# A video's picture height tells `Fragile` what to do.
CRASH, HANG, RAISE = 120, 140, 160


def segfault(context=None):
    ctypes.string_at(0)


def hang(context=None):
    ctypes.PyDLL(None).sleep(3600)  # keeps the interpreter's lock, like a stuck decoder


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


class Fragile(Starter):
    def score(self, batch):
        height = batch[0].shape[0]
        if height == CRASH:
            segfault()
        if height == HANG:
            hang()
        if height == RAISE:
            raise ValueError("unforeseen")
        return np.zeros(len(batch))


class Meddling(Starter):
    """Appends to a file while that is being scanned."""

    def __init__(self, path):
        super().__init__()
        self.path = path

    def score(self, batch):
        with self.path.open("ab") as stream:
            stream.write(b"\0")
        return np.zeros(len(batch))
