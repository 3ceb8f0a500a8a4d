"""One worker process: starting it, talking to it, and killing it if it hangs or grows."""

import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from vidfilter.errors import WorkerError
from vidfilter.fs.log import write_log
from vidfilter.workers.tasks import Limits, TaskFailure

STOPPED = "the scan was stopped"
_TICK_S = 0.1
_LOADING_LIMIT_S = 600
_LOADING_WITHOUT_CPU_S = 10  # a cold disk can leave an import idle for this long
# A program that the worker started can keep its stderr open long after the worker has ended.
_LAST_STDERR_WAIT_S = 5
_STDERR_TAIL_BYTES = 1 << 15
_SMALLEST_PIPE_BYTES = 4096
_THREAD_CAPS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("OPENCV_FOR_THREADS_NUM", "VECLIB_MAXIMUM_THREADS"),
)
_CRASH_DUMP = "Stack (most recent call first):"  # not the C stack that Python 3.14 adds
_IMPORT_IN_CRASH_DUMP = re.compile(r'File "([^<].*)", line \d+ in <module>')


@dataclass(frozen=True)
class SetupFailure:
    """The outcome when starting, importing or loading a model failed, whatever the file."""

    cause: str


class WorkerProcess:
    def __init__(self, limits: Limits) -> None:
        self._process = _start()
        self._usage = psutil.Process(self._process.pid)
        if limits.niceness:  # before it has threads, which take theirs from the first
            with suppress(psutil.Error):
                low = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", None)  # on Windows
                self._usage.nice(low or self._usage.nice() + limits.niceness)
        self._limits = limits
        self._killed_for: str | None = None
        self._stderr_tail = b""
        self._loaded_bytes = 0
        # Counted in ticks rather than by a clock, so that a suspended machine times nothing out.
        self._quiet_s = 0.0
        self.loading = self._busy = True
        self._awaiting_parent = False
        self._abandoned: Callable[[], bool] = lambda: False
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        self._stderr_reader = threading.Thread(target=self._log_stderr, daemon=True)
        self._watchdog.start()
        self._stderr_reader.start()

    def claim(self) -> bool:
        """Stop the idle clock, and say whether the process can take a task."""
        with self._lock:
            self._busy, self.loading, self._quiet_s = True, True, 0.0
            return self._killed_for is None and self._process.poll() is None

    def exchange(
        self,
        requests: list[bytes],
        on_progress: Callable[[float], None],
        abandoned: Callable[[], bool],
        on_value: Callable[[Any], bool],
    ) -> Any:
        """The task's result, a TaskFailure or a SetupFailure."""
        assert self._process.stdin and self._process.stdout
        self._abandoned = abandoned
        try:
            for request in requests:
                pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            while True:
                kind, value = pickle.load(self._process.stdout)
                self._quiet_s, self.loading = 0.0, kind == "loading"
                match kind:
                    case "loaded":
                        self._loaded_bytes += value
                    case "progress":
                        on_progress(value)
                    case "value":
                        self._awaiting_parent = True
                        more = on_value(value)
                        self._quiet_s, self._awaiting_parent = 0.0, False
                        pickle.dump(more, self._process.stdin)
                        self._process.stdin.flush()
                    case "done":
                        return value
                    case "error":
                        return TaskFailure(value)
                    case "broken":
                        return SetupFailure(value)
        except (EOFError, OSError, pickle.UnpicklingError):
            return self._death()
        finally:
            self._busy = False

    def _death(self) -> TaskFailure | SetupFailure:
        how = _explain(self._process.wait())
        if cause := self._killed_for:
            return SetupFailure(cause) if self.loading and cause != STOPPED else TaskFailure(cause)
        self._stderr_reader.join(_LAST_STDERR_WAIT_S)
        write_log(f"worker {self._process.pid}", f"crashed ({how})")
        _, dumped, printed = self._stderr_tail.decode(errors="replace").rpartition(_CRASH_DUMP)
        if dumped and (module := _IMPORT_IN_CRASH_DUMP.search(printed)):
            return SetupFailure(f"it crashed ({how}) while importing {module[1]}")
        if not self.loading:
            return TaskFailure(f"its worker crashed ({how})")
        last_line = [] if dumped else printed.strip().splitlines()[-1:]
        return SetupFailure(": ".join([f"it crashed ({how})", *last_line]))

    def _log_stderr(self) -> None:
        assert self._process.stderr
        # Closed here, since on Windows another thread's close would wait for this read.
        with self._process.stderr as stderr:
            while chunk := os.read(stderr.fileno(), _STDERR_TAIL_BYTES):
                self._stderr_tail = (self._stderr_tail + chunk)[-_STDERR_TAIL_BYTES:]
                write_log(f"worker {self._process.pid}", chunk.decode(errors="replace"))
                if len(chunk) < _SMALLEST_PIPE_BYTES:  # gather a crash dump's writes in one entry
                    self._ended.wait(_TICK_S)

    def _watch(self) -> None:
        timeout_s, memory = self._limits.timeout_s, self._limits.memory_bytes
        cpu_s = idle_cpu_s = 0.0
        while not self._ended.wait(_TICK_S) and self._process.poll() is None:
            with self._lock, suppress(psutil.Error):
                self._quiet_s += 0 if self._awaiting_parent else _TICK_S
                if self.loading:  # using the processor is all the progress that can be seen
                    before, cpu_s = cpu_s, sum(self._usage.cpu_times()[:2])
                    idle_cpu_s = idle_cpu_s + _TICK_S if cpu_s == before else 0.0
                    stalled = idle_cpu_s > max(timeout_s, _LOADING_WITHOUT_CPU_S)
                    stalled |= self._quiet_s > _LOADING_LIMIT_S
                else:
                    idle_cpu_s = 0.0
                    stalled = self._quiet_s > timeout_s + 2 * _TICK_S
                if not self._busy:
                    if self._quiet_s > self._limits.idle_s:
                        self.kill("idle")
                elif stalled:
                    self.kill(f"timed out: no progress for {timeout_s:g} s")
                elif self.grown_bytes() > memory:
                    self.kill(f"it needed over {memory / (1 << 30):.3g} GB of memory")
                elif self._abandoned():
                    self.kill(STOPPED)

    def grown_bytes(self) -> int:
        """Resident memory, less what imports and models took."""
        try:
            return int(self._usage.memory_info().rss) - self._loaded_bytes
        except psutil.Error:
            return 0

    def kill(self, cause: str) -> None:
        self._killed_for = self._killed_for or cause
        self._process.kill()

    def close(self) -> None:
        assert self._process.stdin and self._process.stdout
        self.kill("closed")
        self._ended.set()
        self._watchdog.join()
        self._process.wait()
        self._stderr_reader.join(_LAST_STDERR_WAIT_S)
        self._process.stdout.close()
        with suppress(OSError):  # the rest of a request cannot be flushed
            self._process.stdin.close()


def _start() -> subprocess.Popen[bytes]:
    environment = dict.fromkeys(_THREAD_CAPS, "1")
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    python, flags = sys.executable, 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW
        if sys.prefix != sys.base_prefix:
            # A venv's python.exe is a launcher, whose child we could not watch. This is how
            # multiprocessing goes around it.
            environment["__PYVENV_LAUNCHER__"] = sys.executable
            python = getattr(sys, "_base_executable", python)
    try:
        process = subprocess.Popen(
            [python, "-P", "-c", "from vidfilter.workers.child import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | environment,
            creationflags=flags,
        )
    except OSError as error:
        raise WorkerError(f"cannot start a worker process: {error.strerror}") from error
    if sys.platform == "win32":
        from vidfilter.workers.windows_job import end_with_this_process

        end_with_this_process(process.pid)
    return process


def _explain(code: int) -> str:
    if code >= 0:
        return f"exit status {code:#x}" if code > 255 else f"exit status {code}"
    hint = ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
    return f"signal {-code}, {signal.strsignal(-code)}{hint}"
