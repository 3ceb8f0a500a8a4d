"""Find similar: the files that have a keyframe near to the chosen one."""

from typing import TYPE_CHECKING

from vidfilter.text import clock
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.view import Hit
from vidfilter_gui.widgets.job_list import JobContext, JobList

if TYPE_CHECKING:
    from vidfilter.operations.search import Match

_KEYFRAMES = 600  # many of them will be from the same few files


def search_similar(review: Review, jobs: JobList) -> None:
    row = review.current
    if not (row and review.keyframes and (query := row.thumbnail(review.keyframe))):
        return
    title = f"Similar to {row.name} at {clock(review.keyframes[review.keyframe].time_s)}"

    def search(job: JobContext) -> "list[Match]":
        from vidfilter.operations.search import find_similar

        return find_similar(
            job.library,
            query.sha256,
            query.keyframe,
            limit=_KEYFRAMES,
            checkpoint=job.checkpoint,
            on_progress=job.progress,
        )

    def show(matches: "list[Match]") -> None:
        hits = [
            Hit(match.path, match.sha256, match.keyframe_index, f"{match.similarity:.2f}")
            for match in matches
            if match.sha256 != query.sha256
        ]
        if hits:
            review.show_ranked(title, hits)
        else:
            jobs.status_message.emit("The library holds no other file.")

    jobs.run("Finding similar files", search, show)
