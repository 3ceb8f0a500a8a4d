import subprocess
import sys
import zipfile
from unittest.mock import Mock

import pytest
from PyQt5.QtCore import QEvent, Qt
from PyQt5.QtGui import QExposeEvent, QRegion, QWindow
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication


def test_undo_brings_back_the_earlier_author_and_note(app, library):
    sha256 = app.review.current.sha256
    library.set_verdicts({sha256: "explicit"}, by="first reviewer", note="exhibit 4")
    app.wait(lambda: app.review.current.verdict)
    before = library.entry_in_force(sha256)
    app.press("S K C U U")
    assert app.verdicts() == {"a.mp4": "explicit"}
    assert library.entry_in_force(sha256) == before


@pytest.mark.parametrize("keys", ["E U", "Shift+E U", "E K E U U"])
def test_what_the_window_undid_is_not_left_for_the_undo_command(app, library, keys):
    app.press(keys)
    assert app.verdicts() == {}
    assert library.undo() is None


def test_undo_leaves_a_later_verdict_of_another_program(app, library):
    app.press("S")
    app.settle()
    library.set_verdicts({app.hash_of("a.mp4"): "explicit"}, by="another")
    app.press("U")
    assert app.verdicts() == {"a.mp4": "explicit"}
    assert (app.column(2)[0], app.message) == ("explicit", "Undone, but for 1 verdict given since.")


@pytest.mark.parametrize("by", ["another", None])
def test_undo_takes_back_the_windows_own_command_and_not_the_last(app, library, by):
    app.press("E")
    app.settle()
    library.set_verdicts({app.hash_of("d.mp4"): "explicit"}, by=by)
    app.press("U U")
    assert app.verdicts() == {"d.mp4": "explicit"}


@pytest.fixture
def guarded(add, start, library, examples, tmp_path):
    """A wall with a ban, a copy of it, a file that was read in part and a plain one."""
    (folder := tmp_path / "videos").mkdir()
    clip = (examples / "clips" / "morning.mp4").read_bytes()
    (folder / "banned.mp4").write_bytes(clip)
    (folder / "copy.mp4").write_bytes(clip + b"\0\0\0\x08free")
    app = start(wall=True)
    app.drop(folder)
    app.settle()
    add("part.mp4", 0.1, status="partial", message="it ends early")
    add("plain.mp4", 0.1)
    library.set_verdicts({app.hash_of("banned.mp4"): "explicit"})
    app.wait(lambda: len(app.cells) == 4)
    app.see_page()
    return app


def test_safe_on_many_spares_bans_copies_and_unread_sources_but_not_on_each(guarded):
    app, spared = guarded, {"banned.mp4": "explicit", "plain.mp4": "safe"}
    app.press("A")
    assert app.verdicts() == spared
    for words in ("1 banned", "1 with footage judged explicit", "1 not read in full"):
        assert words in app.message

    app.press("U Ctrl+A S")
    assert app.verdicts() == spared
    assert app.message.startswith("plain.mp4: safe.")
    for words in ("banned.mp4: it is banned", "copy.mp4: it shows footage", "part.mp4: it was not"):
        assert f"Left out {words}" in app.message
    assert "Every file" not in app.message
    app.press("Ctrl+A C")
    assert app.verdicts() == {"banned.mp4": "explicit"}

    for name in ("part.mp4", "copy.mp4", "banned.mp4"):
        app.click_cell(name)
        app.press("S")
        assert app.stored()[name].decision == "allow"
        assert ("This ends 1 ban." in app.message) == (name == "banned.mp4")


@pytest.mark.parametrize("keys", ["A", "Ctrl+A S"])
def test_safe_on_many_spares_a_ban_that_the_window_has_not_heard_of(add, start, library, keys):
    add("a.mp4", 0.2)
    add("b.mp4", 0.1)
    app = start(wall=True)
    app.see_page()
    app.stop_polling()
    library.set_verdicts({app.hash_of("b.mp4"): "explicit"}, by="another")
    app.press(keys)
    assert app.verdicts() == {"a.mp4": "safe", "b.mp4": "explicit"}
    assert app.message == "a.mp4: safe. Left out b.mp4: it is banned."
    assert [row.decision for row in app.wall.rows] == ["allow", "block"]
    app.press("U")
    assert app.verdicts() == {"b.mp4": "explicit"}
    assert [row.decision for row in app.wall.rows] == ["allow", "block"]


