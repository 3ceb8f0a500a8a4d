"""Objects at URLs, through fsspec. Paging, retries and credentials are each file system's own."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from vidfilter.errors import PassingError, VidfilterError, install_advice
from vidfilter.fs.elsewhere import path_text, under
from vidfilter.fs.files import CHANGED, NO_VERSION, Stamp

_BLOCK_BYTES, _BLOCKS_KEPT = 4 << 20, 4
_PART_BYTES, _MOST_PARTS = 8 << 20, 5000  # S3 takes 10,000 parts, of 5 MB or more
# What file systems call the thing that changes with an object, the surest first. S3's ETag is no
# hash of the content, and only tells one version from another.
_VERSIONS = ("ETag", "etag", "blob_id", "mtime", "LastModified", "Last-Modified", "last_modified")
_SECRETS_IN_URL = re.compile(r"(?<=://)[^/\s]*@|\?[^\s\"']+")


def _system(path: Path) -> tuple[Any, str]:
    """Its file system, and its name there."""
    try:
        from fsspec.core import url_to_fs

        system, name = url_to_fs(path_text(path))
    except ImportError as error:
        advice = f"buckets need the extra datasets; {install_advice('datasets')}"
        is_ours = path.parts[0] in ("s3:", "http:", "https:")
        raise VidfilterError(advice if is_ours else f"{path_text(path)}: {error}") from None
    except ValueError as error:
        raise VidfilterError(f"{path_text(path)}: {error}") from None
    system.invalidate_cache()
    return system, name


@contextmanager
def _as_passing(verb: str = "read") -> Iterator[None]:
    """File systems raise errors of every type, and an endpoint's URL may hold a password."""
    try:
        yield
    except VidfilterError:
        raise
    except Exception as error:
        cause = _SECRETS_IN_URL.sub("", str(error)) or type(error).__name__
        cause = "it does not exist" if isinstance(error, FileNotFoundError) else cause
        raise PassingError(f"cannot be {verb}: {cause}") from None


def _stamp(info: dict[str, Any]) -> Stamp:
    if info["size"] is None:
        raise PassingError("cannot be read: its server does not tell its size")
    version = next(filter(None, map(info.get, _VERSIONS)), None)
    digest = int.from_bytes(hashlib.sha256(str(version).strip('"').encode()).digest()[:12])
    return Stamp(info["size"], 0, digest if version else NO_VERSION, 0)


def object_stamp(path: Path) -> Stamp:
    with _as_passing():
        system, name = _system(path)
        if (info := system.info(name))["type"] != "file":
            raise PassingError("it is a folder")
        return _stamp(info)


def list_objects(path: Path) -> dict[Path, Stamp] | None:
    """The object at a path, or else all under it. None if there is no such place."""
    with _as_passing(), suppress(FileNotFoundError):
        system, name = _system(path)
        if (info := system.info(name))["type"] == "file":
            return {path: _stamp(info)}
        return {
            under(path, key[len(name.rstrip("/")) + 1 :]): _stamp(info)
            for key, info in system.find(name, detail=True).items()
            if info["size"] or not key.endswith("/")  # the mark that a console leaves for a folder
        }
    return None


@contextmanager
def open_object(path: Path, stamp: Stamp) -> Iterator[Callable[[int, int], bytes]]:
    """Gives what reads a range of it. Any failure of that is raised again at the end, since a
    reader may have taken it for damage."""
    if stamp.size <= _BLOCK_BYTES:
        data = (_small_object.__wrapped__ if stamp.is_unsure else _small_object)(path, stamp)
        yield lambda start, size: data[start : start + size]
        return
    failures: list[PassingError] = []

    def read(start: int, size: int) -> bytes:
        try:
            with _as_passing():
                file.seek(start)
                if len(data := file.read(size)) == size:
                    return bytes(data)
            raise PassingError(CHANGED)
        except PassingError as error:
            failures.append(error)
            raise

    with _as_passing():
        system, name = _system(path)
        cache = {"cache_type": "blockcache", "cache_options": {"maxblocks": _BLOCKS_KEPT}}
        file = system.open(name, block_size=_BLOCK_BYTES, **cache)  # s3fs sends If-Match
    with file:
        try:
            yield read
        finally:
            _confirm(path, stamp)
            if failures:
                raise failures[0]


@lru_cache(1)  # it is opened to be hashed, and at once again to be read
def _small_object(path: Path, stamp: Stamp) -> bytes:
    with _as_passing():
        system, name = _system(path)
        data = system.cat_file(name, start=0, end=stamp.size) if stamp.size else b""
    _confirm(path, stamp._replace(size=len(data)))
    return bytes(data)


def _confirm(path: Path, stamp: Stamp) -> None:
    if object_stamp(path) != stamp:
        raise PassingError(CHANGED)


@contextmanager
def new_object(path: Path, likely_size: int = 0) -> Iterator[BinaryIO]:
    """It appears once it is whole. A plain file of fsspec's would appear after an error too."""
    with _as_passing("written"):
        system, name = _system(path)
        part = max(_PART_BYTES, likely_size // _MOST_PARTS)
        file = system.open(name, "wb", block_size=part, autocommit=False)
        try:
            yield file
            file.close()
            file.commit()
        except BaseException:
            with suppress(Exception):
                file.discard()
                file.closed = True  # or it would be flushed when it is collected
            raise


def remove_object(path: Path) -> None:
    with _as_passing("removed"), suppress(FileNotFoundError):
        system, name = _system(path)
        system.rm_file(name)
