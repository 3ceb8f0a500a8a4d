"""Archives and documents."""

import importlib
from pathlib import Path

from vidfilter.errors import UnreadableError
from vidfilter.fs.files import open_regular
from vidfilter.media.containers.archives.formats import recognise
from vidfilter.media.containers.archives.unpacking import ArchiveFile, as_damage, no_reader
from vidfilter.media.containers.destination import Destination


def archive_format(path: Path) -> str | None:
    """By content, a name that ends in its kind: "ZIP archive", "PDF document", "ISO disk image".

    Raises UnreadableError if the file cannot be read.
    """
    with open_regular(path) as stream:
        found = recognise(ArchiveFile(stream))
    return found.name if found else None


def unpack_archive(path: Path, destination: Destination) -> None:
    """Raises UnreadableError for what is wrong with it as a whole; members before that count."""
    with open_regular(path) as stream:
        file = ArchiveFile(stream, destination.progress)
        found = recognise(file)
        if found is None:
            raise UnreadableError("not an archive or a document")
        if found.reader is None:
            raise no_reader(f"{found.name}s")
        reader = importlib.import_module(f"{__name__}.{found.reader}")
        with as_damage():
            reader.unpack(file, destination)
