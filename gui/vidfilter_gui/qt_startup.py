"""Starts Qt, or explains what is missing where Qt would abort the process."""

import ctypes
import gc
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from vidfilter.errors import VidfilterError
from vidfilter.text import printable

if TYPE_CHECKING:
    from PyQt5.QtWidgets import QApplication

_GL_VARIABLE = "QT_XCB_GL_INTEGRATION"
_PACKAGES = """libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libx11-xcb1 libxkbcommon-x11-0
    libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0
    libxcb-xfixes0 libxcb-xinerama0 libxcb-xkb1 fonts-dejavu-core"""
_INSTALL_ADVICE = (
    "On Debian or Ubuntu, install Qt's system libraries with:\n"
    f"  sudo apt install {' '.join(_PACKAGES.split())}"
)
_DISPLAY_ADVICE = (
    "Run it on a desktop, or connect with `ssh -X`. For a virtual display, install xvfb and xauth"
    " and use `xvfb-run vidfilter-gui`. The `vidfilter` command needs no display."
)


def import_qt() -> None:
    try:
        import PyQt5.QtWidgets  # noqa: F401
    except ModuleNotFoundError as error:
        raise VidfilterError(
            "PyQt5 is not installed. Install it with `pip install PyQt5==5.15.11`. On ARM Linux,"
            " use `sudo apt install python3-pyqt5` and a virtual environment made with"
            " --system-site-packages."
        ) from error
    except ImportError as error:
        raise VidfilterError(f"Qt cannot be loaded: {error}\n{_INSTALL_ADVICE}") from error


def start_application() -> "QApplication":
    """Qt's fatal errors cannot be caught, so they end the process from here, with exit 2."""
    import_qt()
    from PyQt5 import QtCore, QtWidgets

    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    if sys.platform not in ("win32", "darwin") and not has_display:
        raise VidfilterError(
            f"there is no display: DISPLAY is not set.\n{_DISPLAY_ADVICE}\n{_INSTALL_ADVICE}"
        )
    plugins = Path(QtCore.QLibraryInfo.location(QtCore.QLibraryInfo.LibraryLocation.PluginsPath))
    messages: list[str] = []

    def on_message(kind: QtCore.QtMsgType, context: object, text: str | None) -> None:
        if kind == QtCore.QtMsgType.QtFatalMsg:
            print(f"error: {_diagnosis(messages, plugins)}", file=sys.stderr, flush=True)
            os._exit(2)
        messages.append(text or "")

    attributes = QtCore.Qt.ApplicationAttribute
    QtWidgets.QApplication.setAttribute(attributes.AA_EnableHighDpiScaling)
    QtWidgets.QApplication.setAttribute(attributes.AA_UseHighDpiPixmaps)
    QtWidgets.QApplication.setAttribute(attributes.AA_DisableWindowContextHelpButton)
    QtCore.qInstallMessageHandler(on_message)
    application = QtWidgets.QApplication(["vidfilter"])
    QtCore.qInstallMessageHandler(None)
    if application.platformName() == "xcb" and _GL_VARIABLE not in os.environ:
        _leave_out_opengl()
    # Qt gives up the interpreter lock in every call, and would wait this long to get it back.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(100_000)  # else reading a large library spends much of its time collecting
    return application


def _leave_out_opengl() -> None:
    """Qt would load the driver, 50 MB that nothing here uses, for its first window."""
    from PyQt5.QtWidgets import QWidget

    os.environ[_GL_VARIABLE] = "none"
    QWidget().winId()
    del os.environ[_GL_VARIABLE]  # a browser that we start may need OpenGL


def _diagnosis(messages: list[str], plugins: Path) -> str:
    if any("could not connect to display" in line for line in messages):
        display = printable(os.environ.get("DISPLAY", ""))
        return f"cannot reach the display '{display}' that DISPLAY names.\n{_DISPLAY_ADVICE}"
    cause = " ".join(messages)
    if "xcb" in cause:
        try:
            ctypes.CDLL(str(plugins / "platforms" / "libqxcb.so"))
        except OSError as error:  # unlike Qt, the loader names the library that it misses
            cause = str(error)
    return f"Qt cannot start: {printable(cause)}\n{_INSTALL_ADVICE}"
