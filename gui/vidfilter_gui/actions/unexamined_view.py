"""The view of what was not examined."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from vidfilter_gui.actions.output_actions import OutputActions
from vidfilter_gui.actions.scan_actions import ScanActions
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.widgets.job_list import JobContext
from vidfilter_gui.widgets.unexamined_tree import UnexaminedTree

if TYPE_CHECKING:
    from vidfilter.operations.unexamined import Group


def show_unexamined(parts: WindowParts, scans: ScanActions, outputs: OutputActions) -> None:
    def read(job: JobContext) -> "list[Group]":
        from vidfilter.operations.unexamined import unexamined

        return unexamined(job.library)

    def show(groups: "list[Group]") -> None:
        if not groups:
            parts.dialogs.inform("Nothing was left out", "The scans read all that they found.")
            return
        tree, others = UnexaminedTree(groups), dict[str, Callable[[], object]]()
        note = "Double-click a file that was not read in full to go to it."
        if curable := sum(group.count for group in groups if group.curable):
            others["&Scan in full"] = partial(scans.scan_again, in_full=True)
            note = f"A full scan would look at {curable:,} of these. {note}"
        others["&Export the skipped files…"] = partial(outputs.export_kind, "skipped")
        size = parts.dialogs.window.size() * 0.8
        dialog = parts.dialogs.inform(
            "Not examined", tree, note, grow=tree, others=others, size=size
        )
        tree.tree.setFocus()

        def go_to(path: str) -> None:
            if path in parts.sync.catalog.rows:
                dialog.reject()
                parts.review.go_to(path)

        tree.file_chosen.connect(go_to)

    parts.jobs.run("Listing what was not examined", read, show)
