"""Errors whose message is meant for the user."""


def install_advice(extra: str) -> str:
    """By path, never by name: on PyPI, the name is not ours."""
    return f'in the vidfilter folder, run: pip install --prefer-binary ".[{extra}]"'


class VidfilterError(Exception):
    """Something that the user can put right; shown without a traceback."""


class ModelError(VidfilterError):
    """A model that cannot be loaded or used."""


class LibraryError(VidfilterError):
    """A library that cannot be opened, read or written."""


class WorkerError(VidfilterError):
    """A worker that cannot import its code or load its model. No file is at fault."""


class UnreadableError(VidfilterError):
    """A file from which no picture can be read. The message is the cause, without the path."""


class PassingError(UnreadableError):
    """The fault is the disk's, the network's or the install's, so a later try may succeed."""


class NotMediaError(UnreadableError):
    """The content is in no known media format."""


class NoVideoError(UnreadableError):
    """A media file that holds sound only."""


class Cancelled(VidfilterError):
    """The user stopped the work."""
