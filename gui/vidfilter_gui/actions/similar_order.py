"""Works out the order "Similar together" when it is chosen."""

from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.row import most_suspicious, thumbnail_of
from vidfilter_gui.widgets.job_list import JobContext, JobList


class SimilarOrder:
    """Files that arrive later go last, so that a scan does not keep shuffling the wall."""

    def __init__(self, review: Review, jobs: JobList) -> None:
        self._review, self._jobs, self._catalog = review, jobs, review.catalog
        self._in_use = False
        review.changed.connect(self._follow_view)

    def _follow_view(self) -> None:
        was_in_use = self._in_use
        self._in_use = self._review.library_view.order == "similar" and bool(self._catalog.rows)
        if self._in_use and not was_in_use:
            self._start()

    def _start(self) -> None:
        review, rows = self._review, list(self._catalog.rows.values())
        began_at = review.current.location if review.current else None

        def work(job: JobContext) -> list[str]:
            from vidfilter.operations.similarity_order import similarity_order

            pictures = {row.sha256: thumbnail_of(row, most_suspicious(row)) for row in rows}
            keyframes = {
                sha256: (at.reading, at.keyframe)
                for sha256, at in pictures.items()
                if at and at.reading
            }
            hashes = list(keyframes)
            order = similarity_order(job.library, list(keyframes.values()))
            return [hashes[n] or "" for n in order]

        def done(hashes: list[str]) -> None:
            self._catalog.set_similarity(hashes)
            if self._catalog.view.order == "similar":
                review.reload()
                if review.current and review.current.location == began_at:
                    review.show_first()
                    review.view_changed.emit()

        self._jobs.run("Putting similar files together", work, done)
