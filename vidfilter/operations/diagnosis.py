"""The checks of `vidfilter doctor`.

Each imports what it needs by itself, compiled code in a worker, so that it fails alone.
"""

import os
import pickle
import platform
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from vidfilter.errors import VidfilterError
from vidfilter.extractors import onnx_runtime
from vidfilter.workers.tasks import Context, Limits, Task, TaskFailure

if TYPE_CHECKING:
    from vidfilter.library import Library

_TRAINING_MODULES = ("scipy.linalg", "sklearn.svm")


class Finding(NamedTuple):
    status: Literal["ok", "warning", "failed"]
    subject: str
    detail: str


def diagnose(db: Path | None = None) -> Iterator[Finding]:
    """A warning concerns something that a scan does not need."""
    yield _check("vidfilter", partial(metadata.version, "vidfilter"))
    yield _check("Python", _python)
    yield _check("SQLite", _sqlite)
    for name in _dependencies():
        name = (name == "onnxruntime" and onnx_runtime.gpu_build()) or name
        yield _check(name, partial(metadata.version, name))
    yield _check("library", partial(_library_place, db), optional=True)
    yield _check("cache", _cache_place, optional=True)
    yield _check("log", _log_place, optional=True)
    yield _check("self-test", partial(_in_worker, _scan_test_clip))
    yield _check("device", _device, optional=True)
    yield _check("training", partial(_in_worker, partial(_import, _TRAINING_MODULES)))
    archives = partial(_import, ("py7zr", "pypdfium2"))
    yield _check("archives", partial(_in_worker, archives), optional=True)
    window = partial(_import, ("PyQt5.QtWidgets",))
    yield _check("window", partial(_in_worker, window), optional=True)
    if db:
        yield _check("integrity", partial(_integrity, db))


def device_note(library: "Library") -> str | None:
    """A sentence for a scan whose networks should be on a GPU, and will not be."""
    from vidfilter.scan.library_rule import current_model
    from vidfilter.scan.plan import needs_of

    if not (
        onnx_runtime.gpu_build() and needs_of(library, current_model(library)).thumbnail_readers
    ):
        return None
    status, _, detail = _check("device", _device)
    return None if status == "ok" else f"Note: {detail}."


def _check(subject: str, probe: Callable[[], str], *, optional: bool = False) -> Finding:
    try:
        return Finding("ok", subject, probe())
    except Exception as error:  # a broken import can raise anything
        return Finding("warning" if optional else "failed", subject, str(error) or repr(error))


def _python() -> str:
    return f"{platform.python_version()} on {platform.platform()}, at {sys.executable}"


def _sqlite() -> str:
    from vidfilter.library.database import require_sqlite

    return require_sqlite()


def _dependencies() -> list[str]:
    try:
        requirements = metadata.requires("vidfilter") or []
    except metadata.PackageNotFoundError:  # the first finding has said so
        return []
    named = {re.split(r"[^\w.-]", line)[0]: line for line in requirements if "extra ==" not in line}
    # One with a marker is not for every platform, and the checks of imports cover it.
    return [
        n for n, line in named.items() if ";" not in line or any(metadata.distributions(name=n))
    ]


def _library_place(db: Path | None) -> str:
    from vidfilter.library.database import library_path

    return _writable(library_path(db))


def _cache_place() -> str:
    import platformdirs

    return _writable(platformdirs.user_cache_path("vidfilter"))


def _log_place() -> str:
    from vidfilter.fs.log import log_path

    return _writable(log_path())


def _writable(path: Path) -> str:
    existing = next(filter(os.path.exists, (path, *path.parents)), path)
    if not os.access(existing, os.W_OK) or not (existing == path or existing.is_dir()):
        raise VidfilterError(f"{path} cannot be written")
    return str(path) if existing == path else f"{path} (not made yet)"


def _device() -> str:
    from vidfilter.fs.log import log_path

    if not (build := onnx_runtime.gpu_build()):
        return "every network runs on the CPU"
    if gpu := _in_worker(_working_gpu):
        return f"classifiers and the embedder run on the GPU ({gpu}), and the starter on the CPU"
    raise VidfilterError(
        f"{build} is installed but cannot use a GPU, so every network runs on the CPU;"
        f" see {log_path()}"
    )


def _working_gpu(context: Context) -> str:
    context.loading()
    return onnx_runtime.working_gpu() or ""


def _in_worker(task: Task) -> str:
    from vidfilter.workers.isolated import IsolatedWorker

    with closing(IsolatedWorker(pickle.dumps(None), Limits())) as worker:
        outcome = worker.run(task)
    if isinstance(outcome, TaskFailure):
        raise VidfilterError(outcome.cause)
    return str(outcome)


def _scan_test_clip(context: Context) -> str:
    context.loading()
    from vidfilter.extractors.signature import SIGNATURE
    from vidfilter.scan.needs import Needs
    from vidfilter.scan.tasks import self_test
    from vidfilter.scorers.registry import load_model

    self_test(Needs([load_model()], [SIGNATURE]))
    return "a worker decoded, described and scored one frame"


def _import(modules: tuple[str, ...], context: Context) -> str:
    context.loading()
    for name in modules:
        import_module(name)
    return f"{', '.join(modules)} can be imported"


def _integrity(db: Path) -> str:
    from vidfilter.library.database import check_integrity

    return f"no damage found (format {check_integrity(db)})"
