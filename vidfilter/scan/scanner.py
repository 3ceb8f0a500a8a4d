"""The Python API: the pipeline of `vidfilter scan`, for sources of any kind."""

import io
import math
import os
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from vidfilter.checkpoint import checkpoint
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.fs.walk import FoundFile
from vidfilter.library import Library
from vidfilter.results import (
    DEFAULT_MAX_SHOT_S,
    DEFAULT_TIMEOUT_S,
    Reach,
    ReadSettings,
    VideoResult,
)
from vidfilter.rules import DEFAULT_VOTE, Rule, Vote
from vidfilter.scan.given import NO_PATH, Placeless, Scannable, Upload, as_source, path_of
from vidfilter.scan.library_rule import (
    current_model,
    find_model,
    require_others,
    rule_for,
    rule_text,
    set_rule,
)
from vidfilter.scan.options import ScanOptions
from vidfilter.scan.runner import Runner
from vidfilter.scorers.protocol import Scorer, brought_by, default_rule
from vidfilter.scorers.registry import load_model
from vidfilter.workers.local import usable_cores

_Model = Scorer | str | os.PathLike[str]
# Or what is allowed could carry anything in a disk image's free space.
_NOTHING_HIDDEN = Reach.FREE_SPACE
_WAIT_S = 0.2  # on Windows, Ctrl-C does not end a wait
# What a forked process has of its parent's. Closing it there would end the parent's work.
_INHERITED: list[object] = []


@dataclass
class _Request:
    source: FoundFile | Placeless | None
    future: Future[VideoResult]


class Scanner:
    """Scans paths, URLs, bytes, binary files, PIL images and RGB arrays, in worker processes.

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
                        f"the rule of {self._db} is {rule_text(library)}, which this never"
                        " changes; leave out the options, or run `vidfilter rescore`"
                    )
        else:
            model = model or load_model()
            self._rule = default_rule(model).overridden(threshold, vote, review_threshold)
            require_others(model, self._also)
        settings = ReadSettings(max_shot, fast, thumbnails=bool(self._db), hashes=bool(self._db))
        self._options = ScanOptions(model, settings, jobs=jobs, timeout_s=timeout)
        self._open_library: Callable[[], Library] = partial(Library, self._db)
        if not self._db:
            self._open_library = partial(_library_in_memory, model, self._rule, self._also)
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
        self._runner = Runner(self._open_library, self._options)
        weakref.finalize(self, self._runner.close)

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
                while waiting and (waiting[0].future.done() or len(waiting) > ahead):
                    self._result(waiting[0])  # if that fails, no later result takes its place
                    yield self._result(waiting.popleft())
        except Exception:  # the sources before it get their results first
            yield from map(self._result, waiting)
            raise
        yield from map(self._result, waiting)

    def close(self) -> None:
        """End the workers. A later call starts new ones."""
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        """A copy in another process starts workers of its own."""
        return {name: value for name, value in vars(self).items() if name != "_runner"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._begin()

    def _request(self, given: Scannable) -> _Request:
        try:
            return _Request(source := as_source(given), self._submit(source))
        except UnreadableError as error:
            path = path_of(given) if isinstance(given, str | os.PathLike) else NO_PATH
            model, rule, request = self._options.model.name, self._rule, _Request(None, Future())
            request.future.set_result(
                VideoResult(path=path, status="failed", message=str(error), model=model, rule=rule)
            )
            return request

    def _submit(self, source: FoundFile | Placeless) -> Future[VideoResult]:
        if self._runner.pid != os.getpid():
            _INHERITED.append(self._runner)
            self._begin()
        return self._runner.submit(source)

    def _result(self, request: _Request) -> VideoResult:
        try:
            while True:
                checkpoint()
                with suppress(TimeoutError, CancelledError):
                    if not (error := request.future.exception(_WAIT_S)):
                        return request.future.result()
                    break
                if request.source and request.future.cancelled():  # by a `close` meanwhile
                    request.future = self._submit(request.source)
        except KeyboardInterrupt:
            self.close()
            raise
        raise error


class UploadScanner(Scanner):
    """The service's, whose workers stay warm, in lanes."""

    def __init__(self, db: Path, jobs: int | None, **rule: Any) -> None:
        # Lanes share the cores but not the memory, of which pictures need little.
        super().__init__(db=db, jobs=jobs or usable_cores(processes_each=2), **rule)
        self._options = replace(self._options, lanes=True, beyond=_NOTHING_HIDDEN)
        self._begin()

    def submit(self, upload: Upload) -> Future[VideoResult]:
        return self._submit(upload)

    def warm_up(self) -> Future[None]:
        return self._runner.warm_up()


class SampleScanner(Scanner):
    """`filter`'s, for its workers. It takes a library's rule and verdicts along, and records
    nothing there."""

    def __init__(self, db: Path | None, **rule: Any) -> None:
        super().__init__(db=db, **rule)
        with self._open_library() as library:
            self._open_library = partial(Library, in_memory=True, image=library.extract())
        with self._open_library() as library:
            self.digest, self.rule_text = library.deciding_digest(), rule_text(library)
            settings = ReadSettings(thumbnails=False, hashes=library.has_banned_footage())
            model = current_model(library) if db else self._options.model
        self._options = replace(
            self._options, model=model, settings=settings, beyond=_NOTHING_HIDDEN
        )
        self._begin()

    @property
    def jobs(self) -> int:
        return self._options.cores

    @jobs.setter
    def jobs(self, jobs: int) -> None:
        self._options = replace(self._options, jobs=jobs)
        self._begin()

    def start(self, source: Placeless) -> Callable[[], VideoResult]:
        """Gives what waits for the result."""
        return partial(self._result, _Request(source, self._submit(source)))


def _library_in_memory(model: Scorer, rule: Rule, also: Sequence[Scorer]) -> Library:
    library = Library(in_memory=True)
    set_rule(library, model, rule, also)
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
