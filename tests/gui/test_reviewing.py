import os
import threading
import time

import platformdirs
import pytest
from PyQt5.QtCore import QEvent, QPoint, QSize, Qt
from PyQt5.QtGui import QKeyEvent, QTextDocument
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication, QCheckBox, QLabel, QSlider

from gui.driving import checks_showing, pixels
from vidfilter.errors import LibraryError
from vidfilter.library.lookup import all_results
from vidfilter.library.recording import drop_paths, record_failure
from vidfilter.rules import Rule


@pytest.fixture
def app(add, start):
    add("d.mp4", 0.1, 0.0)
    add("b.mp4", 0.5, 0.7, 0.1)
    add("a.mp4", 0.8, 0.9)
    add("c.mp4", 0.1, 0.6, 0.2)
    return start()


def test_the_empty_window_says_what_to_do(start):
    app = start()
    assert app.window.welcome.heading.isVisible()
    assert app.window.welcome.heading.text() == "Drop a folder of videos here"
    assert app.window.windowTitle() == "vidfilter — library.db"
    assert app.window.model.text() == "Model: starter"
    app.press("E S C U R Space J K N F Left Right Shift+E 2 1 T T O V + - Ctrl+A Ctrl+B Ctrl+L")
    assert QApplication.activeModalWidget() is None


def test_a_verdict_is_saved_and_moves_to_the_next_unreviewed(app):
    assert app.labels == {
        "a.mp4": "flagged",
        "b.mp4": "flagged",
        "c.mp4": "review",
        "d.mp4": "clean",
    }
    app.press("J S")
    assert app.on_show == "c.mp4"
    app.press("K K E")
    assert (app.on_show, app.highlighted) == ("c.mp4", {"c.mp4"})
    assert app.verdicts() == {"a.mp4": "explicit", "b.mp4": "safe"}
    assert app.column(2) == ["explicit", "safe", "", ""]
    app.press("N S")
    assert app.on_show == "c.mp4"  # round the end
    app.press("S")
    assert "Every video in this list is reviewed" in app.message
    assert app.window.tally.text().startswith("4 of 4 reviewed")


def test_undo_steps_back_through_earlier_verdicts(app):
    app.press("E K S K C")
    assert app.verdicts() == {}
    for verdicts in ({"a.mp4": "safe"}, {"a.mp4": "explicit"}, {}):
        app.press("J Ctrl+Z")
        assert (app.verdicts(), app.on_show) == (verdicts, "a.mp4")


def test_one_verdict_on_many_and_one_undo(app):
    app.click_row("a.mp4")
    app.press("E Shift+Down Shift+Down")
    assert (app.on_show, app.highlighted) == ("d.mp4", {"b.mp4", "c.mp4", "d.mp4"})
    assert app.pane.buttons["safe"].text() == "3 Safe (S)"
    app.press("Ctrl+A S")
    assert app.verdicts() == dict.fromkeys(app.names, "safe")
    app.press("U")
    assert app.verdicts() == {"a.mp4": "explicit"}


def test_a_selection_without_the_video_on_show_takes_no_verdict(app):
    for name in ("b.mp4", "c.mp4", "c.mp4"):
        app.click_row(name, Qt.ControlModifier)
    assert (app.on_show, app.highlighted) == ("c.mp4", {"a.mp4", "b.mp4"})
    app.press("E")
    assert app.verdicts() == {"c.mp4": "explicit"}


def test_a_verdict_on_one_keyframe(app):
    def own():
        return [keyframe.verdict for keyframe in app.stored()["b.mp4"].keyframes]

    app.press("J Shift+E Right Shift+S")  # it opens on the highest score
    assert [tile.verdict for tile in app.pane.strip.tiles] == [None, "explicit", "safe"]
    assert (own(), app.verdicts()) == ([None, "explicit", "safe"], {})
    app.press("J U")
    assert (own(), app.on_show, app.review.keyframe) == ([None, "explicit", None], "b.mp4", 2)


def test_a_held_verdict_key_judges_one_video(app):
    def press_after_release(released_ms, pressed_ms):
        for kind, time_ms in (
            (QEvent.KeyRelease, released_ms),
            (QEvent.ShortcutOverride, pressed_ms),
        ):
            event = QKeyEvent(kind, Qt.Key_E, Qt.NoModifier, "e")
            event.setTimestamp(time_ms)
            QApplication.sendEvent(app.window.windowHandle(), event)
        app.window.commands["explicit"].trigger()

    assert not any(app.window.commands[name].autoRepeat() for name in ("explicit", "safe"))
    app.press("E")
    press_after_release(500, 500)  # how X11 repeats a key
    assert app.verdicts() == {"a.mp4": "explicit"}
    press_after_release(540, 620)
    assert app.verdicts() == {"a.mp4": "explicit", "b.mp4": "explicit"}


