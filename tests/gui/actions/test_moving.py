import sqlite3
import sys
from contextlib import closing

import pytest
from PyQt5.QtGui import QDesktopServices

from vidfilter.operations import quarantine
from vidfilter.operations.forgetting import forget
from vidfilter.operations.report import write_report


@pytest.fixture
def trash(monkeypatch, tmp_path_factory):
    """The real trash of a home of its own. Gives the names in it."""
    if sys.platform != "linux":
        pytest.skip("elsewhere the trash cannot be kept apart from the user's")
    home = tmp_path_factory.mktemp("desktop")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr("send2trash.plat_other.HOMETRASH_B", bytes(home / "Trash"))
    return lambda: sorted(path.name for path in home.glob("Trash/files/*"))


def test_the_trash_says_what_will_happen_and_keeps_the_record(app, trash, library, tmp_path):
    sha256 = app.hash_of("a.mp4")
    app.press("Del")
    for words in ("Move a.mp4 to the trash?", "a.mp4: suspected", "No person has confirmed it"):
        assert words in app.dialog_text()
    app.press("Return E K Del")  # Enter declines
    assert ("No person" in app.dialog_text(), trash()) == (False, [])
    app.press("Ctrl+Return")
    app.settle()
    assert (trash(), app.message) == (["a.mp4"], "Moved 1 file to the trash.")
    assert app.pane.notice.text() == "The file was moved to the trash."
    assert library.is_banned(sha256)
    write_report(library, tmp_path / "report.html")
    assert "Moved to the trash, 20" in (tmp_path / "report.html").read_text("utf-8")
    app.press("F7")
    assert "1 file went to the trash" in app.summary
    (tmp_path / "a.mp4").write_text("a.mp4")  # as if it were taken out of the trash
    app.scan(tmp_path / "a.mp4")
    assert library.trashed() == {}


def test_an_archive_is_said_to_move_whole(add_archive, start, trash):
    add_archive("a.zip", one=[0.9], two=[0.1], three=[0.1])
    app = start()
    app.press("E K Del")
    assert (
        "a.zip: moves whole, with all 3 in it: 1 confirmed explicit, 2 nothing" in app.dialog_text()
    )
    app.press("Ctrl+Return")
    app.settle()
    assert trash() == ["a.zip"]


def test_the_trash_and_quarantine_spare_the_same_files(
    add, start, trash, tmp_path, tmp_path_factory
):
    with closing(sqlite3.connect(tmp_path / "made.db")) as db:
        db.execute("CREATE TABLE t (x)")
    add("cache.db", 0.9, content=(tmp_path / "made.db").read_bytes(), format="SQLite database")
    add("changed.mp4", 0.9).write_text("something else")
    add("harmless.mp4", 0.1)
    add("plain.mp4", 0.9)
    app = start()
    for key in ("Ctrl+M", "Del"):
        app.press(f"Ctrl+A {key}")
        text = app.dialog_text()
        assert "plain.mp4" in text.splitlines()[0]
        assert "cache.db: it is a SQLite database, and belongs to another program" in text
        assert "changed.mp4: it has changed since the scan" in text
        assert "harmless.mp4: it is neither suspected nor confirmed explicit" in text
        app.press("Ctrl+Return" if key == "Del" else "Esc")
    app.settle()
    assert trash() == ["plain.mp4"]


@pytest.mark.parametrize("meanwhile", ["cleared", "replaced"])
def test_the_trash_checks_again_after_the_question(app, trash, library, tmp_path, meanwhile):
    app.press("Del")
    app.dialog_text()
    if meanwhile == "cleared":
        library.set_verdicts({app.hash_of("a.mp4"): "safe"})
    else:
        (tmp_path / "a.mp4").write_text("the only copy of a thesis")
    app.press("Ctrl+Return")
    app.settle()
    assert ("Moved 0 files" in app.dialog_text(), trash()) == (True, [])


