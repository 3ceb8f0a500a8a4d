"""Microsoft's compound files: .doc, .xls, .ppt, .msg, embedded objects and encrypted documents."""

from vidfilter.errors import UnreadableError
from vidfilter.media.containers.archives.unpacking import PASSWORD, ArchiveFile, no_reader
from vidfilter.media.containers.destination import Destination


def unpack(file: ArchiveFile, destination: Destination) -> None:
    if file.find("EncryptedPackage".encode("utf-16-le"), 0) < file.size:
        raise UnreadableError(PASSWORD)
    raise no_reader("Microsoft compound documents, such as .doc, .xls, .ppt and .msg")
