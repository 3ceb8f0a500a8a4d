"""The task that filters a shard, and what it gives. The client imports this, so it stays light."""

import gzip
import hashlib
import io
import json
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from vidfilter.checkpoint import checkpoint, watched_by
from vidfilter.errors import UnreadableError, VidfilterError
from vidfilter.filtering.output import STATE, Output
from vidfilter.filtering.shards import Shard
from vidfilter.fs.files import Stamp
from vidfilter.fs.walk import FoundFile
from vidfilter.rules import GRAVEST_FIRST, Decision, Reason
from vidfilter.scan.tasks import carver_ready
from vidfilter.workers.tasks import Context

_REPORT_EVERY_S = 1.0


class Row(NamedTuple):
    """A sample's scores: those of its gravest part, which `item` names."""

    key: str | None
    sha256: str | None = None
    score: float | None = None
    peak: float | None = None
    decision: Decision = "review"
    reason: Reason = "unread"
    item: str | None = None
    message: str | None = None
    is_media: bool = False

    @property
    def weight(self) -> tuple[bool, int, float]:
        """A side file that cannot be seen through counts only where there is no picture."""
        return self.is_media, -GRAVEST_FIRST.index((self.decision, self.reason)), self.peak or 0


class Counts(NamedTuple):
    """Of samples. Those `unread` are among the `review`, and the `unscored` among the `allow`."""

    block: int = 0
    review: int = 0
    allow: int = 0
    unread: int = 0
    unscored: int = 0

    @classmethod
    def of(cls, row: Row) -> "Counts":
        is_unscored = row.decision == "allow" and row.peak is None
        decided = (row.decision == one for one in cls._fields[:3])
        return cls(*decided, row.reason == "unread", is_unscored)  # type: ignore[call-arg]

    @classmethod
    def total(cls, counts: Iterable["Counts"]) -> "Counts":
        total = cls()
        for one in counts:
            total = cls(*map(sum, zip(total, one, strict=True)))
        return total

    @property
    def samples(self) -> int:
        return self.block + self.review + self.allow


class Filtered(NamedTuple):
    """`rows` are JSON arrays, a line each, in gzip. With a `problem` it is not finished."""

    counts: Counts
    rows: bytes
    problem: str | None


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]


def outputs_digest(shard: Shard, written: Mapping[str, Stamp]) -> str:
    """Without the inode, which the machines of a cluster may not agree on."""
    stamps = ((name, written[name]) for name in shard.files if name in written)
    return digest([(name, one.size, one.modified_ns or one.changed_ns) for name, one in stamps])


def packed_rows(shard: Shard, rows: Iterable[Row]) -> bytes:
    with gzip.open(packed := io.BytesIO(), "wt", 3, encoding="ascii") as file:
        file.writelines(json.dumps([shard.name, *row[:-1]]) + "\n" for row in rows)
    return packed.getvalue()


@dataclass(frozen=True)
class FilterShard:
    """Streams how many samples it has done, and what share of the shard. The pool shares a scanner.

    At its end it leaves a receipt: an empty file, whose name has all that a later run needs.
    """

    shard: Shard
    output: Output
    job: str
    column: str | None
    wants_rows: bool

    def __call__(self, context: Context) -> Filtered | str | VidfilterError:
        """Text is why the shard cannot be read. An error, such as a full disk, ends the run."""
        carver_ready(context)
        from vidfilter.filtering.judge import Judge
        from vidfilter.filtering.rewriting import rewrite

        reported = time.monotonic()

        def on_progress(samples: int, fraction: float) -> None:
            nonlocal reported
            if time.monotonic() - reported > _REPORT_EVERY_S:
                reported = time.monotonic()
                context.send((samples, fraction))

        judge = Judge(context.shared, on_progress)
        try:
            with watched_by(context.progress):
                rewrite(self.shard, self.output, judge, self.column)
                rows = list(judge.rows.values())
                counts = Counts.total(map(Counts.of, rows))
                if not judge.damage:
                    self._leave_receipt(counts)
        except UnreadableError as error:
            return str(error)
        except VidfilterError as error:
            return error
        return Filtered(counts, packed_rows(self.shard, rows * self.wants_rows), judge.damage)

    def _leave_receipt(self, counts: Counts) -> None:
        written = {}
        for name in self.shard.files:
            checkpoint()
            with suppress(UnreadableError):
                written[name] = FoundFile.at(self.output.path(name)).stamp
        facts = self.job, outputs_digest(self.shard, written), *map(int, counts)
        self.output.write(f"{STATE}/{'-'.join(map(str, facts))}", b"")
