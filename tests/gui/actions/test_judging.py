import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication

from library_fixtures import judge_keyframe


def test_the_name_is_asked_for_once_and_nothing_is_judged_without_it(add, start, library):
    add("a.mp4", 0.9)
    add("b.mp4", 0.8)
    add("c.mp4", 0.7)
    app = start(reviewer=None)
    app.press("E Return")  # which an empty name does not take
    assert "Who is reviewing?" in app.dialog_text()
    app.press("Esc")
    assert (app.verdicts(), app.current_name) == ({}, "a.mp4")
    app.press("E")
    app.type(" Desk 4 \r")
    app.press("S")
    app.close()
    again = start(reviewer=None)
    again.press("S")
    assert again.verdicts() == {"a.mp4": "explicit", "b.mp4": "safe", "c.mp4": "safe"}
    assert {entry.by for entry in library.all_history()} == {"Desk 4"}


@pytest.mark.parametrize(
    ("theirs", "keys"), [("explicit", "S"), ("explicit", "C"), ("safe", "E"), ("safe", "Shift+E")]
)
def test_another_persons_verdict_is_overturned_only_after_asking(app, library, theirs, keys):
    app.stop_polling()  # so it is not even on screen
    sha256 = app.hash_of("a.mp4")
    library.set_verdicts({sha256: theirs}, by="Ana", note="exhibit 4")
    for answer, entries in (("Return", 1), ("Ctrl+Return", 2)):
        app.press(keys)
        assert "Overturn 1 verdict by Ana?" in app.dialog_text()
        assert f"a.mp4: {theirs}, by Ana" in app.dialog_text()
        assert app.current_name == "a.mp4"
        app.press(answer)
        app.settle()
        assert len(library.history_of(sha256)) == entries
    app.press("U")
    app.settle()
    entry = library.entry_in_force(sha256)
    assert (entry.verdict, entry.by, entry.note) == (theirs, "Ana", "exhibit 4")


def test_safe_on_a_video_asks_about_anothers_keyframe_but_not_about_ones_own(app, library):
    record = app.review.record
    judge_keyframe(library, record.sha256, record.keyframes[0], "explicit", by="Ana")
    app.press("S")
    assert "keyframe at 0:01 explicit, by Ana" in app.dialog_text()
    app.press("Esc J E K S")
    assert (app.verdicts(), QApplication.activeModalWidget()) == ({"b.mp4": "safe"}, None)


@pytest.mark.parametrize("keys", ["E U", "Shift+E U", "E K E U U"])
def test_what_the_window_undid_is_not_left_for_the_undo_command(app, library, keys):
    app.press(keys)
    assert app.verdicts() == {}
    assert library.undo() is None


def test_undo_leaves_other_peoples_verdicts(app, library):
    app.press("S")
    app.settle()
    library.set_verdicts(dict.fromkeys(map(app.hash_of, ("a.mp4", "d.mp4")), "explicit"), by="Ana")
    app.press("U")
    assert app.verdicts() == {"a.mp4": "explicit", "d.mp4": "explicit"}
    assert app.message == "Undid the verdict on a.mp4, but for 1 verdict given since."
    app.press("U")
    assert (len(app.verdicts()), app.message) == (2, "There is no verdict of yours to undo.")


def test_undo_reaches_an_earlier_window_after_asking(app, start):
    app.press("E")
    app.close()
    again = start()
    for answer, verdicts in (("Return", {"a.mp4": "explicit"}), ("Ctrl+Return", {})):
        again.press("U")
        assert "Undo your verdict of 20" in again.dialog_text()
        again.press(answer)
        assert again.verdicts() == verdicts


@pytest.fixture
def guarded(add, start, library, examples, tmp_path):
    """A wall with a ban, a copy of it, a file that was read in part and a plain one."""
    (folder := tmp_path / "videos").mkdir()
    clip = (examples / "clips" / "morning.mp4").read_bytes()
    (folder / "banned.mp4").write_bytes(clip)
    (folder / "copy.mp4").write_bytes(clip + b"\0\0\0\x08free")
    app = start(wall=True)
    app.scan(folder)
    add("part.mp4", 0.1, status="partial", message="it ends early")
    add("plain.mp4", 0.1)
    library.set_verdicts({app.hash_of("banned.mp4"): "explicit"}, by="Sam")
    app.wait(lambda: len(app.names) == 4)
    app.see_page()
    return app


