"""Erasing old uploads, a few at a time, while others go on using the library."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from vidfilter.checkpoint import checkpoint
from vidfilter.fs.path_selection import PathSelection
from vidfilter.library import Library
from vidfilter.text import timestamp

_BATCH = 10  # an upload that comes meanwhile waits for so many to be erased
_LEAST_PAUSE_S = 0.002


def forget_older(library: Library, age: timedelta, under: Iterable[Path] = ()) -> int:
    """Erase the old uploads or, `under` paths, the old records there. Returns how many.

    What has a verdict stays, as do pictures that wait for review. The library is not rewritten:
    SQLite overwrites what is deleted, and uses the room again.
    """
    library.require_writable()
    before, chosen, count = timestamp(datetime.now(UTC) - age), PathSelection(under), 0
    if chosen.given:
        paths = list(filter(chosen.covers, library.recorded_paths()))
        chosen.require_matches()
    else:
        paths = library.expired_uploads(before)
    rest = iter(paths)
    while batch := list(islice(rest, _BATCH)):
        checkpoint()
        start = time.monotonic()
        count += library.erase_expired(batch, before)
        time.sleep(max(time.monotonic() - start, _LEAST_PAUSE_S))  # SQLite's lock has no queue
    if count:
        library.empty_log(wait_s=0.5)
    return count
