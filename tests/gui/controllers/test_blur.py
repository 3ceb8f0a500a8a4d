from PyQt5.QtWidgets import QApplication

from gui.driving import checks_showing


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
