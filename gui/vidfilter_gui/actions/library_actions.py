"""Opening another library, and checking the installation."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt5.QtCore import QProcess

from vidfilter.errors import VidfilterError
from vidfilter.library import Library
from vidfilter.text import counted
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.widgets.fields import table, table_row
from vidfilter_gui.widgets.job_list import JobContext

if TYPE_CHECKING:
    from vidfilter.operations.diagnosis import Finding

_LIBRARIES = "vidfilter libraries (*.db)"
# With -P, nothing is imported from the working folder, which may be evidence.
_WINDOW = ["-P", "-c", "from vidfilter_gui.app import main; main()"]


class LibraryActions:
    def __init__(self, parts: WindowParts) -> None:
        self._jobs, self._dialogs = parts.jobs, parts.dialogs

    def new(self) -> None:
        self._dialogs.choose_save_path("Make a library", _LIBRARIES, "library", self._make)

    def _make(self, path: Path) -> None:
        if path.exists():  # the chooser has asked whether to replace it
            why = f"{path} exists, and a library never replaces a file. Choose another name."
            self._dialogs.inform("No library was made", why)
        else:
            self._open(path, create=True)

    def open(self) -> None:
        self._dialogs.choose_file("Open a library", f"{_LIBRARIES};;All files (*)", self._open)

    def _open(self, path: Path, *, create: bool = False) -> None:
        def run(job: JobContext) -> str:
            Library(path, create=create).close()  # here, where an error can be shown
            if not QProcess.startDetached(sys.executable, [*_WINDOW, f"--db={path}"]):
                raise VidfilterError("cannot start another window")
            return f"{path.name} opens in another window."

        self._jobs.run(f"Opening {path.name}", run, self._jobs.status_message.emit)

    def check(self) -> None:
        def run(job: JobContext) -> "list[Finding]":
            from vidfilter.operations.diagnosis import diagnose

            findings = []
            for finding in diagnose(job.library.path):
                job.checkpoint()
                findings.append(finding)
            return findings

        def show(findings: "list[Finding]") -> None:
            tree = table("Result", "Subject", "Detail")
            for finding in sorted(findings, key=lambda finding: finding.status == "ok"):
                table_row(tree, finding)
            tree.resizeColumnToContents(1)
            faults = sum(finding.status != "ok" for finding in findings)
            heading = f"{counted(faults, 'check')} did not pass" if faults else "All is in order"
            self._dialogs.inform(heading, tree, grow=tree, size=self._dialogs.window.size() * 0.8)

        self._jobs.run("Checking the installation and the library", run, show)
