import os

import pytest
from PyQt5.QtCore import QEvent, Qt
from PyQt5.QtGui import QKeyEvent, QTextDocument
from PyQt5.QtWidgets import QApplication, QLabel


def test_the_empty_window_says_what_to_do(start):
    app = start()
    assert app.window.welcome.heading.isVisible()
    assert app.window.welcome.heading.text() == "Drop a folder here"
    assert app.window.windowTitle() == "vidfilter — library.db"
    assert app.window.model.text() == "Model: starter"
    app.press("E S C U R Space J K N F Left Right Shift+E 2 1 T T O Del Ctrl+A Ctrl+L F7")
    assert QApplication.activeModalWidget() is None


def test_a_held_verdict_key_judges_one_video(app):
    def press_after_release(released_ms, pressed_ms):
        for kind, time_ms in (
            (QEvent.KeyRelease, released_ms),
            (QEvent.ShortcutOverride, pressed_ms),
        ):
            event = QKeyEvent(kind, Qt.Key_E, Qt.NoModifier, "e")
            event.setTimestamp(time_ms)
            QApplication.sendEvent(app.window.windowHandle(), event)
        app.window.menu_actions["explicit"].trigger()

    assert not any(app.window.menu_actions[name].autoRepeat() for name in ("explicit", "safe"))
    app.press("E")
    press_after_release(500, 500)  # how X11 repeats a key
    assert app.verdicts() == {"a.mp4": "explicit"}
    press_after_release(540, 620)
    assert app.verdicts() == {"a.mp4": "explicit", "b.mp4": "explicit"}


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such name")
def test_file_names_stay_plain_text(add, start):
    add("<b>a&b <img src=x>\n\u202e.mp4", 0.9, status="partial", message="<h1>cause")
    shown = "<b>a&b <img src=x>\\n\\u202e.mp4"
    app = start()
    assert app.column("Name") == [app.current_name] == [shown]
    for tip in (app.list.model().index(0, 0).data(Qt.ToolTipRole), app.pane.name.toolTip()):
        document = QTextDocument()
        document.setHtml(tip)
        assert shown in document.toPlainText()
    app.press("E Ctrl+M")
    assert shown in app.dialog_text()
    labels = [label for label in app.window.findChildren(QLabel) if "<" in label.text()]
    assert len(labels) >= 3
    assert {label.textFormat() for label in labels} == {Qt.PlainText}
