"""A shaky hand, or another program at work, must not put a verdict in the wrong place."""

import pytest
from PyQt5.QtCore import QEvent, QPoint, Qt
from PyQt5.QtGui import QMouseEvent
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication

from vidfilter.library.labelling import relabel_scored
from vidfilter.library.models import use_model
from vidfilter.library.recording import record_failure, record_scores
from vidfilter.operations.forgetting import forget
from vidfilter.rules import Rule


def drag(view, start, end):
    QTest.mousePress(view.viewport(), Qt.LeftButton, pos=start)
    move = QMouseEvent(QEvent.MouseMove, end, Qt.NoButton, Qt.LeftButton, Qt.NoModifier)
    QApplication.sendEvent(view.viewport(), move)
    QTest.mouseRelease(view.viewport(), Qt.LeftButton, pos=end)


def test_a_shaky_click_at_the_foot_of_the_list_selects_one_video(add, start):
    for number in range(50):
        add(f"{number:02}.mp4", 0.9)
    app = start()
    foot = QPoint(30, app.table.viewport().height() - 3)
    clicked = app.table.indexAt(foot).data()
    drag(app.table, foot, foot + QPoint(1, 0))
    app.press("E")
    assert app.verdicts() == {clicked: "explicit"}


def test_a_keyframes_verdict_goes_to_the_marked_tile_after_a_drag(add, start):
    add("a.mp4", 0.9, 0.1, 0.1)
    app = start()
    strip = app.pane.strip
    app.wait(lambda: strip.visualRect(strip.model().index(2)).isValid())
    drag(strip, *(strip.visualRect(strip.model().index(n)).center() for n in (1, 2)))
    app.press("Shift+E")
    judged = [keyframe.verdict for keyframe in app.stored()["a.mp4"].keyframes]
    assert judged.index("explicit") == strip.currentIndex().row() == 1


@pytest.mark.parametrize("keys", ["E", "Shift+E", "U"])
def test_no_key_writes_a_forgotten_video_back(add, start, library, keys):
    path = add("a.mp4", 0.9)
    app = start()
    app.press("E S")
    sha256 = app.stored()["a.mp4"].sha256
    forget(library, [path])  # the window has not heard of it yet
    app.press(keys)
    app.settle()
    stored = b"".join(file.read_bytes() for file in library.path.parent.glob("library.db*"))
    assert sha256.encode() not in stored


def test_a_threshold_meant_for_one_model_does_not_fall_on_the_next(add, start, library):
    add("a.mp4", 0.9)
    app = start()
    app.window.rules.slider.setValue(10)
    with library.writing():  # a rescore ends before the window has stored that
        model = use_model(library, "another", "new.npz", b"")
        record_scores(library, 1, model, [0.3])
        relabel_scored(library, model, Rule(0.5))
    app.window.mirror.save_rule()
    assert app.stored()["a.mp4"].rule == Rule(0.5)


def test_forgetting_an_unreadable_folder_names_the_videos_in_it(add, start, library, tmp_path):
    (tmp_path / "locked").mkdir()
    inside = add("locked/a.mp4", 0.9)
    add("locked too.mp4", 0.9)
    record_failure(library, inside.parent, None, "permission denied")
    app = start()
    app.click_row("locked")
    app.window.commands["forget"].trigger()
    assert "Forget 2 videos?" in app.dialog_text()
    assert str(inside) in app.dialog_text()
    app.press("Ctrl+Return")
    assert list(app.stored()) == ["locked too.mp4"]
