"""Deciding on the samples of one shard."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from vidfilter.filtering.task import Row
from vidfilter.fs.extensions import FOUND_NOTHING, MEDIA, SKIP_REASONS, is_text
from vidfilter.media.formats import HEAD_BYTES
from vidfilter.media.items import look
from vidfilter.results import VideoResult
from vidfilter.scan.given import Placeless
from vidfilter.scan.scanner import SampleScanner


class Part(NamedTuple):
    """A file or a value of a sample. In the place of its `content` may stand why it has none.

    One that `is_media` has to be read. Of any other, only the pictures that it holds count.
    """

    name: str
    content: Placeless | str
    is_media: bool


class Sample(NamedTuple):
    """Those of one `identity` are pieces of one sample. `payload` is what its shard would write.

    What `is_extra`, as a README is, counts as a sample only if something is found in it.
    """

    key: str
    identity: Hashable
    parts: Sequence[Part]
    fraction: float  # how far through its shard it ends
    payload: Any = None
    is_extra: bool = False


class Judge:
    """`damage` is set by whoever reads the shard, if some of it could not be read."""

    def __init__(self, scanner: SampleScanner, on_progress: Callable[[int, float], None]) -> None:
        self.rows: dict[Hashable, Row] = {}
        self.damage: str | None = None
        self.has_reversed = False  # a later piece of a sample has overturned an answer
        self._scanner, self._on_progress = scanner, on_progress

    def answers(self, samples: Iterable[Sample]) -> Iterator[tuple[Sample, bool]]:
        """Each in order, with whether it stays. After a reversal, the next call only repeats."""
        if self.has_reversed:
            self.has_reversed = False
            yield from ((sample, self._stays(sample)) for sample in samples)
            return
        waiting: deque[tuple[Sample, list[Callable[[], Row]]]] = deque()
        for sample in samples:
            waiting.append((sample, [self._start(sample, part) for part in sample.parts]))
            if len(waiting) > 4 * (self._scanner.jobs - 1):
                yield self._finish(*waiting.popleft())
        while waiting:
            yield self._finish(*waiting.popleft())

    def _stays(self, sample: Sample) -> bool:
        return (row := self.rows.get(sample.identity)) is None or row.decision == "allow"

    def _start(self, sample: Sample, part: Part) -> Callable[[], Row]:
        unread = partial(Row, sample.key, item=part.name, is_media=part.is_media)
        if isinstance(part.content, str):
            return partial(unread, message=part.content)
        if not part.is_media:
            with part.content.locator.open() as source:
                kind, head = look(source, MEDIA), source.read_at(0, HEAD_BYTES)
            if kind == "content" and (sample.is_extra or is_text(head)):
                return partial(Row, sample.key, decision="allow", reason="no_video")
            if kind in FOUND_NOTHING:
                return partial(unread, sha256=part.content.sha256, message=SKIP_REASONS[kind])
        return partial(self._scanned, sample.key, part, self._scanner.start(part.content))

    def _scanned(self, key: str, part: Part, wait: Callable[[], VideoResult]) -> Row:
        assert isinstance(part.content, Placeless)
        if (one := wait()).status == "failed":  # its worker may have been killed from outside
            one = self._scanner.start(part.content)()
        answer = one.score, one.peak, one.decision, one.reason
        return Row(key, part.content.sha256, *answer, part.name, one.message, is_media=True)

    def _finish(self, sample: Sample, parts: list[Callable[[], Row]]) -> tuple[Sample, bool]:
        earlier = self.rows.get(sample.identity)
        nothing = Row(sample.key, decision="allow", reason="no_video")
        row = max([earlier or nothing, *(part() for part in parts)], key=lambda row: row.weight)
        if not (sample.is_extra and row.reason == "no_video"):
            self.rows[sample.identity] = row
        if earlier and (earlier.decision == "allow") != (row.decision == "allow"):
            self.has_reversed = True
        self._on_progress(len(self.rows), sample.fraction)
        return sample, self._stays(sample)
