"""What a batch scan is asked to do, and how far it has got."""

from dataclasses import dataclass, field

from vidfilter.results import DEFAULT_TIMEOUT_S, ReadSettings
from vidfilter.rules import Rule
from vidfilter.scorers.protocol import Scorer


@dataclass(frozen=True)
class ScanOptions:
    model: Scorer
    rule: Rule
    settings: ReadSettings = field(default_factory=ReadSettings)
    images: bool = False  # whether a file found by content may be a still image
    jobs: int | None = None
    timeout_s: float = DEFAULT_TIMEOUT_S
    scheduler: str | None = None
    rescan: bool = False
    for_one_scan: bool = False  # whether the next plain scan returns to the library's own model


@dataclass
class Progress:
    """Bytes count only files that have to be read, so they make a fair guess at the time left."""

    files_total: int
    bytes_total: int
    files_done: int = 0
    bytes_done: int = 0
    decoded: int = 0
    passed_over: int = 0

    @property
    def fraction(self) -> float:
        if not self.bytes_total:
            return self.files_done / max(self.files_total, 1)
        return min(self.bytes_done / self.bytes_total, 1.0)