def test_a_file_by_itself_says_that_it_ends_a_ban_that_was_not_on_screen(app, library):
    app.stop_polling()
    library.set_verdicts({app.hash_of("a.mp4"): "explicit"}, by="another")
    app.press("S")
    assert (app.verdicts(), app.message) == ({"a.mp4": "safe"}, "a.mp4: safe. This ends 1 ban.")


def test_a_ban_behind_another_files_cell_is_not_named(guarded, library, tmp_path):
    app = guarded
    library.undo()
    app.wait(lambda: len(app.cells) == 3)
    library.set_verdicts({app.hash_of(name): "explicit" for name in ("banned.mp4", "copy.mp4")})
    app.wait(lambda: app.review.catalog.reviewed == 2)
    app.review.go_to(str(tmp_path / "videos" / "banned.mp4"))
    assert len(app.review.targets()) == 2
    app.press("S")
    assert app.verdicts() == {"banned.mp4": "safe", "copy.mp4": "explicit"}
    assert "Left out copy.mp4: it is banned." in app.message


def item_verdicts(app):
    return {item.item: item.verdict for item in app.stored()["a.zip"].items if item.verdict}


def test_safe_on_a_container_spares_its_banned_and_unread_items(add, add_archive, start, library):
    add_archive("a.zip", plain=[0.4], banned=[0.1], cut=[0.2])
    library.drop_paths([add("cut.tmp", 0.2, content="cut", status="partial", message="cut short")])
    app = start()
    app.stop_polling()
    library.set_verdicts({app.hash_of("banned"): "explicit"})
    app.press("S")
    assert item_verdicts(app) == {"plain": "safe", "banned": "explicit"}
    assert app.decisions == {"a.zip": "block"}
    assert app.message == (
        "a.zip: safe. Left out banned: it is banned. Left out cut: it was not read in full."
    )
    app.review.choose_keyframe(1)
    app.press("Ctrl+Shift+S")
    assert item_verdicts(app) == {"plain": "safe", "banned": "safe"}
    assert app.message == "banned: safe. This ends 1 ban."
    assert app.decisions == {"a.zip": "review"}


def test_a_safe_container_awaits_a_verdict_while_it_holds_a_copy(guarded, library, tmp_path):
    app = guarded
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "videos" / "copy.mp4", "inside.mp4")
    app.drop(tmp_path / "a.zip")
    app.settle()
    app.review.change_view(wall=False, verdict="none", search="a.zip")
    app.press("S")
    assert item_verdicts(app) == {}
    assert app.message == "a.zip: safe. Left out inside.mp4: it shows footage that is banned."
    assert (app.decisions, app.review.catalog.reviewed) == ({"a.zip": "block"}, 1)


def test_explicit_on_a_container_bans_its_held_items_until_it_is_cleared(add, add_archive, start):
    add_archive("a.zip", high=[0.9], doubtful=[0.4], logo=[0.1])
    add("loose.mp4", 0.4, content="doubtful")
    app = start()
    app.press("E")
    assert item_verdicts(app) == {"high": "explicit", "doubtful": "explicit"}
    assert app.message.startswith("a.zip: explicit. Left out logo: it is allowed by itself.")
    assert app.decisions["loose.mp4"] == "block"
    app.click_row("a.zip")
    app.press("C")
    assert (item_verdicts(app), app.verdicts(), app.column(2)) == ({}, {}, ["", ""])
    assert app.message == "a.zip: verdict cleared. This ends 3 bans."
    app.press("U")
    assert item_verdicts(app) == {"high": "explicit", "doubtful": "explicit"}
    assert app.column(2) == ["explicit", "explicit"]


def test_a_file_blocked_a_moment_ago_is_not_cleared_with_the_page(add, start, monkeypatch):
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
