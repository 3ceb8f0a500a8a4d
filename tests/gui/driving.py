"""Working the real window as a reviewer would."""

import threading

import numpy as np
import psutil
from PyQt5.QtCore import QEvent, QMimeData, QPoint, Qt, QUrl
from PyQt5.QtGui import QDragEnterEvent, QDropEvent, QImage, QKeySequence, QMouseEvent
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication, QLabel, QLineEdit, QPlainTextEdit, QPushButton

from vidfilter_gui.main_window import MainWindow
from vidfilter_gui.widgets.list_view import COLUMNS

TIMEOUT_MS = 180_000


def children():
    """Python's resource tracker serves the whole interpreter, and ends with it."""
    found = psutil.Process().children(recursive=True)
    return {child for child in found if "resource_tracker" not in " ".join(child.cmdline())}


def pixels(shown):
    image = shown if isinstance(shown, QImage) else shown.grab().toImage()
    image = image.convertToFormat(QImage.Format_RGBA8888)
    flat = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
    return flat.reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def sharp_pixels(widget):
    """How many pixels have the pure red of a made-up thumbnail, which any blur turns pink."""
    red, green, blue = pixels(widget).transpose(2, 0, 1)
    return int(((red > 215) & (green < 50) & (blue < 50)).sum())


def drag(view, start, end):
    QTest.mousePress(view.viewport(), Qt.LeftButton, pos=start)
    move = QMouseEvent(QEvent.MouseMove, end, Qt.NoButton, Qt.LeftButton, Qt.NoModifier)
    QApplication.sendEvent(view.viewport(), move)
    QTest.mouseRelease(view.viewport(), Qt.LeftButton, pos=end)


class Driver:
    def __init__(self, qtbot, library, wall, reviewer):
        self.qtbot, self.library = qtbot, library
        self._threads, self._children = set(threading.enumerate()), children()
        self.window = window = MainWindow(library)
        self.review, self.catalog, self.pane = window.review, window.catalog, window.pane
        self.wall, self.list = window.browser.wall, window.browser.list
        if reviewer:
            window.settings.change(reviewer=reviewer)
        if wall is not None:
            self.review.change_layout(wall=wall)
        window.show()
        self.opened_at = window.size()
        window.resize(1200, 800)
        self.wait(lambda: window.sync.loaded or self.message)
        self.wait(self._laid_out)

    def _laid_out(self):
        """Qt lays a page out some events after showing it, and sizes are stale until then."""
        page = self.window.splitter
        return page.minimumSizeHint().width() < self.window.minimumWidth() or not page.isVisible()

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)

    def settle(self):
        """Wait until all work has ended, and the library and the window agree."""
        self.wait(lambda: not self.window.background.tasks)

    def scan(self, *paths):
        """Drop them on the window, and go on from the summary to all that was found."""
        self.drop(*paths)
        self.settle()
        self.review.clear_filters()

    def store_rule(self):
        """Without the pause that follows a move of a slider."""
        self.window.sync.save_rule()
        self.settle()

    def stop_polling(self):
        """From now on the window hears nothing of what other programs write."""
        self.settle()
        self.window.sync._poll_timer.timeout.disconnect()
        self.settle()

    def row(self, name):
        rows = map(self.catalog.row, range(len(self.catalog.rows)))
        return next(row for row in rows if row.name == name)

    def hash_of(self, name):
        return self.row(name).content

    def focused(self):
        top = QApplication.activeModalWidget() or self.window
        QApplication.setActiveWindow(top)  # offscreen has no window manager
        return top.focusWidget() or top

    def press(self, keys):
        for key in keys.split():
            code, mask = QKeySequence(key)[0], int(Qt.KeyboardModifierMask)
            QTest.keyClick(self.focused(), Qt.Key(code & ~mask), Qt.KeyboardModifiers(code & mask))

    def type(self, text):
        QTest.keyClicks(self.focused(), text)

    def see_page(self):
        """Wait until the wall has shown every picture of its page."""

        def seen():
            page = self.wall.page()
            is_loaded = "wall thumbnails" not in self.window.background.tasks.values()
            return page.rows and is_loaded and len(page.seen) == len(page.rows)

        self.wall.viewport().repaint()  # which asks for them
        self.wait(seen)

    def cell_centre(self, name):
        return self.wall.cell_rect(self.names.index(name)).center()

    def click_cell(self, name, modifier=Qt.NoModifier):
        QTest.mouseClick(self.wall.viewport(), Qt.LeftButton, modifier, self.cell_centre(name))

    @property
    def page(self):
        return [row.name for row in self.wall.page().rows]

    def click_row(self, name, modifier=Qt.NoModifier):
        cell = self.list.visualRect(self.list.model().index(self.names.index(name), 0))
        QTest.mouseClick(self.list.viewport(), Qt.LeftButton, modifier, cell.center())

    def click_button(self, text):
        """In the dialog that is open."""
        self.wait(QApplication.activeModalWidget)
        buttons = QApplication.activeModalWidget().findChildren(QPushButton)
        next(button for button in buttons if text in button.text().replace("&", "")).click()

    def choose(self, path):
        """Answer the file chooser."""
        self.wait(QApplication.activeModalWidget)
        field = QApplication.activeModalWidget().findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, Qt.Key_Return)

    def dialog_text(self):
        self.wait(QApplication.activeModalWidget)
        dialog = QApplication.activeModalWidget()
        boxes = [box.toPlainText() for box in dialog.findChildren(QPlainTextEdit)]
        return "\n".join([label.text() for label in dialog.findChildren(QLabel)] + boxes)

    def drop(self, *paths, on=None):
        data = QMimeData()
        data.setUrls([QUrl.fromEncoded(path.as_uri().encode()) for path in paths])
        offered = Qt.CopyAction | Qt.MoveAction
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(QPoint(99, 99), offered, data, Qt.LeftButton, Qt.ShiftModifier)
            QApplication.sendEvent(on or self.window, event)
        return event

    def column(self, title):
        model, number = self.list.model(), [column.title for column in COLUMNS].index(title)
        return [model.index(row, number).data() for row in range(model.rowCount())]

    @property
    def names(self):
        return [self.catalog.row(number).name for number in self.catalog.shown]

    @property
    def results(self):
        return {row.name: row.standing for row in map(self.catalog.row, self.catalog.shown)}

    @property
    def advice(self):
        return self.window.advice.text.text() if self.window.advice.topic else ""

    @property
    def summary(self):
        labels = self.window.summary.findChildren(QLabel)
        return "\n".join(label.text() for label in labels if label.isVisible())

    @property
    def current_name(self):
        return self.pane.name.text() if self.pane.name.isVisible() else None

    @property
    def highlighted(self):
        return {self.catalog.row(n).name for n in np.flatnonzero(self.catalog.selected)}

    @property
    def message(self):
        return self.window.message.text()

    def stored(self):
        self.settle()
        return {result.path.name: result for result in self.library.records(keyframes=True)}

    def verdicts(self):
        """Of each file's own picture and each item."""
        parts = (part for file in self.stored().values() for part in file.parts)
        return {part.item or part.path.name: part.verdict for part in parts if part.verdict}

    def close(self):
        while dialog := QApplication.activeModalWidget():
            dialog.reject()
        self.window.close()
        assert set(threading.enumerate()) <= self._threads
        assert children() <= self._children
