"""Setting the review threshold from the verdicts, and spot-checking where nothing was found."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PyQt5.QtWidgets import QLineEdit, QSpinBox

from vidfilter.operations import spot_check
from vidfilter.operations.spot_check import Estimate
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.overview import place_id
from vidfilter_gui.state.view import Hit, RankedList
from vidfilter_gui.tasks.background import Background, Task, ignore
from vidfilter_gui.widgets.advice import Advice
from vidfilter_gui.widgets.dialogs import Dialogs, form

if TYPE_CHECKING:
    from vidfilter.operations.calibration import Calibration

_JUDGE_ALL = "Judge everything in this list, to see how much the model missed."
_USUAL_SAMPLE = 60  # if none of them is explicit, under about 5% of the allowed files are


class Calibrating:
    def __init__(
        self,
        background: Background,
        sync: LibrarySync,
        review: Review,
        dialogs: Dialogs,
        advice: Advice,
    ) -> None:
        self._start, self._review = background.start, review
        self._dialogs, self._advice = dialogs, advice
        self._share, self._sample = "5%", RankedList("", {})
        for changed in (sync.written, review.view_changed):
            changed.connect(self._follow_spot_check)

    def calibrate(self) -> None:
        share = QLineEdit(self._share)
        share.selectAll()
        self._dialogs.ask(
            "Calibrate the review threshold",
            form(("&Misses that you accept", share)),
            "This is the share of explicit files that may pass without needing a look. Your"
            " verdicts give the threshold, and you see what it costs before it is set.",
            accept="Work it out",
            callback=lambda: self._calibrate(share.text(), dry_run=True),
        )

    def _calibrate(self, share: str, *, dry_run: bool) -> None:
        def run(task: Task) -> "Calibration":
            from vidfilter.operations.calibration import calibrate, parse_share

            return calibrate(task.library, parse_share(share), dry_run=dry_run)

        self._share = share
        self._start(run, self._show_calibration, title="Calibrating")

    def _show_calibration(self, result: "Calibration") -> None:
        first, *rest = result.sentences
        others = {}
        if result.flagged_only or result.spot_check_needed:
            others["&Spot check…"] = partial(self.spot_check, result.spot_check_needed)
        if result.applied:
            self._advice.give("calibrated", first)
        elif result.review_threshold is None:
            self._dialogs.inform("More verdicts are needed", *rest, others=others)
        else:
            self._dialogs.confirm(
                "Set the review threshold?",
                *result.sentences,
                accept="Set it",
                others=others,
                callback=partial(self._calibrate, self._share, dry_run=False),
            )

    def spot_check(self, count: int = 0) -> None:
        self._start(_estimate, partial(self._ask_for_sample, count), title="Reading the spot check")

    def _ask_for_sample(self, count: int, so_far: Estimate | None) -> None:
        field = QSpinBox()
        field.setRange(1, 1_000_000)
        field.setValue(count or (so_far and so_far.pending) or _USUAL_SAMPLE)
        field.selectAll()

        def draw(count: int, task: Task) -> list[tuple[str, str | None]]:
            spot_check.draw(task.library, count)
            return list(spot_check.stored_sample(task.library).pending.values())

        self._dialogs.ask(
            "Spot-check files in which nothing was found",
            form(("&Files to judge", field)),
            "They are drawn at random, so your verdicts show how many explicit files were missed.",
            *([so_far.summary] if so_far else []),
            accept="Show them",
            callback=lambda: self._start(
                partial(draw, field.value()), self._show_sample, title="Drawing files"
            ),
        )

    def _show_sample(self, places: list[tuple[str, str | None]]) -> None:
        rows = self._review.catalog.rows
        ranks = {place_id(path, item or ""): n for n, (path, item) in enumerate(places)}
        files = {path: n for n, (path, item) in enumerate(places) if not item}  # with their items
        pairs = zip(rows["id"].tolist(), rows.paths(np.arange(len(rows))), strict=True)
        drawn = np.array([ranks.get(id, files.get(path, -1)) for id, path in pairs], int)
        ids = rows["id"][drawn >= 0][np.argsort(drawn[drawn >= 0], stable=True)]
        self._sample = RankedList("Spot check", dict.fromkeys(ids.tolist(), Hit()))
        self._advice.give("spot_check", _JUDGE_ALL)
        self._review.show_ranked(self._sample)

    def _follow_spot_check(self) -> None:
        if self._review.catalog.view.ranked is self._sample:
            self._start(_estimate, self._show_estimate, failed=ignore, lane="check", replace=True)
        else:
            self._advice.withdraw("spot_check")

    def _show_estimate(self, estimate: Estimate | None) -> None:
        if not (estimate and self._review.catalog.view.ranked is self._sample):
            return
        if estimate.pending:
            self._advice.give("spot_check", f"{_JUDGE_ALL} Files left: {estimate.pending:,}.")
        else:
            self._advice.give("spot_check", estimate.summary, {"Calibrate… (F9)": self.calibrate})


def _estimate(task: Task) -> Estimate | None:
    return spot_check.estimate(task.library)
