from PyQt5.QtWidgets import QApplication

from gui.driving import sharp_pixels


def test_pictures_are_blurred_until_revealed_and_again_on_moving_on(app):
    assert sharp_pixels(app.window) == 0
    for onwards in ("J", "K", "E", "U", "N", "4", "1 O"):
        app.press("R")
        assert sharp_pixels(app.pane.picture) > 1000
        assert sharp_pixels(app.pane.strip) > 100
        before = app.current_name
        app.press(onwards)
        assert app.current_name != before
        assert sharp_pixels(app.window) == 0  # no event has been handled since the key


def test_similar_keyframes_are_revealed_one_at_a_time(app):
    app.press("R F")
    assert "a.mp4 at 0:03" in app.dialog_text()
    grid = QApplication.activeModalWidget().grid
    assert [tile.caption for tile in grid.tiles[:3]] == [
        "a.mp4 · 0:01",
        "b.mp4 · 0:03",
        "c.mp4 · 0:03",
    ]
    assert sharp_pixels(grid) == sharp_pixels(app.window) == 0
    app.press("R")
    assert 1000 < sharp_pixels(grid) < grid.tile_size.width() * grid.tile_size.height() / 2
    app.press("Right Right E")
    assert sharp_pixels(grid) == 0
    app.press("Return")
    assert (app.current_name, app.review.keyframe, app.verdicts()) == ("c.mp4", 1, {})