def test_new_results_never_change_the_video_on_show(app, add):
    app.press("J R")
    for number in range(60):
        add(f"new{number}.mp4", 0.99)
    app.wait(lambda: len(app.names) == 64)  # written by another connection
    assert (app.on_show, app.highlighted, app.names.index("b.mp4")) == ("b.mp4", {"b.mp4"}, 61)
    assert app.table.viewport().rect().contains(app.table.visualRect(app.table.currentIndex()))
    assert app.review.veil.revealed
    app.press("D E")  # a stray letter must not jump to d.mp4
    assert app.verdicts() == {"b.mp4": "explicit"}


@pytest.mark.parametrize("fate", ["dropped", "replaced"])
def test_no_other_video_takes_the_place_of_one_that_goes(app, add, library, tmp_path, fate):
    if fate == "dropped":
        drop_paths(library, [tmp_path / "a.mp4"])
    else:
        add("a.mp4", 0.9, content="something else")
    app.wait(lambda: app.on_show is None)
    app.press("E")
    assert app.verdicts() == {}


def test_the_window_works_while_another_program_holds_the_lock(app, library):
    with library.writing():
        app.window.mirror.refresh()  # a snapshot from before the verdicts
        app.press("E S Shift+E")
        app.qtbot.wait(100)
        assert (app.on_show, app.column(2)) == ("c.mp4", ["explicit", "safe", "", ""])
        assert [tile.verdict for tile in app.pane.strip.tiles] == [None, "explicit", None]
    app.close()  # which waits for them to be written
    assert [result.verdict for result in all_results(library)] == ["explicit", "safe", None, None]


def test_a_verdict_that_cannot_be_saved_is_taken_back_aloud(app, monkeypatch):
    def refuse(library, verdicts):
        raise LibraryError("the disk is full")

    monkeypatch.setattr("vidfilter_gui.mirror.set_verdicts", refuse)
    app.press("E")
    said = "A verdict was not saved. The disk is full."
    assert said in app.dialog_text()
    app.settle()
    assert (app.column(2), app.message) == ([""] * 4, said)


def test_a_damaged_library_is_not_said_to_be_opening_for_ever(library, start):
    with library.writing() as db:
        db.execute("DROP TABLE verdicts")
    app = start()
    assert "Cannot use the library" in app.dialog_text()
    assert app.window.welcome.heading.text() == "The library cannot be read"


def test_filters_search_and_orders(app):
    for key, names in [
        ("2", "ab"),
        ("3", "c"),
        ("4", "d"),
        ("5", ""),
        ("1", "abcd"),
        ("O", "bcda"),
    ]:
        app.press(key)
        assert app.names == [f"{name}.mp4" for name in names]
    app.press("T E")
    assert app.names == ["c.mp4", "d.mp4", "a.mp4"]
    app.press("/")
    app.type("D.MP4 test_filters")  # these letters are verdict keys too
    assert (app.names, app.verdicts()) == (["d.mp4"], {"b.mp4": "explicit"})
    app.press("Return S")
    assert (app.on_show, app.verdicts()["d.mp4"]) == (None, "safe")


def test_a_click_on_a_heading_sorts_and_another_reverses(app):
    header = app.table.horizontalHeader()
    score = QPoint(header.sectionViewportPosition(3) + 20, 8)
    for order in (["0.85", "0.43", "0.30", "0.05"], ["0.05", "0.30", "0.43", "0.85"]):
        QTest.mouseClick(header.viewport(), Qt.LeftButton, pos=score)
        assert app.column(3) == order
        assert app.highlighted == {app.on_show}


def test_the_rule_relabels_at_once_and_is_stored(app):
    app.press("2 J")
    app.window.rules.slider.setValue(75)
    assert app.labels == {"a.mp4": "flagged", "b.mp4": "clean"}  # b stays while it is on show
    assert [tile.positive for tile in app.pane.strip.tiles] == [False] * 3
    app.press("1 V" + " -" * 15)
    assert list(app.labels.values()) == ["flagged", "flagged", "flagged", "clean"]
    app.wait(lambda: {result.rule for result in app.stored().values()} == {Rule(0.6, "any")})


def test_pictures_are_blurred_until_revealed_and_again_on_moving_on(app):
    assert checks_showing(app.window) == 0
    for onwards in ("J", "K", "E", "U", "N", "4", "1 O"):
        app.press("R")
        assert checks_showing(app.pane.stage) > 1000
        assert checks_showing(app.pane.strip) > 100
        before = app.on_show
        app.press(onwards)
        assert app.on_show != before
        assert checks_showing(app.window) == 0  # no event has been handled since the key


def test_similar_keyframes_are_revealed_one_at_a_time(app):
    app.press("R F")
    assert "a.mp4 at 0:03" in app.dialog_text()
    gallery = QApplication.activeModalWidget().gallery
    assert [tile.caption for tile in gallery.tiles[:3]] == [
        "a.mp4 · 0:01",
        "b.mp4 · 0:03",
        "c.mp4 · 0:03",
    ]
    assert checks_showing(gallery) == checks_showing(app.window) == 0
    app.press("R")
    assert (
        1000 < checks_showing(gallery) < gallery.tile_size.width() * gallery.tile_size.height() / 2
    )
    app.press("Right Right E")
    assert checks_showing(gallery) == 0
    app.press("Return")
    assert (app.on_show, app.review.keyframe, app.verdicts()) == ("c.mp4", 1, {})


