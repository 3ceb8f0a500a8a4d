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
