"""The Python API: the pipeline of `vidfilter scan`, for sources of any kind."""

import io
import math
import os
import threading
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.walk import FoundFile
from vidfilter.library import Library
from vidfilter.results import DEFAULT_MAX_SHOT_S, DEFAULT_TIMEOUT_S, ReadSettings, VideoResult
from vidfilter.rules import DEFAULT_VOTE, Vote
from vidfilter.scan.batch import Scan
from vidfilter.scan.given import NO_PATH, Placeless, Scannable, as_source
from vidfilter.scan.library_rule import (
    current_model,
    find_model,
    require_others,
    rule_for,
    rule_text,
    set_rule,
)
from vidfilter.scan.options import ScanOptions
from vidfilter.scan.record import ModelChanged
from vidfilter.scorers.protocol import Scorer, brought_by, default_rule
from vidfilter.scorers.registry import load_model

_Model = Scorer | str | os.PathLike[str]
_RESULTS_IN_MEMORY = 500  # then a scanner without a library starts a new one in memory
# What a forked process has of its parent's. Closing it there would end the parent's work.
_INHERITED: list[object] = []


@dataclass(eq=False)
class _Request:
    source: FoundFile | Placeless | None
    result: VideoResult | None = None
    scan: Scan | None = None  # which has it in hand


@dataclass
class _Running:
    """What a Scanner has started, in one process."""

    pid: int = field(default_factory=os.getpid)
    lock: threading.RLock = field(default_factory=threading.RLock)
    scan: Scan | None = None
    given: int = 0

    def close(self) -> None:
        if self.pid == os.getpid():
            with self.lock:
                if scan := self.scan:
                    self.scan = None
                    with scan.recorder.library:
                        scan.close()