def test_settings_take_effect_and_persist_with_the_view(app, start):
    app.press("2 O Ctrl+,")
    dialog = QApplication.activeModalWidget()
    dialog.findChild(QSlider).setValue(1)
    assert checks_showing(app.window) == 0
    next(box for box in dialog.findChildren(QCheckBox) if "grey" in box.text()).click()
    app.press("Esc R")
    centre = pixels(app.pane.stage)[100:140, 200:300]
    assert centre.std() > 30
    assert (centre[..., 0] == centre[..., 1]).all()
    chosen = app.window.minimumSize() + QSize(33, 44)  # the minimum depends on the font
    app.window.resize(chosen)
    app.close()
    again = start()
    assert (again.review.veil.preferences.blur, again.review.veil.preferences.greyscale) == (
        1,
        True,
    )
    assert again.names == ["b.mp4", "a.mp4"]
    assert again.opened_at == chosen != app.opened_at


def test_nonsense_in_the_settings_file_counts_as_not_set(add, start):
    folder = platformdirs.user_config_path("vidfilter", appauthor=False, ensure_exists=True)
    (folder / "gui.ini").write_text(
        "[settings]\nblur=0\ntheme=a,b\n[view]\norder=odd\ngroup=@Point(1 2)\n[layout]\nwindow=7\n"
    )
    add("a.mp4", 0.9)
    app = start()
    assert (app.names, app.review.veil.preferences.blur) == (["a.mp4"], 5)


def test_files_in_trouble_show_their_cause(add, start, library, tmp_path):
    add("gone.mp4", 0.9).unlink()
    add("changed.mp4", 0.8).write_text("other content")
    add("no pictures.mp4", 0.7, thumbnails=False)
    add("part.mp4", 0.1, status="partial", message="it ends early")
    record_failure(library, tmp_path / "locked.mp4", None, "permission denied")
    app = start()
    app.wait(lambda: "The file has gone" in app.pane.notice.text())
    app.press("R")
    assert checks_showing(app.pane.strip) > 100
    app.press("J")
    app.wait(lambda: "may have changed" in app.pane.notice.text())
    app.press("J Space")
    assert "without thumbnails" in app.pane.stage.words
    app.wait(lambda: "cannot be played" in app.pane.notice.text())
    app.press("5")
    assert app.labels == {"part.mp4": "review", "locked.mp4": "failed"}
    assert (app.column(6), app.table.isColumnHidden(6)) == (
        ["it ends early", "permission denied"],
        False,
    )
    assert app.pane.notice.text().endswith("cannot be called clean: it ends early")
    app.press("J")
    assert app.pane.notice.text().endswith("permission denied")
    assert not app.pane.buttons["safe"].isEnabled()


def test_a_fast_scan_is_marked_until_a_full_one_replaces_it(add, start):
    add("a.mp4", 0.1, fast=True)
    app = start()

    def name_cell():
        cell = app.table.visualRect(app.table.model().index(0, 0))
        return pixels(app.table.viewport().grab(cell).toImage())

    app.settle()
    assert app.pane.notice.text().startswith("Fast scan")
    assert "Fast scan" in app.table.model().index(0, 0).data(Qt.ToolTipRole)
    marked = name_cell()
    add("a.mp4", 0.1)
    app.wait(lambda: not app.pane.notice.isVisible())
    assert (marked != name_cell()).any()


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such name")
def test_file_names_stay_plain_text(add, start, tmp_path):
    add("<b>a&b <img src=x>\n\u202e.mp4", 0.9, status="partial", message="<h1>cause")
    shown = "<b>a&b <img src=x>\\n\\u202e.mp4"
    app = start()
    assert app.names == [app.on_show] == [shown]
    for tip in (app.table.model().index(0, 0).data(Qt.ToolTipRole), app.pane.name.toolTip()):
        document = QTextDocument()
        document.setHtml(tip)
        assert shown in document.toPlainText()
    app.press("E Ctrl+M")
    (tmp_path / "<i>held").mkdir()
    app.choose(tmp_path / "<i>held")
    assert shown in app.dialog_text()
    labels = [label for label in app.window.findChildren(QLabel) if "<" in label.text()]
    assert len(labels) >= 4
    assert {label.textFormat() for label in labels} == {Qt.PlainText}


def test_closing_cancels_work_in_progress(app):
    begun = threading.Event()

    def endless(work):
        begun.set()
        while True:
            work.checkpoint()
            time.sleep(0.01)

    app.window.jobs.run("Waiting", endless, print)
    app.wait(begun.is_set)
    app.press("Ctrl+Q")
    assert not app.window.isVisible()
    app.close()
