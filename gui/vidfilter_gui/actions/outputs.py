"""The report, export, collect, and what was not examined. None of them changes a scanned file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt5.QtWidgets import QCheckBox, QLineEdit

from vidfilter.operations.export import export_to_file
from vidfilter.operations.export_records import Kind
from vidfilter.operations.record_filter import RecordFilter
from vidfilter.operations.unexamined import Gap, Group, unexamined
from vidfilter.rules import Decision
from vidfilter.text import counted
from vidfilter_gui.actions.moving import open_on_desktop
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.controllers.settings_file import SettingsFile
from vidfilter_gui.state.overview import place_id
from vidfilter_gui.tasks.background import Background, Task
from vidfilter_gui.widgets.advice import Advice
from vidfilter_gui.widgets.basic import size_text
from vidfilter_gui.widgets.dialogs import (
    Dialogs,
    Part,
    causes,
    choice,
    form,
    listed,
    scope_choice,
    text_list,
)
from vidfilter_gui.widgets.unexamined_tree import UnexaminedTree

if TYPE_CHECKING:
    from vidfilter.operations.collecting import CollectReport
    from vidfilter.operations.report import Pictures

_KINDS: dict[Kind, str] = {
    "videos": "Each file, with its decision",
    "items": "Each picture or video inside a file",
    "frames": "Each keyframe, with its score",
    "segments": "Each passage with high scores",
    "skipped": "Each file that a scan did not examine",
    "copies": "Each pair that shows the same footage",
    "history": "Each verdict, who gave it and when",
}
_PICTURES = {"blurred": "Blurred", "none": "None", "clear": "Clear, and so perhaps explicit"}
_Wanted = tuple[tuple[Decision, ...], str | None]  # decisions, and a verdict
_COLLECTED: dict[_Wanted, str] = {
    ((), "explicit"): "Only what is confirmed explicit",
    (("block",), None): "Confirmed explicit, listed or suspected",
    (("block", "review"), None): "Those, and the possible and not examined",
    (("allow",), None): "Nothing found, or confirmed safe",
}


class Outputs:
    def __init__(
        self,
        background: Background,
        review: Review,
        settings: SettingsFile,
        dialogs: Dialogs,
        advice: Advice,
        say: Callable[[str], None],
    ) -> None:
        self._start, self._review, self._dialogs = background.start, review, dialogs
        self._settings, self._advice, self._say = settings, advice, say

    def unexamined(self, scan_again: Callable[[], None]) -> None:
        def show(groups: list[Group]) -> None:
            if not groups:
                self._dialogs.inform("Nothing was left out", "The scans read all that they found.")
                return
            tree, others = UnexaminedTree(groups), dict[str, Callable[[], object]]()
            note = "Double-click one that was not read in full to go to it."
            if curable := sum(group.count for group in groups if group.curable):
                others["&Scan again"] = scan_again
                note = f"A scan from this window would look at {curable:,} of these. {note}"
            size = self._dialogs.window.size() * 0.8
            dialog = self._dialogs.inform(
                "Not examined", tree, note, grow=tree, others=others, size=size
            )
            tree.tree.setFocus()

            def go_to(gap: Gap) -> None:
                if row := self._review.catalog.find(place_id(gap.path, gap.item)):
                    dialog.reject()
                    self._review.change_view()  # which leaves the summary
                    self._review.go_to(row)

            tree.chosen.connect(go_to)

        self._start(lambda task: unexamined(task.library), show, title="Listing what was left out")

    def export(self) -> None:
        kind, scope = choice(_KINDS.items()), scope_choice(self._review.catalog.view.folder)

        def write(kind: Kind, under: list[Path], target: Path) -> None:
            def run(task: Task) -> str:
                only = RecordFilter(task.library, under)
                count = export_to_file(task.library, target, kind, only=only)
                return f"Exported {counted(count, 'record')} to {target}."

            self._start(run, self._say, title="Exporting")

        def accept() -> None:
            save = partial(write, kind.currentData(), scope.currentData())
            kinds = "CSV (*.csv);;JSON Lines (*.jsonl)"
            self._dialogs.choose_save_path("Save the export", kinds, kind.currentData(), save)

        fields = form(("&What", kind), ("&From", scope))
        self._dialogs.ask("Export as CSV or JSON Lines", fields, accept="Save as…", callback=accept)

    def report(self) -> None:
        title, pictures = QLineEdit(), choice(_PICTURES.items())
        scope = scope_choice(self._review.catalog.view.folder)
        examiner = QLineEdit(self._settings.preferences.reviewer)
        examiner.setPlaceholderText("Your login name")
        title.setPlaceholderText("Report on explicit content")

        def accept() -> None:
            heading = title.text(), examiner.text()
            write = partial(self._report, *heading, pictures.currentData(), scope.currentData())
            self._dialogs.choose_save_path("Save the report", "Web page (*.html)", "report", write)

        self._dialogs.ask(
            "Write a report",
            form(
                ("&Title", title), ("&Examiner", examiner), ("&Pictures", pictures), ("&Of", scope)
            ),
            "One page to read or print: what is confirmed, what is only suspected, what was not"
            " examined, and the limits of the method.",
            accept="Save as…",
            callback=accept,
        )

    def _report(
        self, title: str, examiner: str, pictures: "Pictures", under: list[Path], target: Path
    ) -> None:
        def run(task: Task) -> int:
            from vidfilter.operations.report import write_report

            return write_report(
                task.library, target, title=title, examiner=examiner, pictures=pictures, under=under
            )

        def done(count: int) -> None:
            text = f"Wrote the report to {target}."
            text += " Its pictures are not blurred." * (pictures == "clear")
            self._advice.give("report", text, {"Open it": partial(open_on_desktop, target)})

        self._start(run, done, title="Writing the report")

    def collect(self) -> None:
        wanted, link = (
            choice(enumerate(_COLLECTED.values())),
            QCheckBox("Make &links instead of copies"),
        )
        items = QCheckBox("&Take pictures and videos out of archives and documents")

        def accept() -> None:
            chosen = list(_COLLECTED)[wanted.currentData()], items.isChecked(), link.isChecked()
            plan = partial(self._collect, *chosen, dry_run=True)
            self._dialogs.choose_folder("Collect into which folder?", plan)

        self._dialogs.ask(
            "Copy files into a folder",
            form(("&Which", wanted), ("", items), ("", link)),
            "They come from the whole library, keep their folder tree, and get a manifest of their"
            " hashes. From a disk image they are always taken out. The sources stay, and nothing is"
            " overwritten.",
            accept="Choose the folder…",
            callback=accept,
        )

    def _collect(
        self, wanted: _Wanted, items: bool, link: bool, to: Path, *, dry_run: bool
    ) -> None:
        def run(task: Task) -> "CollectReport":
            from vidfilter.operations.collecting import collect

            return collect(task.library, to, *wanted, items=items, link=link, dry_run=dry_run)

        def confirm(plan: "CollectReport") -> None:
            if not (plan.files or plan.outdated):
                why = "No file with those results can be collected."
                self._dialogs.inform("Nothing to collect", why, *_left_out(plan))
                return
            new = [file for file in plan.files if file.is_new]
            size, there = size_text(sum(file.size for file in new)), len(plan.files) - len(new)
            self._dialogs.confirm(
                f"{'Link' if link else 'Copy'} {counted(len(new), 'file')} ({size})?",
                text_list([str(file.source) for file in new]),
                f"They go to {to}" + f", which already holds {there:,} more" * bool(there) + ".",
                *_left_out(plan),
                accept="Collect",
                callback=partial(self._collect, wanted, items, link, to, dry_run=False),
            )

        def done(report: "CollectReport") -> None:
            summary = f"Collected {counted(len(report.files), 'file')}"
            self._say(f"{summary}. The manifest is {report.manifest}")
            if report.problems or report.stuck:
                self._dialogs.inform(summary, *_left_out(report))

        title = "Checking what to collect" if dry_run else "Collecting"
        self._start(run, confirm if dry_run else done, title=title)


def _left_out(report: "CollectReport") -> list[Part]:
    outdated = list(map(str, report.outdated))
    return [
        *listed("Left out", causes(report.problems)),
        *listed("Earlier copies that go, since their result has changed", outdated),
        *listed("Earlier copies that cannot go", causes(report.stuck)),
    ]
