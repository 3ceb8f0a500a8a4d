"""Computing vectors and scores from a library's thumbnails, in workers, with no video file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import numpy as np

from vidfilter.library import Library
from vidfilter.library.thumbnails import thumbnails_at
from vidfilter.scan.needs import Needs
from vidfilter.scan.tasks import ReadThumbnails
from vidfilter.workers.local import LocalPool, usable_cores
from vidfilter.workers.scheduler import run_tasks
from vidfilter.workers.tasks import Limits, TaskFailure


def compute_from_thumbnails(
    library: Library,
    needs: Needs,
    groups: Sequence[Sequence[int]],
    checkpoint: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Sequence[int], dict[str, np.ndarray]]]:
    """Each group of keyframe ids with its outputs, in any order.

    A group is left out if one of its thumbnails is missing or damaged.
    """
    tasks = (
        (tuple(group), ReadThumbnails(jpegs))
        for group in groups
        if (jpegs := thumbnails_at(library, group))
    )
    with closing(LocalPool(min(usable_cores(), len(groups)), needs, Limits())) as pool:
        for group, outcome in run_tasks(pool, tasks, checkpoint):
            if not isinstance(outcome, TaskFailure):
                yield group, outcome
