from unittest.mock import Mock

import pytest
from PyQt5.QtCore import QEvent, QPoint, Qt
from PyQt5.QtGui import QContextMenuEvent, QExposeEvent, QMouseEvent, QRegion, QWindow
from PyQt5.QtWidgets import QApplication

from gui.driving import drag, pixels, sharp_pixels
from vidfilter_gui.widgets.theme import theme_colour


@pytest.fixture
def many(add, start, library):
    with library.writing():
        for number in range(100):
            add(f"{number:02}.mp4", 0.2 - number / 1000)
    app = start(wall=True)
    app.see_page()
    return app


def test_the_window_opens_on_a_blurred_wall(add, start):
    add("a.mp4", 0.9)
    add("b.mp4", 0.1)
    app = start(wall=None)
    app.see_page()
    assert (app.page, sharp_pixels(app.window)) == (["a.mp4", "b.mp4"], 0)
    app.press("W")
    assert (app.page, app.column("Name")) == ([], ["a.mp4", "b.mp4"])


def test_a_few_explicit_and_the_rest_safe_then_one_undo(many):
    app, page = many, many.page
    for name in ("03.mp4", page[-1]):
        app.click_cell(name)
        app.press("E")
    assert app.page == page  # a verdict on the last cell does not scroll the others away
    explicit = dict.fromkeys(("03.mp4", page[-1]), "explicit")
    app.press("A")
    assert app.page[0] == app.current_name == f"{len(page)}.mp4"
    assert app.verdicts() == dict.fromkeys(page, "safe") | explicit
    app.press("U")
    assert (app.verdicts(), app.page) == (explicit, page)


@pytest.mark.parametrize("keys", ["", "4"])
def test_page_after_page_reaches_every_file(many, keys):
    app, pages = many, 0
    app.press(keys)
    size = len(app.page)
    while app.catalog.reviewed < 100:
        app.see_page()
        app.press("A")
        pages += 1
    assert (pages, len(app.verdicts())) == (-(-100 // size), 100)


def test_a_page_that_was_not_painted_or_only_just_is_not_cleared(many, monkeypatch):
    app, page = many, many.page
    app.press("A A")
    assert "not yet seen" in app.message
    assert set(app.verdicts()) == set(page)
    app.see_page()
    monkeypatch.setattr("vidfilter_gui.widgets.wall_view.SEEN_AFTER_S", 3600)
    app.press("A")
    assert set(app.verdicts()) == set(page)


def test_cells_cut_by_an_edge_of_the_view_or_of_the_screen_are_not_cleared(many, monkeypatch):
    app, page, grid = many, many.page, many.wall.grid
    app.wall.verticalScrollBar().setValue(grid.cell_height // 2)
    right = app.wall.viewport().mapToGlobal(QPoint(grid.cell_width + 9, 0)).x()
    screen = QRegion(-9999, -9999, 9999 + right, 99999)
    monkeypatch.setattr("vidfilter_gui.widgets.wall_view.desktop", lambda: screen)
    app.see_page()
    app.press("A")
    assert set(app.verdicts()) == set(page[grid.columns :: grid.columns])


def test_what_a_cell_cannot_show_is_left_for_a_verdict_of_its_own(add, start):
    add("plain.mp4", 0.9, 0.1)
    add("part.mp4", 0.1, status="partial", message="it ends early")
    add("bare.mp4", 0.1, thumbnails=False)
    app = start(wall=True)
    app.see_page()
    app.press("A")
    assert app.verdicts() == {"plain.mp4": "safe"}
    assert app.message.endswith("Left for E or S: 1 not read in full, 1 without a preview.")


def test_a_guess_and_a_verdict_look_different_and_neither_darkens_the_picture(add, start):
    add("a.mp4", 0.9)
    add("b.mp4", 0.1)
    app = start(wall=True)
    app.press("Shift+R")

    def first_cell():
        app.see_page()
        return app.wall.viewport().grab(app.wall.cell_rect(0)).toImage()

    def has(colour):
        return (pixels(first_cell()) == theme_colour(colour).getRgb()[:3]).all(axis=2).sum() > 200

    before = sharp_pixels(first_cell())
    assert not has("explicit")
    app.press("E")
    assert has("explicit")
    assert sharp_pixels(first_cell()) > 0.7 * before > 100


def test_selecting_by_keys_clicks_and_a_drag(many):
    app, columns = many, many.wall.grid.columns

    def selected():
        return sorted(int(app.catalog.row(number).name[:2]) for number in app.review.targets())

    app.press("Right Down Shift+Right Shift+Right")
    assert selected() == [columns + 1, columns + 2, columns + 3]
    app.press("Home Ctrl+Right Ctrl+Right X")
    assert selected() == [0, 2]
    for name in ("04.mp4", "04.mp4", "05.mp4", "00.mp4"):
        app.click_cell(name, Qt.ControlModifier)
    assert selected() == [2, 5]
    drag(app.wall, app.cell_centre("01.mp4"), app.cell_centre("03.mp4"))
    app.press("E")
    assert app.verdicts() == dict.fromkeys(("01.mp4", "02.mp4", "03.mp4"), "explicit")


def test_the_pointer_scrubs_but_a_click_opens_the_most_suspicious_keyframe(add, start):
    add("a.mp4", 0.9, 0.1, 0.2)
    app = start(wall=True)
    app.see_page()
    move = QMouseEvent(
        QEvent.MouseMove, app.cell_centre("a.mp4"), Qt.NoButton, Qt.NoButton, Qt.NoModifier
    )
    QApplication.sendEvent(app.wall.viewport(), move)
    assert (app.wall.scrubbed[1], app.review.keyframe) == (1, 0)
    app.click_cell("a.mp4")
    assert app.review.keyframe == 0


def test_a_newly_suspected_file_moves_no_cell_and_is_announced_and_comes_next(many, add):
    app = many
    app.press("A")
    first = app.page[0]
    add("new.mp4", 0.9)
    app.wait(lambda: app.window.news.topic)
    assert app.window.news.text.text() == "New to look at: 1 suspected (new.mp4)"
    app.see_page()
    assert (app.page[0], app.current_name) == (first, first)
    app.press("A")
    assert (app.current_name, app.page[0], app.window.news.topic) == ("new.mp4", "new.mp4", None)


def test_the_cache_of_thumbnails_keeps_to_its_bound_or_to_what_is_in_view(many, monkeypatch):
    app, cache = many, many.window.thumbnails
    monkeypatch.setattr("vidfilter_gui.tasks.thumbnails._CACHE_BYTES", 1)
    one_page = cache.bytes
    for key in ("G", "]", "G", "]", "G"):
        app.press(key)
        app.see_page()
    assert cache.bytes < 3 * one_page  # this page, the next and the keyframes


def test_the_folder_filter_from_its_menu_and_from_the_context_menu(add, start, tmp_path):
    for folder in ("a&b", "a&b too"):
        (tmp_path / folder).mkdir()
        add(f"{folder}/in {folder}.mp4", 0.1)
    app = start(wall=True)

    def choose(text):
        menu = QApplication.activePopupWidget()
        next(action for action in menu.actions() if text in action.text()).trigger()
        menu.close()

    app.press("Shift+F")
    choose("a&&b too\t1")
    assert app.names == ["in a&b too.mp4"]
    app.press("0 Home")
    at = app.cell_centre(name := app.current_name)
    QApplication.sendEvent(app.wall.viewport(), QContextMenuEvent(QContextMenuEvent.Mouse, at))
    choose("Only this folder")
    assert app.names == [name]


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
