import pytest
from PyQt5.QtCore import Qt


def test_a_verdict_is_saved_and_moves_to_the_next_unreviewed(app):
    assert app.names == ["a.mp4", "b.mp4", "c.mp4", "d.mp4"]
    assert app.column("Result") == ["Suspected", "Suspected", "Possible", "Nothing found"]
    app.press("J S")
    assert app.current_name == "c.mp4"
    app.press("K K E")
    assert (app.current_name, app.highlighted) == ("c.mp4", {"c.mp4"})
    assert app.verdicts() == {"a.mp4": "explicit", "b.mp4": "safe"}
    assert app.column("Result")[:3] == ["Confirmed explicit", "Confirmed safe", "Possible"]
    app.press("N S")
    assert app.current_name == "c.mp4"  # round the end
    app.press("S")
    assert app.window.review_count.text().startswith("4 of 4 confirmed")


def test_undo_steps_back_through_earlier_verdicts(app):
    app.press("E K S K C")
    assert app.verdicts() == {}
    for verdicts in ({"a.mp4": "safe"}, {"a.mp4": "explicit"}, {}):
        app.press("J Ctrl+Z")
        assert (app.verdicts(), app.current_name) == (verdicts, "a.mp4")


def test_one_verdict_on_many_and_one_undo(app):
    app.click_row("a.mp4")
    app.press("E Shift+Down Shift+Down")
    assert (app.current_name, app.highlighted) == ("d.mp4", {"b.mp4", "c.mp4", "d.mp4"})
    assert app.pane.buttons["safe"].text() == "3 Safe (S)"
    app.press("Ctrl+A S")
    assert app.verdicts() == dict.fromkeys(app.names, "safe") | {"a.mp4": "explicit"}
    app.press("U")
    assert app.verdicts() == {"a.mp4": "explicit"}


def test_a_verdict_goes_to_what_is_highlighted(app):
    for name in ("b.mp4", "c.mp4", "c.mp4"):
        app.click_row(name, Qt.ControlModifier)
    assert (app.current_name, app.highlighted) == ("a.mp4", {"a.mp4", "b.mp4"})
    app.press("E")
    assert app.verdicts() == {"a.mp4": "explicit", "b.mp4": "explicit"}


def test_a_verdict_on_one_keyframe(app):
    def own():
        return [keyframe.verdict for keyframe in app.stored()["b.mp4"].keyframes]

    app.press("J Shift+E Right Shift+S")  # it opens on the highest score
    assert (own(), app.verdicts()) == ([None, "explicit", "safe"], {})
    assert app.pane.why.text() == "Sam judged a keyframe of it explicit."
    strip = app.pane.strip
    assert [strip.cell(strip.model().index(n)).standing for n in (1, 2)] == ["explicit", "safe"]
    app.press("J U")
    assert (own(), app.current_name, app.review.keyframe) == ([None, "explicit", None], "b.mp4", 2)


def test_new_results_never_change_the_video_on_show(app, add):
    app.press("J R")
    for number in range(60):
        add(f"new{number}.mp4", 0.99)
    app.wait(lambda: len(app.names) == 64)  # written by another connection
    assert (app.current_name, app.highlighted, app.names.index("b.mp4")) == ("b.mp4", {"b.mp4"}, 61)
    assert app.list.viewport().rect().contains(app.list.visualRect(app.list.currentIndex()))
    assert app.review.blur.revealed
    app.press("D E")  # a stray letter must not jump to d.mp4
    assert app.verdicts() == {"b.mp4": "explicit"}


@pytest.mark.parametrize("fate", ["dropped", "replaced"])
def test_no_other_video_takes_the_place_of_one_that_goes(app, add, library, tmp_path, fate):
    if fate == "dropped":
        library.drop_paths([tmp_path / "a.mp4"])
    else:
        add("a.mp4", 0.9, content="something else")
    app.wait(lambda: app.current_name is None)
    app.press("E")
    assert app.verdicts() == {}
