import subprocess
import sys
from unittest.mock import Mock

import pytest
from PyQt5.QtCore import QEvent, Qt
from PyQt5.QtGui import QExposeEvent, QRegion, QWindow
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication


def test_undo_brings_back_the_earlier_author_and_note(app, library):
    sha256 = app.review.current.sha256
    library.set_verdicts({sha256: "explicit"}, by="first reviewer", note="exhibit 4")
    app.wait(lambda: app.review.current.verdict)
    before = library.entry_in_force(sha256)
    app.press("S K C U U")
    assert app.verdicts() == {"a.mp4": "explicit"}
    assert library.entry_in_force(sha256) == before


@pytest.mark.parametrize("keys", ["E U", "Shift+E U", "E K E U U"])
def test_what_the_window_undid_is_not_left_for_the_undo_command(app, library, keys):
    app.press(keys)
    assert app.verdicts() == {}
    assert library.undo() is None


def test_undo_leaves_a_later_verdict_of_another_program(app, library):
    app.press("E")
    app.settle()
    library.set_verdicts({app.review.current.sha256: "safe"})
    other = app.current_name
    app.press("U")
    assert app.verdicts() == {other: "safe"}


def test_a_file_flagged_a_moment_ago_is_not_cleared_with_the_page(add, start, monkeypatch):
    add("old.mp4", 0.1)
    app = start(wall=True)
    monkeypatch.setattr("vidfilter_gui.controllers.arrivals.FRESH_S", 10_000)
    add("new.mp4", 0.9)
    app.wait(lambda: "new.mp4" in app.page)
    app.see_page()
    app.press("A")
    assert (app.verdicts(), app.current_name) == ({"old.mp4": "safe"}, "new.mp4")


def test_a_double_click_on_a_verdict_judges_one_file(app):
    button = app.pane.buttons["safe"]
    QTest.mouseClick(button, Qt.LeftButton)
    QTest.mouseDClick(button, Qt.LeftButton)  # on a widget, this sends only the second click
    QTest.mouseRelease(button, Qt.LeftButton)
    assert app.verdicts() == {"a.mp4": "safe"}


def test_the_hide_key_hides_every_window(app, start):
    other = start()
    for _ in range(2):  # the second time, from a window that is hidden already
        other.press("Shift+R")
        app.press("Esc")
        app.wait(other.window.cover.isVisible)
        assert not other.review.blur.all_revealed
        other.press("Return")
        assert not other.window.cover.isVisible()


def test_a_window_is_hidden_by_another_process_and_not_by_its_own_echo(app):
    app.press("Esc Return")
    app.window._others._check()
    assert not app.window.cover.isVisible()
    script = (
        "import pathlib, sys; from PyQt5.QtCore import QCoreApplication;"
        "from vidfilter_gui.controllers.other_windows import OtherWindows;"
        "qt = QCoreApplication([]); OtherWindows(pathlib.Path(sys.argv[1])).hide()"
    )
    path = app.window.settings.folder / "gui.hide"
    subprocess.run([sys.executable, "-c", script, path], check=True)
    app.wait(app.window.cover.isVisible)


def test_dialogs_wait_out_of_sight_while_the_window_is_hidden(app):
    app.press("Ctrl+N")
    app.review.blur.set_hidden(True)
    app.window.dialogs.inform("A job has ended")
    assert not QApplication.activeModalWidget()
    app.press("Return")
    assert "A job has ended" in app.dialog_text()
    app.press("Esc")
    assert "Verdict on a.mp4" in app.dialog_text()


@pytest.mark.parametrize("opening", ["Ctrl+F", "Ctrl+N"])
def test_the_hide_key_works_in_a_text_field_once_a_picture_is_revealed(app, opening):
    app.press(f"{opening} Esc")
    assert not app.window.cover.isVisible()
    app.press(f"R {opening} Esc")
    assert app.window.cover.isVisible()
    app.press("Return")
    assert not QApplication.activeModalWidget()


@pytest.fixture
def long_seen(add, start, monkeypatch):
    """The window, with a page that has been on screen for long, and its clock."""
    now = [0.0]
    monkeypatch.setattr("vidfilter_gui.widgets.wall_view.time", Mock(monotonic=lambda: now[0]))
    add("a.mp4", 0.1)
    app = start(wall=True)
    app.see_page()
    monkeypatch.setattr("vidfilter_gui.widgets.wall_view.SEEN_AFTER_S", 1)
    now[0] = 5.0
    assert app.wall.page().seen
    return app, now


def test_a_page_has_to_be_seen_again_after_another_window_was_in_front(long_seen):
    app, _ = long_seen
    QApplication.sendEvent(app.window, QEvent(QEvent.WindowActivate))
    assert not app.wall.page().seen


def test_time_on_another_desktop_does_not_count_as_seeing(long_seen, monkeypatch):
    app, now = long_seen

    def expose(exposed):
        monkeypatch.setattr(QWindow, "isExposed", lambda window: exposed)
        QApplication.sendEvent(app.window.windowHandle(), QExposeEvent(QRegion()))

    expose(False)
    now[0] += 5
    assert not app.wall.page().seen
    expose(True)
    assert not app.wall.page().seen
    now[0] += 5
    expose(True)  # as when a tooltip goes
    assert app.wall.page().seen
