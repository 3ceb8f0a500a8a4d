"""The program that a worker process runs: tasks in, progress and results out, as pickles."""

import ctypes
import faulthandler
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any, BinaryIO

import psutil

from vidfilter.errors import ModelError, VidfilterError, WorkerError
from vidfilter.workers.tasks import Context, Declined, Message, Task

_REPORT_EVERY_S = 0.1
_PR_SET_PDEATHSIG = 1


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group; the parent decides
        signal.signal(number, signal.SIG_IGN)
    faulthandler.enable(all_threads=False)
    if sys.platform == "linux":  # works even while a hung decoder holds the interpreter's lock
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if sys.platform != "win32":  # there, the parent's job object ends this process
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold pictures
        threading.Thread(target=_exit_with, args=(os.getppid(),), daemon=True).start()
    # Libraries must not print among the replies or touch the requests. On Windows, loading a DLL
    # can even wait for a read of standard input to end, so no read is pending during a task.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        _Server(replies).serve(requests)
    except (EOFError, BrokenPipeError):
        os._exit(0)  # the parent has gone


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


def _run(task: Task, context: Context) -> Any:
    with suppress(Declined):
        result = task(context)
        if not isinstance(result, Generator):
            return result
        with closing(result):
            for value in result:
                context.send(value)
    return None


class _Server:
    def __init__(self, replies: BinaryIO) -> None:
        self._replies = replies
        self._process = psutil.Process()
        self._reported = 0.0
        self._bytes_before_loading: int | None = None  # None except while loading

    def serve(self, requests: BinaryIO) -> None:
        def offer(value: Any) -> bool:
            self._send("value", value)
            return bool(pickle.load(requests))

        context = Context(pickle.load(requests), self._report, offer)
        while True:
            request = pickle.load(requests)
            try:
                self._report(None)
                task = pickle.loads(request)
                self._report(0.0)
                result = _run(task, context)
                self._end_loading()
                self._send("done", result)
            except Exception as error:
                traceback.print_exc()
                loading = self._bytes_before_loading is not None
                self._send(
                    "broken" if loading or _is_setup_fault(error) else "error", _cause(error)
                )

    def _report(self, fraction: float | None) -> None:
        if fraction is None:
            self._bytes_before_loading = self._bytes_before_loading or self._resident_bytes()
            self._send("loading")
        elif self._end_loading() or time.monotonic() - self._reported > _REPORT_EVERY_S:
            self._reported = time.monotonic()
            self._send("progress", fraction)

    def _end_loading(self) -> bool:
        before, self._bytes_before_loading = self._bytes_before_loading, None
        if before is not None:
            self._send("loaded", self._resident_bytes() - before)
        return before is not None

    def _resident_bytes(self) -> int:
        return int(self._process.memory_info().rss)

    def _send(self, kind: Message, value: Any = None) -> None:
        self._replies.write(pickle.dumps((kind, value)))
        self._replies.flush()


def _is_setup_fault(error: Exception) -> bool:
    """Whether it came from a model or an import, which no file can be blamed for."""
    frames = traceback.walk_tb(error.__traceback__)
    importing = any(frame.f_code.co_name == "<module>" for frame, _ in frames)
    return importing or isinstance(error, ImportError | ModelError | WorkerError)


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "it needs more memory than there is"
    return str(error) if isinstance(error, VidfilterError) else f"{type(error).__name__}: {error}"
