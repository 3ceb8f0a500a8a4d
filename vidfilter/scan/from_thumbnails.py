"""Computing vectors and scores from a library's thumbnails, in workers, with no video file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import numpy as np

from vidfilter.errors import VidfilterError
from vidfilter.library import Library
from vidfilter.scan.needs import Needs
from vidfilter.scan.tasks import ReadThumbnails
from vidfilter.workers.local import LocalPool, usable_cores
from vidfilter.workers.scheduler import run_tasks
from vidfilter.workers.tasks import Limits, TaskFailure


def compute_from_thumbnails(
    library: Library,
    needs: Needs,
    groups: Sequence[Sequence[int]],
    jobs: int | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Sequence[int], dict[str, np.ndarray]]]:
    """Each group of keyframe ids with its outputs, in any order.

    A group is left out if one of its thumbnails is missing or damaged. A worker that is killed, as
    for want of memory, or that hangs, ends the work.
    """
    tasks = (
        (tuple(group), ReadThumbnails(jpegs))
        for group in groups
        if (jpegs := library.thumbnails_at(group))
    )
    with closing(LocalPool(min(jobs or usable_cores(), len(groups)), needs, Limits())) as pool:
        for group, outcome in run_tasks(pool, tasks, checkpoint):
            if isinstance(outcome, TaskFailure):
                raise VidfilterError(
                    f"a worker was lost: {outcome.cause}. What was computed is kept; run it again,"
                    " with fewer --jobs if memory is short"
                )
            if outcome:
                yield group, outcome
