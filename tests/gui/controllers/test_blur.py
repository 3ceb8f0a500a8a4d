import subprocess
import sys

import pytest
from PyQt5.QtWidgets import QApplication, QLabel

from gui.driving import pixels, sharp_pixels


def test_pictures_are_blurred_until_revealed_and_again_on_moving_on(app):
    assert sharp_pixels(app.window) == 0
    for onwards in ("J", "K", "E", "U", "N", "4", "1 O"):
        app.settle()
        app.press("R")
        assert sharp_pixels(app.pane.picture) > 1000
        app.wait(lambda: sharp_pixels(app.pane.strip) > 100)
        before = app.current_name
        app.press(onwards)
        if onwards == "U":
            app.settle()
        assert app.current_name != before
        assert sharp_pixels(app.window) == 0


def test_similar_files_are_listed_blurred_and_take_verdicts(app):
    app.press("R F")
    app.settle()
    assert app.window.browser.title.text() == "Like a.mp4 in texture: the nearest 3"
    assert (app.names, app.review.keyframe) == (["b.mp4", "c.mp4", "d.mp4"], 1)
    assert sharp_pixels(app.window) == 0
    app.press("E Backspace")
    assert (app.current_name, len(app.names), app.verdicts()) == ("a.mp4", 4, {"b.mp4": "explicit"})


def test_revealing_all_lasts_until_everything_is_hidden_or_the_window_closes(add, start):
    add("a.mp4", 0.9)
    add("b.mp4", 0.1)
    app = start(wall=True)

    def sharp_cells():
        app.see_page()
        cells = (app.wall.viewport().grab(app.wall.cell_rect(n)).toImage() for n in range(2))
        return [sharp_pixels(cell) > 100 for cell in cells]

    app.press("R")
    assert sharp_cells() == [True, False]
    app.press("Shift+R J")
    assert (sharp_cells(), sharp_pixels(app.pane.picture) > 1000) == ([True, True], True)
    app.press("Esc Esc E A R")
    assert (sharp_pixels(app.window), app.current_name, app.verdicts()) == (0, None, {})
    app.press("Return")
    assert (sharp_cells(), app.current_name) == ([False, False], "b.mp4")
    app.press("Shift+R")
    app.close()
    app = start(wall=True)
    assert sharp_cells() == [False, False]


def test_a_class_is_shown_as_a_guess_and_only_on_a_revealed_picture(add, start, library):
    add("a.mp4", 0.46, 0.1)
    library.record_scores(1, 1, [0.46, 0.1], [("FACE_MALE", (0.1, 0.2, 0.5, 0.6))] * 2)
    app = start()

    def has_box():
        return (pixels(app.window) == (0xFF, 0xD5, 0x4A)).all(axis=2).any()

    assert not has_box()
    app.press("R")
    assert has_box()
    app.press("L")  # a score that holds nothing
    assert not has_box()
    app.press("H I")
    app.settle()
    texts = [label.text() for label in app.window.findChildren(QLabel)]
    assert "face" not in " ".join([*texts, app.window.details.toPlainText()]).lower()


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
        "from vidfilter_gui.controllers.blur import OtherWindows;"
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
