"""The folder of downloaded models. Each is a subfolder, which is either whole or absent."""

import math
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from vidfilter.errors import ModelError
from vidfilter.fs.folders import sync_file
from vidfilter.fs.outputs import write_errors

OnProgress = Callable[[int, int], None]
"""Gets the bytes done and the total. It may raise `Cancelled`."""


def models_folder() -> Path:
    named = os.environ.get("VIDFILTER_MODELS")
    default = platformdirs.user_data_path("vidfilter", appauthor=False) / "models"
    return (Path(named) if named else default).absolute()


@contextmanager
def installing(name: str, size: int = 0) -> Iterator[Path]:
    """An empty folder with room for `size` bytes, which becomes the model `name` on success."""
    with _work_folder() as work:
        free = shutil.disk_usage(work).free
        if free < size:
            raise ModelError(
                f"{name} needs {megabytes(size)}, and {models_folder()} has {megabytes(free)} "
                "free; make room, or set VIDFILTER_MODELS to a folder on another disk"
            )
        new, target = work / "new", models_folder() / name
        new.mkdir()
        yield new
        for file in new.iterdir():
            with file.open("rb+") as stream:
                sync_file(stream.fileno())
        if os.path.lexists(target):
            target.rename(work / "old")
        new.rename(target)


def remove(name: str) -> None:
    with _work_folder() as work:
        (models_folder() / name).rename(work / "old")


def copy_file(source: Path, target: Path, on_bytes: Callable[[int], None]) -> None:
    try:
        reader = source.open("rb")
    except OSError as error:
        raise ModelError(f"cannot read {source}: {error.strerror}") from error
    target.parent.mkdir(exist_ok=True)
    with reader, target.open("wb") as writer:
        while block := reader.read(1 << 23):
            on_bytes(writer.write(block))


def size_on_disk(name: str) -> int:
    return sum(file.stat().st_size for file in (models_folder() / name).iterdir() if file.is_file())


def megabytes(size: int) -> str:
    return f"{math.ceil(size / 1e6):,} MB"


def byte_counter(total: int, on_progress: OnProgress | None) -> Callable[[int], None]:
    """A function that adds up the sizes it is given, and reports the sum."""
    done = 0

    def add(size: int) -> None:
        nonlocal done
        done += size
        if on_progress:
            on_progress(done, total)

    return add


@contextmanager
def _work_folder() -> Iterator[Path]:
    """A scratch folder, for one process at a time, cleared of what a killed one left."""
    from filelock import FileLock, Timeout  # late: it imports asyncio

    root = models_folder()
    work = root / ".work"
    with write_errors(root):
        root.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(root / ".lock").acquire(blocking=False)
        except Timeout:
            raise ModelError("another vidfilter is installing a model; wait for it") from None
        with held:
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir(exist_ok=True)
            try:
                yield work
            finally:
                shutil.rmtree(work, ignore_errors=True)
