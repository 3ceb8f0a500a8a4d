"""Setting the review threshold from the verdicts, and spot-checking the allowed files."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt5.QtWidgets import QLineEdit, QSpinBox

from vidfilter.library import Library
from vidfilter.text import counted
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.state.view import Hit
from vidfilter_gui.tasks.background_reading import BackgroundReading
from vidfilter_gui.tasks.threads import Task
from vidfilter_gui.widgets.fields import form
from vidfilter_gui.widgets.job_list import JobContext
from vidfilter_gui.widgets.offer_bar import Advice
from vidfilter_gui.widgets.threshold_panel import ThresholdPanel

if TYPE_CHECKING:
    from vidfilter.operations.calibration import Calibration
    from vidfilter.operations.spot_check import Estimate

_SPOT_CHECK = "Spot check"
_JUDGE_ALL = "Judge every file of this list, to see how many explicit ones were allowed."
_USUAL_SAMPLE = 60  # if none of them is explicit, under about 5% of the allowed files are


class CalibrationActions:
    def __init__(self, parts: WindowParts, advice: Advice, panel: ThresholdPanel) -> None:
        self._jobs, self._dialogs, self._review = parts.jobs, parts.dialogs, parts.review
        self._advice, self._panel = advice, panel
        self._share = "5%"
        self._checking = False
        self._estimate = BackgroundReading(
            parts.runner, parts.review.library, _read_estimate, self._show_estimate
        )
        parts.sync.saved.connect(self._follow_spot_check)
        parts.review.view_changed.connect(self._follow_spot_check)

    def calibrate(self) -> None:
        share = QLineEdit(self._share)
        share.selectAll()
        self._dialogs.ask(
            "Calibrate the review threshold",
            form(("&Misses that you accept", share)),
            "This is the share of explicit files that may be allowed without a review. Your"
            " verdicts give the threshold, and you see what it costs before it is set.",
            accept="Work it out",
            callback=lambda: self._calibrate(share.text(), dry_run=True),
        )

    def _calibrate(self, share: str, *, dry_run: bool) -> None:
        def run(job: JobContext) -> "Calibration":
            from vidfilter.operations.calibration import calibrate, parse_share

            return calibrate(job.library, parse_share(share), dry_run=dry_run)

        self._share = share
        self._jobs.run("Calibrating", run, self._show_calibration)

    def _show_calibration(self, result: "Calibration") -> None:
        first, *rest = result.sentences
        if result.applied:
            self._review.sync.refresh()
            self._panel.show()
            self._jobs.status_message.emit(first)
            return
        others = {}
        if result.flagged_only or result.spot_check_needed:
            others["&Spot check…"] = partial(self.spot_check, result.spot_check_needed)
        if result.review_threshold is None:
            self._dialogs.inform("More verdicts are needed", *rest, others=others)
            return
        self._dialogs.confirm(
            "Set the review threshold?",
            *result.sentences,
            accept="Set it",
            others=others,
            callback=partial(self._calibrate, self._share, dry_run=False),
        )

    def spot_check(self, count: int = 0) -> None:
        self._jobs.run(
            "Reading the spot check",
            lambda job: _read_estimate(job.library),
            partial(self._ask_for_sample, count),
        )

    def _ask_for_sample(self, count: int, so_far: "Estimate | None") -> None:
        field = QSpinBox()
        field.setRange(1, 1_000_000)
        field.setValue(count or (so_far and so_far.pending) or _USUAL_SAMPLE)
        field.selectAll()

        def draw(count: int, job: JobContext) -> list[Path]:
            from vidfilter.operations import spot_check

            return spot_check.draw(job.library, count)

        self._dialogs.ask(
            "Spot-check the allowed files",
            form(("&Files to judge", field)),
            "They are drawn at random, so your verdicts show how many explicit files were allowed.",
            *([so_far.summary] if so_far else []),
            accept="Show them",
            callback=lambda: self._jobs.run(
                "Drawing files", partial(draw, field.value()), self._show_sample
            ),
        )

    def _show_sample(self, paths: list[Path]) -> None:
        self._review.show_ranked(_SPOT_CHECK, [Hit(path) for path in paths])
        self._jobs.status_message.emit(f"Drew {counted(len(paths), 'file')} at random.")

    def _follow_spot_check(self) -> None:
        ranked = self._review.catalog.ranked
        self._checking = bool(ranked and ranked.title == _SPOT_CHECK)
        if not self._checking:
            self._advice.withdraw("spot_check")
            return
        if self._advice.topic != "spot_check":  # at once, so that the wall does not move later
            self._advice.give("spot_check", _JUDGE_ALL, {})
        self._estimate.request()

    def _show_estimate(self, estimate: "Estimate | None") -> None:
        if not (estimate and self._checking):
            return
        if estimate.pending:
            self._advice.give("spot_check", f"{_JUDGE_ALL} {estimate.pending:,} left.", {})
        else:
            self._advice.give("spot_check", estimate.summary, {"Calibrate… (F9)": self.calibrate})


def _read_estimate(library: Library, task: Task | None = None) -> "Estimate | None":
    from vidfilter.operations.spot_check import estimate

    return estimate(library)
