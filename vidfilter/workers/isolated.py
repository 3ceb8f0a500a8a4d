"""One worker process, replaced whenever it crashes, hangs or grows too large."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from vidfilter.errors import VidfilterError
from vidfilter.workers.tasks import Limits, Task, TaskFailure

_TICK_S = 0.1
_LOADING_LIMIT_S = 600
_LOADING_PATIENCE_S = 10  # a cold disk can leave an import idle for this long
_IDLE_LIMIT_S = 20
_KEPT_BYTES = 1 << 30  # a process that is still larger after a task is not used again
_THREAD_CAPS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("OPENCV_FOR_THREADS_NUM", "VECLIB_MAXIMUM_THREADS"),
)


class IsolatedWorker:
    """Runs tasks one at a time. Keep to one calling thread: on Linux the process dies with it."""

    def __init__(self, shared: bytes, limits: Limits) -> None:
        self._shared, self._limits = shared, limits
        self._child: _Child | None = None
        self._closed = False

    def run(
        self,
        task: Task,
        on_progress: Callable[[float], None] = lambda fraction: None,
        abandoned: Callable[[], bool] = lambda: False,
    ) -> Any:
        """The task's result, or a TaskFailure."""
        requests = [pickle.dumps(task)]
        if self._child is None or not self._child.claim():
            self._discard()
            self._child = _Child(self._limits)
            requests.insert(0, self._shared)
        outcome = self._child.exchange(requests, on_progress, lambda: self._closed or abandoned())
        if isinstance(outcome, TaskFailure) or self._child.resident_bytes() > _KEPT_BYTES:
            self._discard()
        return outcome

    def interrupt(self) -> None:
        """End the running task, and all later ones, from any thread."""
        self._closed = True
        if child := self._child:
            child.kill("the scan was stopped")

    def close(self) -> None:
        self._closed = True
        self._discard()

    def _discard(self) -> None:
        child, self._child = self._child, None
        if child:
            child.close()


class _Child:
    def __init__(self, limits: Limits) -> None:
        environment = dict.fromkeys(_THREAD_CAPS, "1")
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "vidfilter.workers.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | environment,
            )
        except OSError as error:
            raise VidfilterError(f"cannot start a worker process: {error.strerror}") from error
        self._usage = psutil.Process(self._process.pid)
        self._limits = limits
        self._cause: str | None = None
        # Counted in ticks rather than by a clock, so that a suspended machine times nothing out.
        self._quiet_s = 0.0
        self._loading = self._busy = True
        self._abandoned: Callable[[], bool] = lambda: False
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        self._watchdog.start()

    def claim(self) -> bool:
        with self._lock:
            self._busy, self._quiet_s = True, 0.0
            return self._cause is None and self._process.poll() is None

    def exchange(
        self,
        requests: list[bytes],
        on_progress: Callable[[float], None],
        abandoned: Callable[[], bool],
    ) -> Any:
        assert self._process.stdin and self._process.stdout
        self._abandoned = abandoned
        try:
            for request in requests:
                pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            while True:
                kind, value = pickle.load(self._process.stdout)
                self._quiet_s, self._loading = 0.0, kind == "loading"
                if kind == "progress":
                    on_progress(value)
                elif kind != "loading":
                    return value if kind == "done" else TaskFailure(value)
        except (EOFError, OSError, pickle.UnpicklingError):
            code = self._process.wait()
            return TaskFailure(self._cause or f"its worker crashed ({_explain(code)})")
        finally:
            self._busy = False

    def _watch(self) -> None:
        timeout_s, memory = self._limits.timeout_s, self._limits.memory_bytes
        cpu_s = idle_cpu_s = 0.0
        while not self._ended.wait(_TICK_S) and self._process.poll() is None:
            with self._lock, suppress(psutil.Error):
                self._quiet_s += _TICK_S
                if self._loading:  # using the processor is all the progress that can be seen
                    before, cpu_s = cpu_s, sum(self._usage.cpu_times()[:2])
                    idle_cpu_s = idle_cpu_s + _TICK_S if cpu_s == before else 0.0
                    stalled = idle_cpu_s > max(timeout_s, _LOADING_PATIENCE_S)
                    stalled |= self._quiet_s > _LOADING_LIMIT_S
                else:
                    stalled = self._quiet_s > timeout_s + 2 * _TICK_S
                if not self._busy:
                    if self._quiet_s > _IDLE_LIMIT_S:
                        self.kill("idle")
                elif stalled:
                    self.kill(f"timed out: no progress for {timeout_s:g} s")
                elif self.resident_bytes() > memory:
                    self.kill(f"it needed over {memory / (1 << 30):.3g} GB of memory")
                elif self._abandoned():
                    self.kill("the scan was stopped")

    def resident_bytes(self) -> int:
        try:
            return int(self._usage.memory_info().rss)
        except psutil.Error:
            return 0

    def kill(self, cause: str) -> None:
        self._cause = self._cause or cause
        self._process.kill()

    def close(self) -> None:
        self.kill("closed")
        self._ended.set()
        self._watchdog.join()
        with suppress(OSError), self._process:  # closes the pipes and waits
            pass


def _explain(code: int) -> str:
    if code >= 0:
        return f"exit status {code}"
    hint = ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
    return f"signal {-code}, {signal.strsignal(-code)}{hint}"
