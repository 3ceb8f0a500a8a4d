from gui.driving import sharp_pixels


def test_pictures_are_blurred_until_revealed_and_again_on_moving_on(app):
    assert sharp_pixels(app.window) == 0
    for onwards in ("J", "K", "E", "U", "N", "4", "1 O"):
        app.press("R")
        assert sharp_pixels(app.pane.picture) > 1000
        app.wait(lambda: sharp_pixels(app.pane.strip) > 100)
        before = app.current_name
        app.press(onwards)
        assert app.current_name != before
        assert sharp_pixels(app.window) == 0  # no event has been handled since the key


def test_similar_files_are_listed_blurred_and_take_verdicts(app):
    app.press("R F")
    app.settle()
    assert app.window.browser.title.text() == "Similar to a.mp4 at 0:03 · 3 files"
    assert (app.names, app.review.keyframe) == (["b.mp4", "c.mp4", "d.mp4"], 1)
    assert sharp_pixels(app.window) == 0
    app.press("E Backspace")
    assert (app.current_name, len(app.names), app.verdicts()) == ("a.mp4", 4, {"b.mp4": "explicit"})