def test_safe_on_many_spares_bans_copies_and_what_is_unread_but_not_on_each(guarded):
    app, spared = guarded, {"banned.mp4": "explicit", "plain.mp4": "safe"}
    app.press("A")
    assert app.verdicts() == spared
    for words in ("1 resembling something confirmed explicit", "1 not read in full"):
        assert words in app.message

    app.press("U")
    app.settle()
    app.press("Ctrl+A S")
    shown_at_once = app.results
    assert (app.verdicts(), app.results) == (spared, shown_at_once)
    assert app.message.startswith("plain.mp4: confirmed safe.")
    assert "by itself: 1 confirmed explicit, 1 suspected copy, 1 not examined" in app.message
    app.press("Ctrl+A C")
    assert app.verdicts() == {"banned.mp4": "explicit"}

    for name in ("part.mp4", "copy.mp4", "banned.mp4"):
        app.click_cell(name)
        app.press("S")
        assert app.stored()[name].decision == "allow"
        assert ("1 was confirmed explicit before" in app.message) == (name == "banned.mp4")


@pytest.mark.parametrize("keys", ["A", "Ctrl+A S"])
def test_safe_on_many_spares_a_ban_that_the_window_has_not_heard_of(add, start, library, keys):
    add("a.mp4", 0.2)
    add("b.mp4", 0.1)
    app = start(wall=True)
    app.see_page()
    app.stop_polling()
    library.set_verdicts({app.hash_of("b.mp4"): "explicit"}, by="another")
    app.press(keys)
    assert app.verdicts() == app.results == {"a.mp4": "safe", "b.mp4": "explicit"}
    assert app.message.endswith("safe. Left for a verdict by itself: 1 confirmed explicit (b.mp4).")


def test_a_ban_behind_another_cell_is_not_named(guarded, library):
    app = guarded
    library.set_verdicts({app.hash_of("copy.mp4"): "explicit"}, by="Sam")
    app.wait(lambda: app.catalog.reviewed == 2)
    app.review.go_to(app.row("banned.mp4"))
    assert len(app.review.targets()) == 2
    app.press("S")
    assert app.verdicts() == {"banned.mp4": "safe", "copy.mp4": "explicit"}
    assert "by itself: 1 confirmed explicit (copy.mp4)." in app.message


def test_a_verdict_goes_to_the_content_on_show_even_if_its_file_was_replaced(app, add, library):
    app.stop_polling()
    shown = app.hash_of("a.mp4")
    add("a.mp4", 0.1, content="something else")
    app.press("E")
    assert (app.verdicts(), library.content_verdicts()) == ({}, {shown: "explicit"})


def test_a_verdict_on_too_many_is_refused(app, monkeypatch):
    monkeypatch.setattr("vidfilter_gui.actions.judging.MOST_AT_ONCE", 3)
    app.press("Ctrl+A E")
    assert (app.verdicts(), app.message) == ({}, "A verdict takes at most 3 at once. Select fewer.")


def test_what_was_suspected_a_moment_ago_is_not_cleared_with_the_page(add, start, monkeypatch):
    add("old.mp4", 0.1)
    app = start(wall=True)
    monkeypatch.setattr("vidfilter_gui.controllers.arrivals.FRESH_S", 10_000)
    add("new.mp4", 0.9)
    app.wait(lambda: "new.mp4" in app.page)
    app.see_page()
    app.press("A")
    assert (app.verdicts(), app.current_name) == ({"old.mp4": "safe"}, "new.mp4")


def test_a_double_click_on_a_verdict_judges_one_file(app):
    button = app.pane.buttons["safe"]
    QTest.mouseClick(button, Qt.LeftButton)
    QTest.mouseDClick(button, Qt.LeftButton)  # on a widget, this sends only the second click
    QTest.mouseRelease(button, Qt.LeftButton)
    assert app.verdicts() == {"a.mp4": "safe"}


def test_agreeing_to_overturn_one_verdict_overturns_no_later_one(app, library):
    sha256 = app.hash_of("a.mp4")
    library.set_verdicts({sha256: "explicit"}, by="Ana")
    app.press("S")
    assert "by Ana?" in app.dialog_text()
    library.set_verdicts({sha256: "explicit"}, by="Bo")
    app.press("Ctrl+Return")
    assert (app.verdicts(), "by Bo?" in app.dialog_text()) == ({"a.mp4": "explicit"}, True)
