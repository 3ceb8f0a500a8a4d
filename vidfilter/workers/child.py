"""The program that a worker process runs: tasks in, progress and results out, as pickles."""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
import time
from typing import Any, BinaryIO

from vidfilter.workers.tasks import Context, Message

_REPORT_EVERY_S = 0.1
_PR_SET_PDEATHSIG = 1


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    if sys.platform == "linux":  # works even while a hung decoder holds the interpreter's lock
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold pictures
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the replies
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, requests), daemon=True).start()
    _serve(requests, replies)


def _listen(stream: BinaryIO, requests: queue.SimpleQueue[bytes]) -> None:
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        os._exit(0)  # the parent has gone


def _serve(requests: queue.SimpleQueue[bytes], replies: BinaryIO) -> None:
    reported = 0.0

    def send(kind: Message, value: Any = None) -> None:
        replies.write(pickle.dumps((kind, value)))
        replies.flush()

    def report(fraction: float | None) -> None:
        nonlocal reported
        if fraction is None:
            reported = 0.0
            send("loading")
        elif time.monotonic() - reported > _REPORT_EVERY_S:
            reported = time.monotonic()
            send("progress", fraction)

    context = Context(requests.get(), report)
    while True:
        task = pickle.loads(requests.get())
        send("progress", 0.0)
        try:
            send("done", task(context))
        except MemoryError:
            send("error", "it needs more memory than there is")
        except Exception as error:
            send("error", f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
