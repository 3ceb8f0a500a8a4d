"""Taking bodies in, within bounds, and waiting for the scanner's answers."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Annotated, get_args

import anyio.from_thread
import anyio.to_thread
from fastapi import Depends, HTTPException, Request
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.requests import ClientDisconnect

from vidfilter.results import VideoResult
from vidfilter.rules import Decision
from vidfilter.scan.given import Upload
from vidfilter.scan.scanner import UploadScanner

MOST_UPLOADS = 128  # that are being received or scanned
_MOST_LARGE, _LARGE_BYTES = 64, 8 << 20  # so that films leave room for photos
_AT_ONCE_BYTES = 1 << 20  # a smaller body is not worth a thread
_SILENCE_S = 30  # then a sender is dropped, or it would keep its place for ever
_BUCKETS_S = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120, 600)
Grow = Callable[[int], None]


class Intake:
    """Used on the event loop's thread alone."""

    def __init__(self, scanner: UploadScanner, max_upload: int, metrics: CollectorRegistry) -> None:
        self.max_upload, self._scanner = max_upload, scanner
        self._open = self._large = 0
        self._threads = anyio.CapacityLimiter(MOST_UPLOADS)
        self._answered = Counter(
            "vidfilter_uploads", "Answered uploads", ["decision"], registry=metrics
        )
        for decision in get_args(Decision):
            self._answered.labels(decision)
        self.refused = Counter("vidfilter_refusals", "Refused calls", ["status"], registry=metrics)
        self._seconds = Histogram(
            "vidfilter_scan_seconds",
            "From last byte to answer",
            buckets=_BUCKETS_S,
            registry=metrics,
        )
        waiting = Gauge("vidfilter_open_uploads", "Being received or scanned", registry=metrics)
        waiting.set_function(lambda: self._open)

    @contextmanager
    def admitted(self, most_bytes: int) -> Iterator[Grow]:
        """A place in the queue. Tell what it gives how large the body is, or has become."""
        full = HTTPException(503, "too many uploads are waiting; try again", {"Retry-After": "1"})
        is_large = False

        def grow(size: int) -> None:
            nonlocal is_large
            require_within(size, most_bytes)
            if size > _LARGE_BYTES and not is_large:
                if self._large >= _MOST_LARGE:
                    raise full
                self._large, is_large = self._large + 1, True

        if self._open >= MOST_UPLOADS:
            raise full
        self._open += 1
        try:
            yield grow
        finally:
            self._open, self._large = self._open - 1, self._large - is_large

    async def receive(self, request: Request, grow: Grow, id: str | None = None) -> Upload:
        body, head = chunks(request, grow), bytearray()
        async for chunk in body:
            head += chunk
            if len(head) > _AT_ONCE_BYTES:
                break
        else:
            return Upload([bytes(head)], id)

        async def more() -> bytes:
            return await anext(body, b"")

        return await self.upload(
            chain([bytes(head)], iter(lambda: anyio.from_thread.run(more), b"")), id
        )

    async def upload(self, pieces: Iterator[bytes], id: str | None = None) -> Upload:
        """On a thread, which hashes them and may wait for the disk."""
        return await anyio.to_thread.run_sync(Upload, pieces, id, limiter=self._threads)

    async def scan(self, upload: Upload) -> VideoResult:
        """It is recorded even if its sender has hung up. Its bytes are gone before the answer."""
        start = time.monotonic()
        try:
            result = await asyncio.shield(asyncio.wrap_future(self._scanner.submit(upload)))
        finally:
            await self.discard(upload)
        self._answered.labels(result.decision).inc()
        self._seconds.observe(time.monotonic() - start)
        return result

    async def discard(self, upload: Upload) -> None:
        if upload.is_on_disk:
            await anyio.to_thread.run_sync(upload.discard, limiter=self._threads)


def require_within(size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise HTTPException(413, f"the body is over the limit of {most_bytes:,} bytes")


async def chunks(request: Request, grow: Grow) -> AsyncIterator[bytes]:
    """None is empty. A body that states its length is refused before any of it is read."""
    grow(int(request.headers.get("content-length", 0)))
    stream, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(_SILENCE_S):
                chunk = await anext(stream, b"")
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "the body stopped coming", {"Connection": "close"}) from None
        if not chunk:
            return
        grow(size := size + len(chunk))
        yield chunk


async def _intake(request: Request) -> Intake:
    return request.app.state.intake


TheIntake = Annotated[Intake, Depends(_intake)]
