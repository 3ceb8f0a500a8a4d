"""The `vidfilter-gui` command. Qt is imported late, so that a missing one can be explained."""

import argparse
import os
import signal
import sys
from pathlib import Path

from vidfilter.errors import VidfilterError
from vidfilter.fs.log import report_traceback
from vidfilter.library import Library
from vidfilter.text import printable
from vidfilter_gui.qt_startup import start_application


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="vidfilter-gui",
        description="Scan a folder for pornographic pictures and videos, and review what is found.",
        epilog="Every picture is blurred until you reveal it. In the window, F1 lists the keys.",
    )
    parser.add_argument("folder", nargs="?", metavar="FOLDER", help="scan it at once")
    parser.add_argument(
        "--db",
        type=Path,
        metavar="FILE",
        help="the library (default: VIDFILTER_DB, then library.db in your data folder)",
    )
    arguments = parser.parse_args()
    try:
        sys.exit(_run(arguments.folder, arguments.db))
    except VidfilterError as error:
        lines = map(printable, f"error: {error}".split("\n"))
        print(*lines, sep="\n", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _run(folder: str | None, db: Path | None) -> int:
    if folder is not None and not os.path.lexists(folder):
        raise VidfilterError(f"no such file or folder: {printable(folder)}")
    if db and os.path.lexists(db):
        Library(db).close()  # report a wrong file even without a display
    application = start_application()
    from PyQt5.QtCore import QTimer

    from vidfilter_gui.main_window import MainWindow

    with Library(db, create=True) as library:
        window = MainWindow(library)
        status = 0

        def close(number: int, frame: object) -> None:
            nonlocal status
            status = 128 + number
            signal.signal(number, signal.SIG_DFL)  # a second one does not wait
            QTimer.singleShot(0, application.quit)

        def report(kind: object, error: BaseException, trace: object) -> None:
            if not isinstance(error, VidfilterError):
                report_traceback(error)
            window.dialogs.error(error)

        sys.excepthook = report  # without one, PyQt aborts on an exception in a slot
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, close)
        # Python handles signals only while it runs.
        heartbeat = QTimer(window)
        heartbeat.timeout.connect(lambda: None)
        heartbeat.start(200)
        window.show()
        if folder is not None:
            window.scanning.scan([Path(folder)])
        application.exec()
        window.close()
    return status