class Scanner:
    """Scans paths, bytes, binary files, PIL images and RGB arrays, in worker processes.

    Without `db` it stores nothing. With one it records there, and knows that library's rule,
    verdicts and copies. It never changes a library's rule: options that differ are refused.
    """

    def __init__(
        self,
        model: _Model | None = None,
        db: str | os.PathLike[str] | None = None,
        jobs: int | None = None,
        *,
        parts: Iterable[str] | None = None,
        also: Iterable[_Model] | _Model | None = None,
        threshold: float | None = None,
        review_threshold: float | None = None,
        vote: Vote | None = None,
        max_shot: float = DEFAULT_MAX_SHOT_S,
        fast: bool = False,
        timeout: float = DEFAULT_TIMEOUT_S,
    ) -> None:
        if not (math.isfinite(max_shot) and max_shot >= 0):
            raise VidfilterError(f"max_shot must be 0 or more seconds, not {max_shot}")
        if not (timeout > 0 and (jobs is None or jobs >= 1)):
            raise VidfilterError("jobs must be 1 or more, and timeout more than 0 seconds")
        if isinstance(model, str | os.PathLike) or (parts is not None and model is None):
            model = load_model(model or "starter", parts=parts)
        elif parts is not None:
            raise VidfilterError("parts goes with the starter's name, not with a loaded model")
        if isinstance(also, str) or not isinstance(also, Iterable | None):
            also = [also]
        self._also = [
            load_model(one) if isinstance(one, str | os.PathLike) else one for one in also or ()
        ]
        self._db = None if db is None else Path(db).absolute()
        if self._db:
            with Library(self._db, create=True) as library:
                model = model or current_model(library)
                self._rule = rule_for(library, model).overridden(threshold, vote, review_threshold)
                if not library.model():
                    set_rule(library, model, self._rule, self._also)
                elif not self._is_rule_of(library, model, names_second_opinions=also is not None):
                    raise VidfilterError(
                        f"the rule of {self._db} is {rule_text(library)}, and a Scanner never"
                        " changes it; leave out the options, or run `vidfilter rescore`"
                    )
        else:
            model = model or load_model()
            self._rule = default_rule(model).overridden(threshold, vote, review_threshold)
            require_others(model, self._also)
        settings = ReadSettings(max_shot, fast, thumbnails=bool(self._db))
        self._options = ScanOptions(model, settings, jobs=jobs, timeout_s=timeout)
        self._begin()

    def _is_rule_of(self, library: Library, model: Scorer, *, names_second_opinions: bool) -> bool:
        """The second opinion that the model brings along need not be named."""
        now, brought = library.model(), brought_by(model)
        named = {find_model(library, one) for one in self._also}
        differing = named ^ set(library.second_opinions()) if names_second_opinions else set()
        if brought and (stored := find_model(library, brought)) not in named:
            differing.discard(stored)
        return bool(
            now and (now, now.rule) == (find_model(library, model), self._rule) and not differing
        )

    def _begin(self) -> None:
        self._running = _Running()
        weakref.finalize(self, self._running.close)

    def scan(self, source: Scannable) -> VideoResult:
        """What cannot be read gives a result with the status "failed", not an exception."""
        return self._result(self._request(source))

    def scan_many(self, sources: Iterable[Scannable]) -> Iterator[VideoResult]:
        """A result for each, in order. It takes a few sources ahead, to keep the workers busy."""
        if (
            isinstance(sources, str | bytes | os.PathLike | io.IOBase)
            or getattr(sources, "ndim", 4) == 3
        ):
            raise VidfilterError("scan_many takes several sources; for one, call scan")
        waiting: deque[_Request] = deque()
        ahead = 4 * self._options.cores
        try:
            for source in sources:
                waiting.append(self._request(source))
                while waiting and (waiting[0].result or len(waiting) > ahead or self._is_full()):
                    self._result(waiting[0])  # if that fails, no later result takes its place
                    yield self._result(waiting.popleft())
        except Exception:  # the sources before it get their results first
            yield from map(self._result, waiting)
            raise
        yield from map(self._result, waiting)

    def close(self) -> None:
        """End the workers. A later call starts new ones."""
        self._running.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        """A copy in another process starts workers of its own."""
        return {name: value for name, value in vars(self).items() if name != "_running"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._begin()

    def _request(self, source: Scannable) -> _Request:
        try:
            request = _Request(as_source(source))
        except UnreadableError as error:
            path = Path(source).absolute() if isinstance(source, str | os.PathLike) else NO_PATH
            model, rule = self._options.model.name, self._rule
            return _Request(
                None,
                VideoResult(path=path, status="failed", message=str(error), model=model, rule=rule),
            )
        self._advance(request, wait=False)
        return request

    def _result(self, request: _Request) -> VideoResult:
        while not request.result:
            self._advance(request, wait=True)
        return request.result

    def _is_full(self) -> bool:
        return not self._db and self._running.given >= _RESULTS_IN_MEMORY

    def _advance(self, request: _Request, *, wait: bool) -> None:
        """Any thread may take a step, for all that wait."""
        if self._running.pid != os.getpid():
            _INHERITED.append(self._running)
            self._begin()
        with (running := self._running).lock:
            try:
                if not request.result and request.source:
                    scan = self._scan()
                    if request.scan is not scan:
                        request.scan, running.given = scan, running.given + 1
                        scan.dispatcher.add(
                            request.source, lambda result: setattr(request, "result", result)
                        )
                    deque(scan.dispatcher.step(wait=wait), maxlen=0)
            except BaseException as error:  # it is left in mid-step, so start anew
                running.close()
                if not isinstance(error, ModelChanged):
                    raise

    def _scan(self) -> Scan:
        running = self._running
        if running.scan is None:
            library = self._library()
            running.scan = Scan(
                library,
                replace(self._options, model=current_model(library)) if self._db else self._options,
            )
        elif not running.scan.dispatcher.busy:
            running.scan.recorder.forget_work_done()
            if self._is_full():
                running.scan.recorder.library.close()
                running.scan.use(self._library())
        return running.scan

    def _library(self) -> Library:
        self._running.given = 0
        if self._db:
            return Library(self._db, any_thread=True)
        library = Library(in_memory=True, any_thread=True)
        set_rule(library, self._options.model, self._rule, self._also)
        return library


_latest: tuple[object, Scanner] | None = None


def scan_video(
    path: Scannable,
    model: Scorer | None = None,
    *,
    threshold: float | None = None,
    vote: Vote = DEFAULT_VOTE,
    max_shot: float = DEFAULT_MAX_SHOT_S,
    fast: bool = False,
) -> VideoResult:
    """`Scanner.scan` in one call, without a library. The next call with these options reuses it."""
    global _latest
    if isinstance(model, str | os.PathLike):
        raise VidfilterError("model must be what load_model returns, not a name")
    key = (
        model and (model.name, model.fingerprint, default_rule(model)),
        threshold,
        vote,
        max_shot,
        fast,
    )
    if not (latest := _latest) or latest[0] != key:
        scanner = Scanner(model, threshold=threshold, vote=vote, max_shot=max_shot, fast=fast)
        _latest = latest = key, scanner
    return latest[1].scan(path)
