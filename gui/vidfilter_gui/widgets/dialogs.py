"""Messages, questions and file choosers. None runs an event loop of its own."""

from collections.abc import Callable, Sequence
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLabel,
    QLayout,
    QPlainTextEdit,
    QShortcut,
    QSlider,
    QWidget,
)

from vidfilter.text import printable
from vidfilter_gui.state.preferences import BLUR_LEVELS, THEMES, Preferences
from vidfilter_gui.tasks.threads import explain
from vidfilter_gui.widgets.basic import STRETCH, across, down, plain_label
from vidfilter_gui.widgets.menus import key_names, keyed_entries
from vidfilter_gui.widgets.theme import scaled

ButtonRole = QDialogButtonBox.ButtonRole
_MOST_LISTED = 1000


class Sheet(QDialog):
    """A heading, a body and buttons. Enter and Space dismiss it and Ctrl+Enter agrees, since it
    may open while the reviewer is typing."""

    def __init__(
        self,
        parent: QWidget,
        heading: str,
        *body: str | QWidget | QLayout,
        agree: str | None = None,
        dismiss: str = "Close",
        grow: QWidget | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("vidfilter")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        buttons = QDialogButtonBox()
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        if agree:
            self.agree = buttons.addButton(agree, ButtonRole.AcceptRole)
            for key in ("Ctrl+Return", "Ctrl+Enter"):
                QShortcut(QKeySequence(key), self, self.accept)
            self.agree.setToolTip("Ctrl+Enter")
        default = buttons.addButton(dismiss, ButtonRole.RejectRole)
        self.buttons = buttons
        parts = [_paragraph(part) if isinstance(part, str) else part for part in body]
        layout = down(
            plain_label(printable(heading), wrap=True, heading=True), *parts, buttons, grow=grow
        )
        layout.setSpacing(12)
        layout.setContentsMargins(18, 16, 18, 14)
        self.setLayout(layout)
        default.setDefault(True)
        default.setFocus()
        width = max(84 * self.fontMetrics().averageCharWidth(), layout.minimumSize().width())
        self.resize(width, layout.totalHeightForWidth(width))


def _paragraph(text: str) -> QLabel:
    label = plain_label(printable(text), wrap=True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(1)  # a long path must not push the dialog off the screen
    return label


def listing(lines: Sequence[str]) -> QPlainTextEdit:
    shown = [printable(line) for line in islice(lines, _MOST_LISTED)]
    if len(lines) > len(shown):
        shown.append(f"… and {len(lines) - len(shown):,} more")
    box = QPlainTextEdit("\n".join(shown))
    box.setReadOnly(True)
    box.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    box.setMaximumHeight((min(len(shown), 10) + 2) * box.fontMetrics().lineSpacing() + 4)
    return box


class Dialogs:
    def __init__(self, window: QWidget) -> None:
        self.window = window
        self._errors_on_show: set[str] = set()

    def tell(self, heading: str, *body: str | QWidget | QLayout) -> Sheet:
        sheet = Sheet(self.window, heading, *body)
        sheet.open()
        return sheet

    def ask(
        self,
        heading: str,
        *body: str | QWidget | QLayout,
        agree: str,
        then: Callable[[], Any],
        dismiss: str = "Cancel",
    ) -> Sheet:
        sheet = Sheet(self.window, heading, *body, agree=agree, dismiss=dismiss)
        sheet.accepted.connect(then)
        sheet.open()
        return sheet

    def error(self, error: BaseException) -> None:
        text = explain(error)
        if text not in self._errors_on_show:
            self._errors_on_show.add(text)
            sheet = self.tell("That did not work", text)
            sheet.finished.connect(lambda: self._errors_on_show.discard(text))

    def choose_folder(self, title: str, then: Callable[[Path], Any]) -> None:
        chooser = self._chooser(title, "", then)
        chooser.setFileMode(QFileDialog.FileMode.Directory)
        chooser.setOption(QFileDialog.Option.ShowDirsOnly)
        chooser.open()

    def choose_file(self, title: str, kinds: str, then: Callable[[Path], Any]) -> None:
        chooser = self._chooser(title, kinds, then)
        chooser.setFileMode(QFileDialog.FileMode.ExistingFile)
        chooser.open()

    def choose_target(self, title: str, kinds: str, name: str, then: Callable[[Path], Any]) -> None:
        """`kinds` is like "CSV (*.csv);;JSON Lines (*.jsonl)"; the chosen one gives the suffix."""
        chooser = self._chooser(title, kinds, then)
        chooser.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)

        def use(kind: str) -> None:
            chooser.setDefaultSuffix(kind.rpartition(".")[2].rstrip(")"))

        chooser.filterSelected.connect(use)
        use(chooser.selectedNameFilter())
        chooser.selectFile(f"vidfilter-{name}")  # plain "videos" is often a folder, which Qt enters
        chooser.open()

    def _chooser(self, title: str, kinds: str, then: Callable[[Path], Any]) -> QFileDialog:
        chooser = QFileDialog(self.window, title, "", kinds)
        chooser.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        chooser.accepted.connect(lambda: then(Path(chooser.selectedFiles()[0])))
        return chooser

    def settings(self, now: Preferences, then: Callable[[Preferences], None]) -> None:
        """Each change takes effect at once."""
        blur = QSlider(Qt.Orientation.Horizontal)
        blur.setRange(BLUR_LEVELS[0], BLUR_LEVELS[-1])
        blur.setPageStep(1)
        blur.setValue(now.blur)
        theme = QComboBox()
        theme.addItems(["As the desktop", "Light", "Dark"])
        theme.setCurrentIndex(THEMES.index(now.theme))
        boxes = {
            "greyscale": QCheckBox("In &greyscale, even when revealed"),
            "fast": QCheckBox("&Fast: read only the codec's key frames; may miss short passages"),
            "images": QCheckBox("Include still &images"),
            "all_files": QCheckBox("Find videos by &content, whatever their names"),
        }

        def apply() -> None:
            checked = {name: box.isChecked() for name, box in boxes.items()}
            then(Preferences(blur=blur.value(), theme=THEMES[theme.currentIndex()], **checked))

        for name, box in boxes.items():
            box.setChecked(getattr(now, name))
            box.toggled.connect(apply)
        blur.valueChanged.connect(apply)
        theme.currentIndexChanged.connect(apply)
        form = QFormLayout()
        form.setSpacing(10)
        form.addRow("Blur", across(plain_label("Light"), blur, plain_label("Heavy")))
        form.addRow("Pictures", boxes["greyscale"])
        form.addRow("Colours", across(theme, STRETCH))
        form.addRow("Scans", down(boxes["fast"], boxes["images"], boxes["all_files"]))
        self.tell("Settings", form)

    def keys(self) -> None:
        columns = QFormLayout(), QFormLayout()
        for title, entries in keyed_entries():
            form = columns[title not in ("Review", "Help")]
            form.setVerticalSpacing(3)
            form.setHorizontalSpacing(14)
            for entry in entries:
                keys = plain_label(key_names(entry))
                keys.setFont(scaled(keys.font(), 1, bold=True))
                form.addRow(keys, plain_label(entry.text.rstrip("…")))
        both = across(*columns)
        both.setSpacing(32)
        self.tell("Keys", both, "Shift+Up and Shift+Down select many videos for one verdict.")

    def about(self, library_path: Path) -> None:
        self.tell(
            f"vidfilter {metadata.version('vidfilter')}",
            "Finds pornographic videos in folders. Nothing leaves this computer.",
            "Free software under the GNU General Public License, version 3 or later. The starter"
            " model is NudeNet's, under the GNU Affero General Public License, version 3.",
            "The library in use:",
            listing([str(library_path)]),
        )
