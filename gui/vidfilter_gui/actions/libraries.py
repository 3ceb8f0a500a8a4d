"""Opening or making another library, in a window of its own."""

import sys
from collections.abc import Callable
from pathlib import Path

from PyQt5.QtCore import QProcess

from vidfilter.errors import VidfilterError
from vidfilter.library import Library
from vidfilter_gui.tasks.background import Background, Task
from vidfilter_gui.widgets.dialogs import Dialogs

# With -P, nothing is imported from the working folder, which may be evidence.
_WINDOW = ["-P", "-c", "from vidfilter_gui.app import main; main()"]


def choose_library(background: Background, dialogs: Dialogs, say: Callable[[str], None]) -> None:
    def open_at(path: Path) -> None:
        def run(task: Task) -> str:
            Library(path, create=True).close()  # here, where an error can be shown
            if not QProcess.startDetached(sys.executable, [*_WINDOW, f"--db={path}"]):
                raise VidfilterError("cannot start another window")
            return f"{path.name} opens in another window."

        background.start(run, say, title=f"Opening {path.name}")

    title, kinds = "Choose a library, or type a name for a new one", "vidfilter libraries (*.db)"
    dialogs.choose_save_path(title, kinds, "case", open_at, replaces=False)
