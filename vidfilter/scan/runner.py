"""The thread that keeps a Scanner's scan going, for the sources that any thread submits."""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from vidfilter.fs.walk import FoundFile
from vidfilter.library import Library
from vidfilter.results import VideoResult
from vidfilter.scan.batch import Scan
from vidfilter.scan.given import Placeless
from vidfilter.scan.library_rule import current_model
from vidfilter.scan.options import ScanOptions
from vidfilter.scan.record import ModelChanged

_RESULTS_IN_MEMORY = 500  # then a library in memory makes way for a new one


class Runner:
    """It starts when it is needed. An error ends it, and goes to all who wait."""

    def __init__(self, open_library: Callable[[], Library], options: ScanOptions) -> None:
        self.pid = os.getpid()
        self._open_library, self._options = open_library, options
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None
        self._scan: Scan | None = None
        self._unanswered: dict[Future[VideoResult], FoundFile | Placeless] = {}
        self._new: deque[Future[VideoResult]] = deque()
        self._warm: Future[None] = Future()
        self._has_work, self._is_closing = threading.Event(), False

    def submit(self, source: FoundFile | Placeless) -> Future[VideoResult]:
        """The result comes once it is committed. Only `close` may cancel it."""
        future: Future[VideoResult] = Future()
        with self._lock:
            self._unanswered[future] = source
            self._new.append(future)
            self._start()
        return future

    def warm_up(self) -> Future[None]:
        """Done while the workers of lanes are warm, as they are kept."""
        with self._lock:
            self._start()
            return self._warm

    def close(self) -> None:
        if self.pid != os.getpid():  # a forked process must not end its parent's work
            return
        with self._lock:
            self._is_closing = bool(thread := self._thread)
            self._wake()
        if thread and thread is not threading.current_thread():  # as garbage collection may be
            thread.join()

    def _start(self) -> None:
        if not self._thread:
            self._thread = threading.Thread(target=self._run, daemon=True)
            self._thread.start()
        self._wake()

    def _wake(self) -> None:
        self._has_work.set()
        if scan := self._scan:
            scan.dispatcher.wake()

    def _run(self) -> None:
        error = None
        try:
            while not self._is_closing:
                with suppress(ModelChanged):
                    self._run_scan()
        except BaseException as raised:
            error = raised
        with self._lock:
            left: list[Future] = [*self._unanswered, self._warm]
            self._unanswered, self._warm = {}, Future()
            self._thread, self._scan, self._is_closing = None, None, False
        for future in (future for future in left if not future.done()):
            future.set_exception(error) if error else future.cancel()

    def _run_scan(self) -> None:
        """With the library's present models, until those change."""
        with self._lock:
            self._new = deque(self._unanswered)
            self._warm = Future() if self._warm.done() else self._warm
        library, given = self._open_library(), 0
        answers: deque[tuple[Future[VideoResult], VideoResult]] = deque()

        def answer(future: Future[VideoResult], result: VideoResult) -> None:
            answers.append((future, result))

        try:
            options = self._options
            if not library.in_memory:
                options = replace(options, model=current_model(library))
            with closing(scan := Scan(library, options)):
                self._scan = scan
                if options.lanes:
                    scan.dispatcher.warm_up(partial(self._warm.set_result, None))
                while not self._is_closing:
                    while self._new and given < _RESULTS_IN_MEMORY:
                        future, given = self._new.popleft(), given + library.in_memory
                        scan.dispatcher.add(self._unanswered[future], partial(answer, future))
                    if scan.dispatcher.busy:
                        deque(scan.dispatcher.step(), maxlen=0)
                    elif given >= _RESULTS_IN_MEMORY:
                        library.close()
                        scan.use(library := self._open_library())
                        given = 0
                    else:
                        scan.recorder.forget_work_done()
                        self._has_work.wait()
                        self._has_work.clear()
                    while answers:
                        self._give(*answers.popleft())
        finally:
            library.close()

    def _give(self, future: Future[VideoResult], result: VideoResult) -> None:
        with self._lock:
            del self._unanswered[future]
        future.set_result(result)
