"""Running the service: its socket, its retention, and its start and end."""

import asyncio
import ipaddress
import signal
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from vidfilter.checkpoint import watched_by
from vidfilter.errors import Cancelled, VidfilterError
from vidfilter.fs.log import report_error
from vidfilter.library import Library
from vidfilter.operations.retention import forget_older
from vidfilter.scan.scanner import UploadScanner

_MOST_SWEEP_GAP_S = 3600


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is no host name"
        raise VidfilterError(f"cannot listen on {host}, port {port}: {cause}") from error
    # Or each answer's body would wait 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(
    app: FastAPI,
    listener: socket.socket,
    scanner: UploadScanner,
    keep: timedelta | None,
    say: Callable[[str], None],
) -> None:
    """Until SIGTERM or Ctrl-C, after which it answers what it has accepted."""
    # The access log would show the token in the URL of /v1/gate.
    config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none", lifespan="off")

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a kill loses nothing, and leaves no body
            if self.server_state.tasks:
                say("Finishing the open calls. Ctrl-C, pressed again, drops them.")
            await super().shutdown(sockets)

    server, warm, stop = Server(config), scanner.warm_up(), threading.Event()

    def end(*cause: object) -> None:
        server.should_exit = True

    def on_start(warm: Future[None]) -> None:
        if not warm.cancelled():
            end() if warm.exception() else say("Ready: the workers are warm.")

    signal.signal(signal.SIGTERM, end)  # uvicorn raises it again when it has finished
    address, port = listener.getsockname()[:2]
    say(f"Listening on http://{f'[{address}]' if ':' in address else address}:{port}")
    if not ipaddress.ip_address(address).is_loopback:
        say("Note: tokens and pictures cross the network in the clear, unless a proxy adds TLS.")
    warm.add_done_callback(on_start)
    sys.setswitchinterval(0.0005)  # each query gives up the GIL, and by default waits 5 ms for it
    sweeper = threading.Thread(target=_sweep, args=(app.state.db, keep, stop), daemon=True)
    sweeper.start()
    try:
        asyncio.run(server.serve([listener]))
    finally:
        stop.set()
        sweeper.join()
    if warm.done():
        warm.result()


def _sweep(db: Path, keep: timedelta | None, stop: threading.Event) -> None:
    def checkpoint(fraction: float | None = None, /) -> None:
        if stop.is_set():
            raise Cancelled

    while keep is not None and not stop.is_set():
        try:
            with Library(db) as library, watched_by(checkpoint), suppress(Cancelled):
                forget_older(library, keep)
        except VidfilterError as error:
            report_error(error)
        stop.wait(min(max(keep.total_seconds() / 10, 1), _MOST_SWEEP_GAP_S))
