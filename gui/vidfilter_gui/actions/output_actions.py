"""Export, the report and collect. None of them changes the library or the scanned files."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PyQt5.QtCore import QDate, QLocale, QUrl
from PyQt5.QtGui import QDesktopServices
from PyQt5.QtWidgets import QCheckBox, QDateTimeEdit, QLineEdit, QWidget

from vidfilter.operations.export import export_to_file
from vidfilter.operations.export_records import Kind
from vidfilter.operations.record_filter import RecordFilter
from vidfilter.rules import Decision
from vidfilter.text import counted, timestamp
from vidfilter_gui.actions.file_actions import causes
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.widgets.basic import STRETCH, hbox, panel
from vidfilter_gui.widgets.dialogs import text_list
from vidfilter_gui.widgets.fields import DecisionBoxes, choice, form, scope_choice
from vidfilter_gui.widgets.job_list import JobContext
from vidfilter_gui.widgets.offer_bar import Advice

if TYPE_CHECKING:
    from vidfilter.operations.collecting import CollectReport
    from vidfilter.operations.report import Pictures

_KINDS: dict[Kind, str] = {
    "videos": "Videos: each file, with its decision",
    "frames": "Frames: each keyframe, with its score",
    "segments": "Segments: each positive passage",
    "items": "Items: each video or picture inside a file",
    "skipped": "Skipped: each file that a scan did not examine",
    "copies": "Copies: each pair that shows the same footage",
    "history": "History: each verdict, who gave it and when",
}
_PICTURES = {"blurred": "Blurred", "none": "None", "clear": "Clear, and so perhaps explicit"}
_DECISIONS: tuple[Decision, ...] = ("block", "review", "allow")


class OutputActions:
    def __init__(self, parts: WindowParts, advice: Advice) -> None:
        self._jobs, self._dialogs, self._catalog = parts.jobs, parts.dialogs, parts.sync.catalog
        self._advice = advice

    def export(self) -> None:
        kind, scope = choice(_KINDS.items()), scope_choice(self._catalog)
        decisions = DecisionBoxes(self._catalog, _DECISIONS, counts=False)
        kind.currentIndexChanged.connect(
            lambda: decisions.setEnabled(kind.currentData() != "skipped")
        )
        recent, since = QCheckBox("Only what &changed after"), QDateTimeEdit(QDate.currentDate())
        since.setDisplayFormat("yyyy-MM-dd HH:mm")
        since.setCalendarPopup(True)
        since.setMinimumDate(QDate(2000, 1, 1))
        since.setMaximumDate(QDate(2999, 1, 1))
        since.setEnabled(False)
        recent.toggled.connect(since.setEnabled)

        def accept() -> None:
            chosen = decisions.chosen
            moment: datetime = since.dateTime().toPyDateTime()
            self.export_kind(
                kind.currentData(),
                scope.currentData(),
                chosen if decisions.isEnabled() and len(chosen) < len(_DECISIONS) else (),
                timestamp(moment) if recent.isChecked() else None,
            )

        time = panel(hbox(recent, since, STRETCH))
        fields = form(("&What", kind), ("&From", scope), ("Decisions", decisions), ("Time", time))
        self._dialogs.ask("Export as CSV or JSON Lines", fields, accept="Save as…", callback=accept)

    def export_kind(self, kind: Kind, *conditions: Any) -> None:
        """The conditions are a RecordFilter's."""

        def write(target: Path, job: JobContext) -> str:
            only = RecordFilter(job.library, *conditions)
            count = export_to_file(job.library, target, kind, only=only)
            return f"Exported {counted(count, 'record')} to {target}."

        self._dialogs.choose_save_path(
            f"Export the library's {kind}",
            "CSV (*.csv);;JSON Lines (*.jsonl)",
            kind,
            lambda target: self._jobs.run(
                f"Exporting {kind}", partial(write, target), self._jobs.status_message.emit
            ),
        )

    def report(self) -> None:
        title, pictures, scope = QLineEdit(), choice(_PICTURES.items()), scope_choice(self._catalog)
        title.setPlaceholderText("Report on explicit content")

        def accept() -> None:
            write = partial(self._report, title.text(), pictures.currentData(), scope.currentData())
            self._dialogs.choose_save_path("Save the report", "Web page (*.html)", "report", write)

        self._dialogs.ask(
            "Write a report",
            form(("&Title", title), ("&Pictures", pictures), ("&Of", scope)),
            "One page to read or print: the findings, what was scanned, what was not examined, and"
            " the limits of the method.",
            accept="Save as…",
            callback=accept,
        )

    def _report(self, title: str, pictures: "Pictures", under: list[Path], target: Path) -> None:
        def run(job: JobContext) -> int:
            from vidfilter.operations.report import write_report

            return write_report(job.library, target, title=title, pictures=pictures, under=under)

        def done(count: int) -> None:
            text = f"Wrote a report of {counted(count, 'finding')} to {target}."
            text += " Its pictures are not blurred." * (pictures == "clear")
            show = partial(QDesktopServices.openUrl, QUrl.fromLocalFile(str(target)))
            self._advice.withdraw("report")
            self._advice.give("report", text, {"Open it": show})

        self._jobs.run("Writing the report", run, done)

    def collect(self) -> None:
        decisions = DecisionBoxes(self._catalog, ["block"], counts=True)
        link = QCheckBox("Make symbolic &links instead of copies")

        def accept() -> None:
            plan = partial(self._collect, decisions.chosen, link.isChecked(), dry_run=True)
            self._dialogs.choose_folder("Collect into which folder?", plan)

        self._dialogs.ask(
            "Collect files into a folder",
            form(("Decisions", decisions), ("", link)),
            "They keep their folder tree, and get a manifest of their hashes. The sources stay as"
            " they are, and nothing is overwritten.",
            accept="Choose the folder…",
            callback=accept,
        )

    def _collect(self, decisions: list[Decision], link: bool, to: Path, *, dry_run: bool) -> None:
        def run(job: JobContext) -> "CollectReport":
            from vidfilter.operations.collecting import collect

            return collect(job.library, to, decisions, link=link, dry_run=dry_run)

        def confirm(plan: "CollectReport") -> None:
            if not (plan.files or plan.outdated):
                why = f"No file with the decision {' or '.join(decisions)} can be collected."
                self._dialogs.inform("Nothing to collect", why, *_left_out(plan))
                return
            new = [file for file in plan.files if file.is_new]
            size = QLocale().formattedDataSize(sum(file.size for file in new), 1)
            there = len(plan.files) - len(new)
            self._dialogs.confirm(
                f"{'Link' if link else 'Copy'} {counted(len(new), 'file')} ({size})?",
                text_list([str(file.source) for file in new]),
                f"They go to {to}" + f", which already holds {there:,} more" * bool(there) + ".",
                *_left_out(plan),
                accept="Collect",
                callback=partial(self._collect, decisions, link, to, dry_run=False),
            )

        def done(report: "CollectReport") -> None:
            summary = f"Collected {counted(len(report.files), 'file')}"
            self._jobs.status_message.emit(f"{summary}. The manifest is {report.manifest}")
            if report.problems or report.stuck:
                self._dialogs.inform(summary, *_left_out(report))

        if dry_run:
            self._jobs.run("Checking what to collect", run, confirm)
        else:
            self._jobs.run("Collecting", run, done)


def _left_out(report: "CollectReport") -> list[str | QWidget]:
    lists = {
        "Left out": causes(report.problems),
        "Earlier copies that go, since their decision has changed": list(map(str, report.outdated)),
        "Earlier copies that cannot go": causes(report.stuck),
    }
    pairs = ((f"{title}, {len(rows):,}:", text_list(rows)) for title, rows in lists.items() if rows)
    return [part for pair in pairs for part in pair]
