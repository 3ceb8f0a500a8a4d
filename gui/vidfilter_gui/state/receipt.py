"""Finding a verdict of the window in the history again, to undo it as `vidfilter undo` does."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from vidfilter.library import Library
from vidfilter.library.history import entry_in_force
from vidfilter.library.undoing import undo


class _NotLatestError(Exception):
    pass


class Receipt:
    """For a change that concerns this content or keyframe. Used by the library thread only."""

    def __init__(self, sha256: str, time_s: float | None = None) -> None:
        self._subject = sha256, time_s
        self._time: str | None = None  # of the command, if the history took one

    @contextmanager
    def recording(self, library: Library) -> Iterator[None]:
        before = entry_in_force(library, *self._subject)
        yield
        after = entry_in_force(library, *self._subject)
        self._time = after.time if after and after != before else None

    def undo(self, library: Library, by: str | None) -> bool:
        """This brings back the earlier author and note. False, with nothing changed, if another
        program has given a verdict since."""
        with suppress(_NotLatestError), library.writing():
            undone = undo(library, by=by) if self._time else None
            if not undone or undone.time != self._time:
                raise _NotLatestError  # rolls back
            return True
        return False
