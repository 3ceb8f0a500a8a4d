"""A pool of worker processes on a Dask cluster.

A Dask worker only supervises: a crash in it would fail every task that it is running.
"""

import hashlib
import logging
import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

from vidfilter.errors import UnreadableError, VidfilterError, WorkerError, install_advice
from vidfilter.fs.buckets import object_stamp
from vidfilter.fs.elsewhere import is_url, path_text
from vidfilter.fs.files import open_regular
from vidfilter.workers.isolated import IsolatedWorker
from vidfilter.workers.tasks import Limits, Run, TaskFailure

_SAMPLE = 20
_CONNECT_WAIT_S = 5
_WORKER_WAIT_S = 10
_CHECK_EVERY_S = 1.0
_RETURN_WAIT_S = 30  # for a worker to come back after the last one has gone
_MOST_VALUES = 256  # then a task waits until the client has fetched them

# On a Dask worker: for each of its threads, the scan that it serves and the process that it uses.
_thread_workers: dict[int, tuple[str, IsolatedWorker]] = {}
# There too: by scan and task, the values that it has streamed since the client last asked.
_streamed: dict[tuple[str, int], list[Any]] = {}
_streaming = threading.Lock()


class ClusterPool:
    def __init__(self, address: str, shared: object, limits: Limits, files: Sequence[Path]) -> None:
        """Every worker must see a sample of the `files`, and the last, as this machine does."""
        try:
            import distributed
        except ImportError:
            raise VidfilterError(f"--scheduler needs Dask; {install_advice('cluster')}") from None
        for name in ("distributed", "distributed.client"):  # they log what we go on to explain
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._address, self._limits, self._scan = address, limits, uuid.uuid4().hex
        self._futures: dict[int, tuple[Any, Run]] = {}  # Dask cancels a task that nobody holds
        self._numbers, self._in_order = count(), threading.RLock()
        self._check_address()
        try:
            self._client: Any = distributed.Client(
                address, timeout=_CONNECT_WAIT_S, set_as_default=False
            )
        except Exception as error:  # Dask raises many kinds for a bad address
            raise self._error(f"cannot reach it ({error})") from error
        try:
            self._check_workers([*files[:: len(files) // _SAMPLE + 1], *files[-1:]])
            with warnings.catch_warnings(action="ignore"):  # Dask remarks on large arguments
                # A task, unlike scattered data, is made again if every worker that had it dies.
                self._shared = self._client.submit(bytes, pickle.dumps(shared), pure=False)
        except BaseException:
            self._client.close()
            raise
        self._checked = self._workers_seen = time.monotonic()

    def _check_address(self) -> None:
        """A client that fails on these hangs for a while, and then prints a traceback."""
        from distributed import Security
        from distributed.comm import get_address_host_port

        try:
            get_address_host_port(self._address)
        except (ValueError, NotImplementedError):
            raise self._error("write its address as tcp://HOST:PORT or tls://HOST:PORT") from None
        try:
            context = Security().get_connection_args("client")["ssl_context"]
        except OSError as error:
            raise self._error(f"the TLS certificates cannot be loaded ({error})") from error
        if self._address.startswith("tls://") and context is None:
            raise self._error("TLS needs certificates; see docs/scanning.md")

    def _check_workers(self, sample: Sequence[Path]) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_WAIT_S)
        except TimeoutError:
            raise self._error("it has no workers") from None
        try:
            views = self._client.run(_version_and_files, list(sample))
        except Exception as error:
            raise self._error(
                f"a worker cannot run vidfilter; is it installed? ({error})"
            ) from error
        version, files = _version_and_files(sample)
        for worker, (its_version, its_files) in views.items():
            if its_version != version:
                raise self._error(f"worker {worker} has {its_version}, but this is {version}")
            for path, ours, its in zip(sample, files, its_files, strict=True):
                if ours and its != ours:
                    needs = "the credentials for it" if is_url(path) else "it at the same path"
                    raise self._error(
                        f"worker {worker} cannot see {path_text(path)}; every worker needs {needs}"
                    )
        self.width = max(sum(self._client.nthreads().values()), 1)

    def submit(self, run: Run, on_done: Callable[[Any], None]) -> None:
        from distributed import KilledWorker

        def finished(future: Any) -> None:
            try:
                outcome, values = future.result()
                with self._in_order:  # after those that are being fetched
                    for value in values:
                        run.on_value(value)
                on_done(outcome)
            except KilledWorker:
                on_done(TaskFailure("Dask workers died several times while they had it"))
            except WorkerError as error:
                on_done(WorkerError(f"on the cluster at {self._address}, {error}"))
            except BaseException as error:  # a lost scheduler shows as a cancellation
                first_line, _, _ = str(error).partition("\n")
                on_done(self._error(f"a task was lost ({first_line})"))
            del self._futures[number]

        number = next(self._numbers)
        arguments = (self._scan, number, self._shared, pickle.dumps((self._limits, run.task)))
        try:
            future = self._client.submit(_run_isolated, *arguments, pure=False)
        except Exception as error:
            raise self._error(f"the connection was lost ({error})") from error
        self._futures[number] = future, run
        future.add_done_callback(finished)

    def check(self) -> None:
        now = time.monotonic()
        if now - self._checked < _CHECK_EVERY_S:
            return
        self._checked = now
        try:
            threads = self._client.nthreads(callback_timeout=_RETURN_WAIT_S)
        except Exception as error:
            raise self._error("the connection was lost") from error
        if threads:
            self.width, self._workers_seen = sum(threads.values()), now
        elif now - self._workers_seen > _RETURN_WAIT_S:
            raise self._error("all its workers have gone")
        # Values that are lost here leave items without a reading, which a scan then notices.
        with self._in_order, suppress(Exception):
            patience = {"on_error": "ignore", "callback_timeout": _RETURN_WAIT_S}
            for streamed in self._client.run(_fetch_values, self._scan, **patience).values():
                for number, values in streamed.items():
                    if running := self._futures.get(number):
                        for value in values:
                            running[1].on_value(value)

    def close(self) -> None:
        with suppress(Exception):  # then the workers find their tasks abandoned, or fall idle
            self._client.run(_interrupt_workers, self._scan, callback_timeout=1)
        with suppress(Exception):
            self._client.close(timeout=0.5)

    def _error(self, cause: str) -> VidfilterError:
        return VidfilterError(f"cannot scan through the scheduler at {self._address}: {cause}")


def _version_and_files(paths: Sequence[Path]) -> tuple[str, list[object]]:
    def sample_of(path: Path) -> object:
        try:
            if is_url(path):
                return object_stamp(path)
            with open_regular(path) as stream:
                return hashlib.sha256(stream.read(1 << 16)).hexdigest(), path.stat().st_size
        except (UnreadableError, OSError):
            return None

    return f"vidfilter {metadata.version('vidfilter')}", [sample_of(path) for path in paths]


def _run_isolated(scan: str, number: int, shared: bytes, request: bytes) -> tuple[Any, list[Any]]:
    from distributed import get_worker

    limits, task = pickle.loads(request)
    thread = threading.get_ident()
    if thread in _thread_workers and _thread_workers[thread][0] != scan:
        _thread_workers.pop(thread)[1].close()
    if thread not in _thread_workers:
        _thread_workers[thread] = scan, IsolatedWorker(shared, limits)
    worker = get_worker()
    state = worker.state.tasks.get(worker.get_current_task())
    values = _streamed[scan, number] = []

    def abandoned() -> bool:
        return state is not None and state.state == "cancelled"

    def on_value(value: Any) -> bool:
        while len(values) >= _MOST_VALUES and not abandoned():
            time.sleep(0.05)
        with _streaming:
            values.append(value)
        return not abandoned()

    try:
        return _thread_workers[thread][1].run(task, abandoned=abandoned, on_value=on_value), values
    finally:
        with _streaming:
            _streamed.pop((scan, number), None)


def _fetch_values(scan: str) -> dict[int, list[Any]]:
    fetched = {}
    with _streaming:
        for (served, number), values in list(_streamed.items()):
            if served == scan and values:
                fetched[number], values[:] = values[:], []
    return fetched


def _interrupt_workers(scan: str) -> None:
    for served, worker in list(_thread_workers.values()):
        if served == scan:
            worker.interrupt()