def test_quarantine_takes_the_selection_or_all_and_restore_names_bans(
    app, trash, library, tmp_path, tmp_path_factory
):
    held = tmp_path_factory.mktemp("held")
    app.press("E Ctrl+M")
    assert "Quarantine b.mp4?" in app.dialog_text()
    assert "not the default" not in app.dialog_text()
    app.click_button("All confirmed instead")
    assert "Quarantine a.mp4?" in app.dialog_text()
    app.window.browser.thresholds.slider.setValue(59)
    app.click_button("All confirmed or suspected")
    assert "Quarantine 2 files?" in app.dialog_text()
    assert "not the default: it is starter (threshold 0.59," in app.dialog_text()
    app.press("Ctrl+Return")
    app.choose(held)
    app.settle()
    assert sorted(path.name for path in held.iterdir()) == ["a.mp4", "b.mp4"]
    assert (app.current_name, app.pane.notice.text()) == (
        "b.mp4",
        "The file was moved to quarantine.",
    )
    assert not app.window.news.topic
    app.press("Del")
    assert "b.mp4: it is in quarantine" in app.dialog_text()
    forget(library, [held / "b.mp4"])
    app.press("Esc Ctrl+Shift+M")
    assert f"something confirmed explicit, or a copy ({tmp_path})" in app.dialog_text()
    assert "b.mp4: forgotten" in app.dialog_text()
    app.press("Ctrl+Return")
    app.settle()
    assert (list(held.iterdir()), len(list(tmp_path.glob("*.mp4")))) == ([], 4)


def test_all_means_all_in_the_chosen_folder(add, start, tmp_path):
    (tmp_path / "in").mkdir()
    add("in/a.mp4", 0.9)
    add("out.mp4", 0.9)
    app = start()
    app.review.change_view(folder=str(tmp_path / "in"))
    app.press("Ctrl+M")
    app.click_button("All confirmed or suspected")
    assert "Quarantine a.mp4?" in app.dialog_text()


def test_show_in_folder_warns_that_nothing_is_blurred_there(
    add_archive, start, tmp_path, monkeypatch
):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: not opened.append(url))
    add_archive("a #1.zip", one=[0.9])
    app = start()
    app.pane.buttons["folder"].click()
    assert "Look there for a #1.zip. one is inside it." in app.dialog_text()
    assert ("without any blur" in app.dialog_text(), opened) == (True, [])
    app.press("Ctrl+Return")
    assert [url.toLocalFile() for url in opened] == [tmp_path.as_posix()]


def test_a_link_is_said_to_move_without_its_file(add, start, trash, library, tmp_path):
    target = add("a.mp4", 0.9)
    (link := tmp_path / "link.mp4").symlink_to(target)
    library.record_file(link, None, library.stored_path(target).sha256)
    app = start()
    app.click_row("link.mp4")
    app.press("Del")
    assert "a link, which does not take its file" in app.dialog_text()
    app.press("Ctrl+Return")
    app.settle()
    assert (trash(), target.exists()) == (["link.mp4"], True)


@pytest.mark.parametrize("replaced", ["before the question", "after it"])
def test_nothing_moves_that_took_the_place_of_what_was_shown(app, add, tmp_path_factory, replaced):
    held = tmp_path_factory.mktemp("held")
    app.stop_polling()
    if replaced == "after it":
        app.press("Ctrl+M")
        app.click_button("Choose the folder")
    path = add("a.mp4", 0.9, content="something else")
    app.choose(held) if replaced == "after it" else app.press("Ctrl+M")
    app.settle()
    assert ("has changed" in app.dialog_text(), path.exists()) == (True, True)


def test_restore_takes_only_what_it_listed(app, library, tmp_path, tmp_path_factory):
    held = tmp_path_factory.mktemp("held")
    quarantine.run(library, quarantine.plan(library, held, among=[tmp_path / "a.mp4"]))
    app.press("Ctrl+Shift+M")
    assert "Restore 1 file?" in app.dialog_text()
    quarantine.run(library, quarantine.plan(library, held))
    app.press("Ctrl+Return")
    app.settle()
    assert [path.name for path in held.iterdir()] == ["b.mp4"]
