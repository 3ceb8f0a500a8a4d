"""Messages, questions, forms and file choosers. None runs an event loop of its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PyQt5.QtCore import QSize, Qt, pyqtSignal
from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLabel,
    QLayout,
    QPlainTextEdit,
    QPushButton,
    QShortcut,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from vidfilter.fs.files import Problem
from vidfilter.text import printable
from vidfilter_gui.state.overview import as_prefix
from vidfilter_gui.tasks.background import error_message
from vidfilter_gui.widgets.basic import plain_label, plain_tooltip, vbox

Part = str | QWidget | QLayout
OnPath = Callable[[Path], Any]
ButtonRole = QDialogButtonBox.ButtonRole
_MAX_LISTED = 1000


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
        buttons = QDialogButtonBox()
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        if accept:
            self.accept_button = QPushButton(accept)
            buttons.addButton(self.accept_button, ButtonRole.AcceptRole)
            for key in ("Ctrl+Return", "Ctrl+Enter"):
                QShortcut(QKeySequence(key), self, self.accept_button.click)
            self.accept_button.setToolTip("Ctrl+Enter")
        for text, callback in (others or {}).items():
            button = buttons.addButton(text, ButtonRole.ResetRole)
            button.clicked.connect(self.reject)
            button.clicked.connect(lambda checked, callback=callback: callback())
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


def listed(title: str, lines: Sequence[str]) -> list[Part]:
    """Nothing if there are no lines."""
    return [f"{title} ({len(lines):,}):", text_list(lines)] if lines else []


def causes(problems: Sequence[Problem]) -> list[str]:
    return [f"{path.name}: {cause} ({path.parent})" for path, cause in problems]


def text_list(lines: Sequence[str]) -> QPlainTextEdit:
    shown = [printable(line) for line in lines[:_MAX_LISTED]]
    if len(lines) > len(shown):
        shown.append(f"… and {len(lines) - len(shown):,} more")
    box = QPlainTextEdit("\n".join(shown))
    box.setReadOnly(True)
    box.setMaximumHeight((min(2 * len(shown), 9) + 1) * box.fontMetrics().lineSpacing() + 4)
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
            dialog = self.inform("That did not work", text)
            dialog.finished.connect(lambda: self._open_errors.discard(text))

    def choose_folder(self, title: str, callback: OnPath) -> None:
        chooser = self._chooser(title, "", callback, QFileDialog.FileMode.Directory)
        chooser.setOption(QFileDialog.Option.ShowDirsOnly)
        self._open(chooser)

    def choose_file(self, title: str, kinds: str, callback: OnPath) -> None:
        self._open(self._chooser(title, kinds, callback, QFileDialog.FileMode.ExistingFile))

    def choose_save_path(
        self, title: str, kinds: str, name: str, callback: OnPath, *, replaces: bool = True
    ) -> None:
        """`kinds` is like "CSV (*.csv);;JSON Lines (*.jsonl)"; the chosen one gives the suffix."""
        chooser = self._chooser(title, kinds, callback, QFileDialog.FileMode.AnyFile)
        chooser.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        if not replaces:
            chooser.setOption(QFileDialog.Option.DontConfirmOverwrite)
            chooser.setLabelText(QFileDialog.DialogLabel.Accept, "Open")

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


def form(*rows: tuple[str, QWidget]) -> QFormLayout:
    layout = QFormLayout()
    layout.setSpacing(10)
    for label, field in rows:
        layout.addRow(label, field)
    return layout


def choice(texts: Iterable[tuple[object, str]]) -> QComboBox:
    """`currentData` gives the value that goes with the chosen text."""
    box = QComboBox()
    box.setMinimumContentsLength(30)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for value, text in texts:
        box.addItem(printable(text), value)
    return box


def scope_choice(folder: str) -> QComboBox:
    """The whole library, or the folder that the list is filtered by, as a list of paths."""
    only = [([Path(as_prefix(folder))], f"Only {folder}")] if folder else []
    box = choice([*only, ([], "The whole library")])
    box.setToolTip("For one folder, first filter the list by it (Shift+F)")
    return box


def table(*headings: str) -> QTreeWidget:
    tree = QTreeWidget()
    tree.setHeaderLabels(headings)
    tree.setUniformRowHeights(True)
    tree.setRootIsDecorated(False)
    tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    return tree


def table_row(parent: QTreeWidget | QTreeWidgetItem, texts: Sequence[str]) -> QTreeWidgetItem:
    row = QTreeWidgetItem(parent, [printable(text) for text in texts])
    for column, text in enumerate(texts):
        row.setToolTip(column, plain_tooltip(text))
    return row
