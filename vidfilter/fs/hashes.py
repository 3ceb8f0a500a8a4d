"""The three hashes of some content, from one pass."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple


class Hashes(NamedTuple):
    """SHA-256 names the content. The other two are for lists and other tools."""

    sha256: str
    md5: str | None = None
    sha1: str | None = None


class Hasher:
    def __init__(self, chunks: Iterable[bytes] = ()) -> None:
        self._digests = [hashlib.new(name, usedforsecurity=False) for name in Hashes._fields]
        for chunk in chunks:
            self.update(chunk)

    def update(self, chunk: bytes) -> None:
        for digest in self._digests:
            digest.update(chunk)

    def hashes(self) -> Hashes:
        return Hashes(*(digest.hexdigest() for digest in self._digests))
