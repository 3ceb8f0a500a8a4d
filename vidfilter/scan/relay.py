"""Reading a container's items on a cluster's worker, so that only results reach the client."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from vidfilter.fs.hashes import Hashes
from vidfilter.library import Library
from vidfilter.library.containers import Batch, Item, Opening
from vidfilter.library.readings import Reading
from vidfilter.media.containers.item import Allowance
from vidfilter.results import Analysis, Reach, ReadSettings, Unexamined
from vidfilter.scan.content import Content, ContentReader, Contents, FileJob
from vidfilter.scan.options import Progress, ScanOptions
from vidfilter.scan.plan import Plan
from vidfilter.scan.pools import Pools
from vidfilter.scan.record import Recorder
from vidfilter.scan.tasks import ReadItems
from vidfilter.workers.scheduler import Scheduler, Steps
from vidfilter.workers.tasks import Context


class _Relay(Recorder):
    """Streams each outcome, and keeps only as much of it as the pipeline asks for again."""

    def __init__(self, library: Library, options: ScanOptions, context: Context) -> None:
        super().__init__(library, options)
        self.needs, self._send = context.shared, context.send

    def plan(self, sha256: str) -> Reading | Plan:
        settings = self._options.settings
        known = self.library.find_reading(sha256, settings, self._model)
        return known or Plan(self.needs.keys, settings)

    def analysed(self, path: Path, sha256: str, analysis: Analysis) -> Reading | None:
        self._send((sha256, analysis))
        model = self._options.model.fingerprint
        scores = {key: rows for key, rows in analysis.outputs.items() if key == model}
        bare = replace(analysis, thumbnails=(), frame_hashes=b"", outputs=scores)
        return super().analysed(path, sha256, bare)

    def record_items(
        self,
        sha256: str,
        opening: Opening,
        found: list[Item],
        unexamined: list[Unexamined],
        batch: Batch | None = None,
    ) -> None:
        if not batch:
            self._send((sha256, Contents(opening, found, unexamined)))
        super().record_items(sha256, opening, found, unexamined, batch)

    def end_disk(self, sha256: str, opening: Opening, batches: int) -> None:
        super().end_disk(sha256, opening, batches)
        library = self.library
        found = library.items_of(sha256), library.unexamined_in(sha256)
        self._send((sha256, Contents(library.opening_of(sha256) or opening, *found)))

    def hashed(self, hashes: Hashes) -> None:
        self._send((hashes.sha256, hashes))


@cache
def _pools(context: Context, settings: ReadSettings, timeout_s: float) -> tuple[ScanOptions, Pools]:
    """They last as this process does. Each item is still decoded in a process that may crash."""
    options = ScanOptions(context.shared.scorers[0], settings, jobs=1, timeout_s=timeout_s)
    return options, Pools(options, context.shared, [])


def read_items(task: ReadItems, context: Context) -> Contents:
    options, pools = _pools(context, task.settings, task.timeout_s)
    options = replace(options, archives=bool(task.reach), beyond=max(task.reach, Reach.ARCHIVES))
    scheduler, found = Scheduler(), []
    with Library(in_memory=True) as library:
        relay = _Relay(library, options, context)
        reader = ContentReader(relay, pools, scheduler, options, Progress(0, 0), lambda size: 1)

        def job() -> Steps[None]:
            content = Content(task.locator, task.size, task.sha256, FileJob(Path(), task.size))
            if task.entries:
                content.job.allowance = Allowance.for_disk(task.size)
            found.append((yield from reader.unpacked(content, task.reach, task.entries)))

        scheduler.start(job())
        while scheduler.jobs:
            context.progress()
            if step := scheduler.next_step():
                with relay.transaction():
                    step()
    return found[0]
