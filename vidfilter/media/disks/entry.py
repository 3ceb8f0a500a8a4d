"""What a disk's listing hands to workers. The parent imports this, so it stays light."""

from typing import Literal, NamedTuple

from vidfilter.media.source import Locator
from vidfilter.results import Metadata

Role = Literal["file", "check", "unlisted", "free", "unsearched"]


class Entry(NamedTuple):
    """Small and picklable. By its `role`, it is
    - a "file", or a folder or volume with a `failure`;
    - the disk of an E01, to "check" against the stored hash;
    - a range to carve: "free" space, or "unlisted" if its files may not be deleted ones. Its name
      is that of the folder in which the finds go;
    - free space that stays "unsearched".
    """

    name: str
    locator: Locator | None
    size: int
    failure: str | None = None
    role: Role = "file"
    metadata: Metadata = {}
