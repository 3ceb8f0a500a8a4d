"""Showing, adding and removing the library's lists of hashes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from vidfilter.library import HashList
from vidfilter.operations.hash_lists import Added, add_list
from vidfilter.rules import Verdict
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.tasks.background import Background, Task
from vidfilter_gui.widgets.dialogs import Dialogs, table, table_row


@dataclass
class HashLists:
    background: Background
    sync: LibrarySync
    dialogs: Dialogs
    say: Callable[[str], None]

    def show(self) -> None:
        self.background.start(lambda task: task.library.hash_lists(), self._show, title="Counting")

    def _show(self, lists: list[HashList]) -> None:
        tree = table("Name", "Of files that are", "Hashes", "Matches")
        for one in lists:
            table_row(tree, (one.name, one.verdict, f"{one.size:,}", f"{one.matches:,}"))
        tree.setCurrentItem(tree.topLevelItem(0))
        tree.setColumnWidth(0, 30 * tree.fontMetrics().averageCharWidth())
        tree.resizeColumnToContents(1)
        others: dict[str, Callable[[], object]] = {
            "Add an &explicit list…": partial(self._choose, "explicit"),
            "Add a &safe list…": partial(self._choose, "safe"),
        }
        if lists:
            others["&Remove…"] = lambda: self._remove(lists[tree.currentIndex().row()].name)
        self.dialogs.inform(
            "Hash lists",
            tree,
            "A list of MD5, SHA-1 or SHA-256 hashes applies to earlier scans too. Files on a safe"
            " list are not decoded. A verdict outranks any list.",
            grow=tree,
            others=others,
        )

    def _choose(self, verdict: Verdict) -> None:
        def add(path: Path) -> None:
            def run(task: Task) -> Added:
                return add_list(task.library, path, verdict)

            self.background.start(run, done, title=f"Adding {path.name}")

        def done(added: Added) -> None:
            self.sync.refresh()
            self.dialogs.inform("The list is added", *added.notes())

        self.dialogs.choose_file(f"Which list of {verdict} files?", "All files (*)", add)

    def _remove(self, name: str) -> None:
        def run(task: Task) -> None:
            task.library.remove_list(name)

        def done(_: None) -> None:
            self.sync.refresh(then=partial(self.say, f"Removed the list {name}."))

        self.dialogs.confirm(
            f"Remove the list {name}?",
            "What it kept from being decoded counts as not examined until the next scan.",
            accept="Remove",
            callback=partial(self.background.start, run, done, title=f"Removing {name}"),
        )
