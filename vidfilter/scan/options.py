"""What a batch scan is asked to do, and how far it has got."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from vidfilter.fs.walk import Listing, find_files
from vidfilter.results import DEFAULT_TIMEOUT_S, Reach, ReadSettings
from vidfilter.scorers.protocol import Scorer
from vidfilter.text import counted
from vidfilter.workers.local import usable_cores
from vidfilter.workers.tasks import Limits


@dataclass(frozen=True)
class ScanOptions:
    model: Scorer  # the library's; a scan goes on with any other that takes its place
    settings: ReadSettings = field(default_factory=ReadSettings)
    images: bool = True
    archives: bool = True
    all_files: bool = True  # whether files of other names are looked into
    jobs: int | None = None
    timeout_s: float = DEFAULT_TIMEOUT_S
    scheduler: str | None = None
    rescan: bool = False
    idle_s: float = Limits.idle_s
    lanes: bool = False  # see lanes.py
    beyond: Reach = Reach.ARCHIVES  # how far it goes if it opens archives

    @property
    def reach(self) -> Reach:
        return self.beyond if self.archives else Reach.NO_ARCHIVES

    @property
    def cores(self) -> int:
        return self.jobs or usable_cores()

    def list_files(self, paths: Iterable[Path]) -> Listing:
        return find_files(paths, images=self.images, archives=self.archives)


@dataclass
class Progress:
    """Bytes count only files that have to be read, so they make a fair guess at the time left."""

    files_total: int
    bytes_total: int
    files_done: int = 0
    bytes_done: int = 0
    items_done: int = 0
    decoded: int = 0
    not_examined: Counter[str] = field(default_factory=Counter)  # by the keys of SKIP_REASONS
    items_not_examined: Counter[str] = field(default_factory=Counter)
    left_as_known: int = 0  # files that the options leave out, whose records stand
    others_left: int = 0  # files of other names that are still to be looked at

    def __str__(self) -> str:
        parts = [f"{self.files_done:,} of {counted(self.files_total, 'file')}"]
        parts += [f"{counted(self.items_done, 'item')} in them"] if self.items_done else []
        parts += [f"{self.others_left:,} others to look at"] if self.others_left else []
        return ", ".join(parts)

    @property
    def fraction(self) -> float:
        if not self.bytes_total:
            return self.files_done / max(self.files_total, 1)
        return min(self.bytes_done / self.bytes_total, 1.0)
