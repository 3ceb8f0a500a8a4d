"""Messages, questions, settings and file choosers. None runs an event loop of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from PyQt5.QtCore import QSize, Qt, pyqtSignal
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
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QScrollArea,
    QShortcut,
    QSlider,
    QWidget,
)

from vidfilter.media.blur import STRENGTHS
from vidfilter.text import printable
from vidfilter_gui.state.view import THEMES, Preferences
from vidfilter_gui.tasks.threads import error_message
from vidfilter_gui.widgets.basic import STRETCH, hbox, panel, plain_label, vbox
from vidfilter_gui.widgets.menus import MenuActions, key_names

Part = str | QWidget | QLayout
OnPath = Callable[[Path], Any]
ButtonRole = QDialogButtonBox.ButtonRole
_MAX_LISTED = 1000
# The core's errors name commands and options.
_IN_THE_WINDOW = {
    "`vidfilter embed`": "Embed the library, in the Model menu",
    "`vidfilter models ": "Choose a model, in the Model menu",
    " --as ": "the Name in Add a classifier",
    " --positive-label": "the Positive labels in Add a classifier",
}

_BOXES = {
    "greyscale": "In &greyscale, even when revealed",
    "fast": "&Fast: read only the codec's key frames; may miss short passages",
    "suggest": "&Offer to learn, or to embed, when it would help",
}


class Dialog(QDialog):
    """A heading, a body and buttons. Enter and Space reject it and Ctrl+Enter accepts, since it
    may open while the reviewer is typing. Each of the `others` closes it and makes a call."""

    escaped = pyqtSignal()

    def __init__(
        self,
        parent: QWidget,
        heading: str,
        *body: Part,
        accept: str | None = None,
        reject: str = "Close",
        grow: QWidget | None = None,
        others: Mapping[str, Callable[[], object]] | None = None,
        size: QSize | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("vidfilter")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        buttons = self.buttons = QDialogButtonBox()
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        if accept:
            self.accept_button = QPushButton(accept)
            buttons.addButton(self.accept_button, ButtonRole.AcceptRole)
            for key in ("Ctrl+Return", "Ctrl+Enter"):
                QShortcut(QKeySequence(key), self, self.accept_button.click)
            self.accept_button.setToolTip("Ctrl+Enter")
        self.others = {text: QPushButton(text) for text in others or ()}
        for text, callback in (others or {}).items():
            buttons.addButton(self.others[text], ButtonRole.ResetRole)
            self.others[text].clicked.connect(self.reject)
            self.others[text].clicked.connect(lambda checked, callback=callback: callback())
        default = buttons.addButton(reject, ButtonRole.RejectRole)
        parts = [_paragraph(part) if isinstance(part, str) else part for part in body]
        title = plain_label(printable(heading), wrap=True, bold=1.2)
        layout = vbox(title, *parts, buttons, grow=grow, spacing=12)
        layout.setContentsMargins(18, 16, 18, 14)
        self.setLayout(layout)
        default.setDefault(True)
        default.setFocus()
        width = max(84 * self.fontMetrics().averageCharWidth(), layout.minimumSize().width())
        self.resize(size or QSize(width, layout.totalHeightForWidth(width)))

    def keyPressEvent(self, event: Any) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()
        super().keyPressEvent(event)


def _paragraph(text: str) -> QLabel:
    label = plain_label(printable(text), wrap=True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(1)  # a long path must not push the dialog off the screen
    return label


def text_list(lines: Sequence[str]) -> QPlainTextEdit:
    shown = [printable(line) for line in lines[:_MAX_LISTED]]
    if len(lines) > len(shown):
        shown.append(f"… and {len(lines) - len(shown):,} more")
    box = QPlainTextEdit("\n".join(shown))
    box.setReadOnly(True)
    box.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    box.setMaximumHeight((min(len(shown), 10) + 2) * box.fontMetrics().lineSpacing() + 4)
    return box


class Dialogs:
    def __init__(self, window: QWidget, on_escape: Callable[[], None]) -> None:
        self.window, self._on_escape = window, on_escape
        self._open_errors: set[str] = set()
        self._unanswered: list[QDialog] = []
        self._hidden = False

    def set_hidden(self, hidden: bool) -> None:
        """Dialogs name files, so they wait out of sight while the window is hidden."""
        self._hidden = hidden
        for dialog in self._unanswered:
            dialog.hide() if hidden else dialog.open()

    def _open(self, dialog: QDialog) -> None:
        self._unanswered.append(dialog)
        dialog.finished.connect(partial(self._forget, dialog))
        if not self._hidden:
            dialog.open()

    def _forget(self, dialog: QDialog) -> None:
        self._unanswered = [other for other in self._unanswered if other is not dialog]

    def inform(self, heading: str, *body: Part, **buttons: Any) -> Dialog:
        dialog = Dialog(self.window, heading, *body, **buttons)
        dialog.escaped.connect(self._on_escape)
        self._open(dialog)
        return dialog

    def confirm(
        self, heading: str, *body: Part, callback: Callable[[], Any], **buttons: Any
    ) -> Dialog:
        """`buttons` are as in Dialog: `accept`, and `reject` if it is not Cancel."""
        dialog = self.inform(heading, *body, **{"reject": "Cancel"} | buttons)
        dialog.accepted.connect(callback)
        return dialog

    def ask(self, heading: str, form: QFormLayout, *body: Part, **options: Any) -> Dialog:
        """As `confirm`, for a form that a key has just opened: Enter accepts it."""
        dialog = self.confirm(heading, form, *body, **options)
        dialog.accept_button.setDefault(True)
        form.itemAt(0, QFormLayout.ItemRole.FieldRole).widget().setFocus()
        return dialog

    def error(self, error: BaseException) -> None:
        text = error_message(error)
        if text not in self._open_errors:
            self._open_errors.add(text)
            hints = (f"Here, use {use}." for key, use in _IN_THE_WINDOW.items() if key in text)
            dialog = self.inform("That did not work", text, *hints)
            dialog.finished.connect(lambda: self._open_errors.discard(text))

    def choose_folder(self, title: str, callback: OnPath) -> None:
        chooser = self._chooser(title, "", callback, QFileDialog.FileMode.Directory)
        chooser.setOption(QFileDialog.Option.ShowDirsOnly)
        self._open(chooser)

    def choose_file(self, title: str, kinds: str, callback: OnPath) -> None:
        self._open(self._chooser(title, kinds, callback, QFileDialog.FileMode.ExistingFile))

    def choose_save_path(self, title: str, kinds: str, name: str, callback: OnPath) -> None:
        """`kinds` is like "CSV (*.csv);;JSON Lines (*.jsonl)"; the chosen one gives the suffix."""
        chooser = self._chooser(title, kinds, callback, QFileDialog.FileMode.AnyFile)
        chooser.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)

        def use(kind: str) -> None:
            chooser.setDefaultSuffix(kind.rpartition(".")[2].rstrip(")"))

        chooser.filterSelected.connect(use)
        use(chooser.selectedNameFilter())
        chooser.selectFile(f"vidfilter-{name}")  # plain "videos" is often a folder, which Qt enters
        self._open(chooser)

    def _chooser(self, title: str, kinds: str, callback: OnPath, mode: Any) -> QFileDialog:
        chooser = QFileDialog(self.window, title, "", kinds)
        chooser.setFileMode(mode)
        chooser.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        chooser.accepted.connect(lambda: callback(Path(chooser.selectedFiles()[0])))
        return chooser

    def settings(self, current: Preferences, callback: Callable[[Preferences], None]) -> None:
        self.inform("Settings", settings_form(current, callback))

    def keys(self, menus: MenuActions) -> None:
        columns = [QFormLayout() for _ in range(3)]
        for title, entries in menus.entries():
            form = columns[{"Review": 0, "Help": 0, "View": 1, "List": 1}.get(title, 2)]
            form.setVerticalSpacing(2)
            form.setHorizontalSpacing(12)
            form.addRow(plain_label(title, bold=1.1))
            for entry in entries:
                form.addRow(
                    plain_label(key_names(entry), bold=1), plain_label(entry.text.rstrip("…"))
                )
        table, area = panel(hbox(*columns, spacing=24), margin=8), QScrollArea()
        area.setWidget(table)
        note = "On the wall, the arrows move from cell to cell. With Shift, they select."
        wanted = table.sizeHint() + QSize(64, 150)
        self.inform("Keys", area, note, grow=area, size=wanted.boundedTo(self.window.size()))

    def about(self, library_path: Path) -> None:
        self.inform(
            f"vidfilter {metadata.version('vidfilter')}",
            "Finds pornographic videos in folders. Nothing leaves this computer.",
            "Free software under the GNU General Public License, version 3 or later. The starter"
            " model is NudeNet's, under the GNU Affero General Public License, version 3.",
            "The library in use:",
            text_list([str(library_path)]),
        )


def settings_form(current: Preferences, callback: Callable[[Preferences], None]) -> QFormLayout:
    """The body of the Settings dialog. Each change takes effect at once."""
    blur = QSlider(Qt.Orientation.Horizontal)
    blur.setRange(STRENGTHS[0], STRENGTHS[-1])
    blur.setPageStep(1)
    blur.setValue(current.blur)
    theme = QComboBox()
    theme.addItems(["As the desktop", "Light", "Dark"])
    theme.setCurrentIndex(THEMES.index(current.theme))
    reviewer = QLineEdit(current.reviewer)
    reviewer.setPlaceholderText("Recorded with each verdict. Default: your login name")
    boxes = {name: QCheckBox(text) for name, text in _BOXES.items()}

    def apply() -> None:
        chosen = replace(
            current,
            blur=blur.value(),
            theme=THEMES[theme.currentIndex()],
            reviewer=reviewer.text().strip(),
            **{name: box.isChecked() for name, box in boxes.items()},
        )
        callback(chosen)

    for name, box in boxes.items():
        box.setChecked(getattr(current, name))
        box.toggled.connect(apply)
    for changed in (blur.valueChanged, theme.currentIndexChanged, reviewer.textChanged):
        changed.connect(apply)
    form = QFormLayout()
    form.setSpacing(10)
    form.addRow("Blur", hbox(plain_label("Light"), blur, plain_label("Heavy")))
    form.addRow("Pictures", boxes["greyscale"])
    form.addRow("Colours", hbox(theme, STRETCH))
    form.addRow("Scans", boxes["fast"])
    form.addRow("Your &name", reviewer)
    form.addRow("Advice", boxes["suggest"])
    return form
