"""Tasks that really crash, hang and eat memory. Workers import this, so it stays light."""

import ctypes
import faulthandler
import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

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


def start_program(context):
    """As a library may do. The program shares the worker's standard error and outlives it."""
    command = [sys.executable, "-c", "import time; time.sleep(120)"]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2, stderr=2).pid
