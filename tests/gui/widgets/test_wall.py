import pytest
from PyQt5.QtCore import QEvent, QPoint, Qt
from PyQt5.QtGui import QContextMenuEvent, QMouseEvent, QRegion
from PyQt5.QtWidgets import QApplication

from gui.driving import drag, sharp_pixels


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
    assert (app.page, app.names) == ([], ["a.mp4", "b.mp4"])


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


@pytest.mark.parametrize("keys", ["", "T"])
def test_page_after_page_reaches_every_file(many, keys):
    app, pages = many, 0
    app.press(keys)
    size = len(app.page)
    while app.review.catalog.reviewed < 100:
        app.see_page()
        app.press("A")
        pages += 1
    assert (pages, len(app.verdicts())) == (-(-100 // size), 100)


def test_a_page_that_was_not_painted_or_only_just_is_not_cleared(many, monkeypatch):
    app, page = many, many.page
    app.press("A A")
    assert set(app.verdicts()) == set(page)
    assert "not yet seen" in app.message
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


def test_what_a_cell_cannot_show_is_left_for_a_verdict_of_its_own(add, add_archive, start):
    add("plain.mp4", 0.9, 0.1)
    add("part.mp4", 0.1, status="partial", message="it ends early")
    add("bare.mp4", 0.1, thumbnails=False)
    add("song.mp4", message="sound only", status="no_video")
    add_archive("two.zip", one=[0.9], other=[0.8])
    add_archive("harmless.zip", third=[0.1], fourth=[0.2])
    app = start(wall=True)
    app.see_page()
    app.press("A")
    assert app.verdicts() == {"plain.mp4": "safe", "harmless.zip": "safe"}
    for reason in ("1 with suspicious pictures out", "1 not read in full", "2 without a picture"):
        assert reason in app.message


def test_selecting_by_keys_clicks_and_a_drag(many):
    app, columns = many, many.wall.grid.columns

    def selected():
        return sorted(int(row.path.name[:2]) for row in app.review.targets())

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


def test_the_pointer_scrubs_and_a_click_chooses_that_keyframe(add, start):
    add("a.mp4", 0.9, 0.1, 0.2)
    app = start(wall=True)
    app.see_page()
    move = QMouseEvent(
        QEvent.MouseMove, app.cell_centre("a.mp4"), Qt.NoButton, Qt.NoButton, Qt.NoModifier
    )
    QApplication.sendEvent(app.wall.viewport(), move)
    assert (app.wall.scrubbed[1], app.review.keyframe) == (1, 0)
    app.click_cell("a.mp4")
    assert app.review.keyframe == 1


def test_a_newly_blocked_file_moves_no_cell_and_is_announced_and_comes_next(many, add):
    app = many
    app.press("A")
    first = app.page[0]
    add("new.mp4", 0.9)
    app.wait(lambda: "arrivals" in app.window.offers.offers)
    assert app.window.offers.offers["arrivals"].text.text() == "1 file newly blocked: new.mp4"
    app.see_page()
    assert (app.page[0], app.current_name) == (first, first)
    app.press("A")
    assert (app.current_name, app.page[0], app.window.offers.offers) == ("new.mp4", "new.mp4", {})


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
    assert app.cells == ["in a&b too.mp4"]
    app.press("0 Home")
    at = app.cell_centre(name := app.current_name)
    QApplication.sendEvent(app.wall.viewport(), QContextMenuEvent(QContextMenuEvent.Mouse, at))
    choose("Only this file's folder")
    assert app.cells == [name]
