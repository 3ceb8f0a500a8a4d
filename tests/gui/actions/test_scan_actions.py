import shutil
import zipfile
from dataclasses import replace

import platformdirs
import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QApplication

from gui.actions.advice_line import advice
from gui.actions.colour_words import jpeg
from gui.driving import children
from vidfilter.rules import Rule


def test_a_rule_chosen_during_a_scan_holds_for_its_results(add, start, examples):
    add("a.mp4", 0.3)
    app = start()
    app.drop(examples / "clips" / "cat.mp4")
    app.wait(lambda: app.window.scans.rows[0].bar.maximum())  # it has taken the old rule
    app.window.rules.slider.setValue(0)
    app.store_rule()
    assert {name: result.rule for name, result in app.stored().items()} == dict.fromkeys(
        ("a.mp4", "cat.mp4"), Rule(0, review_threshold=0.3)
    )
    assert app.decisions["cat.mp4"] == "block"


def test_a_drop_never_asks_the_source_to_delete_and_says_what_it_found(start, tmp_path):
    folder = tmp_path / "100% #1"
    folder.mkdir()
    (folder / "notes.txt").write_text("notes")
    app = start()
    assert app.drop(folder).dropAction() == Qt.CopyAction
    app.settle()
    assert app.message == "No video, picture or archive was found in 100% #1."
    assert advice(app) == "Not examined in 100% #1: 1 other file."
    app.drop(tmp_path / "missing")
    assert "No such file or folder" in app.dialog_text()


@pytest.mark.parametrize("keys", ["Ctrl+.", "Ctrl+Q"])
def test_cancelling_or_closing_ends_a_scans_workers(start, examples, keys):
    before, app = children(), start()
    app.drop(examples / "train")
    app.drop(examples / "clips")
    assert app.window.scans.rows[1].text.text() == "Waiting: Scanning clips"
    app.wait(lambda: children() - before)
    app.press(keys)
    if app.window.isVisible():
        assert len(app.stored()) < 12
        assert app.message == "Cancelled: Scanning train"
    assert children() <= before


def test_a_scan_reads_everything_whatever_old_settings_say(start, examples, tmp_path):
    settings = platformdirs.user_config_path("vidfilter", appauthor=False, ensure_exists=True)
    (settings / "gui.ini").write_text("[settings]\nimages=false\narchives=false\nall_files=false\n")
    (folder := tmp_path / "drive").mkdir()
    shutil.copy(examples / "clips" / "cat.mp4", folder / "renamed.txt")
    (folder / "photo.jpg").write_bytes(jpeg("green"))
    with zipfile.ZipFile(folder / "backup.zip", "w") as archive:
        archive.writestr("inside.jpg", jpeg("blue"))
    app = start()
    app.drop(folder)
    stored = app.stored()
    assert (
        {name for name in stored if stored[name].scores}
        == {*app.names}
        == {"renamed.txt", "photo.jpg", "backup.zip"}
    )
    assert (app.message, advice(app)) == ("Scanned drive: 0 block, 0 review, 3 allow.", "")
    assert "rule" not in app.window.offers.offers
    app.press("F8")
    assert "Nothing was left out" in app.dialog_text()


def test_a_fast_scan_can_be_made_good(add, start, library, examples):
    add("a.mp4", 0.1, fast=True)
    app = start()
    app.window.settings.set_preferences(replace(app.window.settings.preferences, fast=True))
    app.drop(examples / "clips" / "cat.mp4")
    app.settle()
    app.press("F8")
    assert "would look at 1 of these" in app.dialog_text()
    QApplication.activeModalWidget().others["&Scan in full"].click()
    app.settle()
    assert [scan.options["fast"] for scan in library.all_scans()] == [True, False]
    assert app.window.settings.preferences.fast


def test_a_scan_names_an_unusual_rule_until_that_changes(add, start, examples):
    add("a.mp4", 0.1, rule=Rule(0.9))
    app = start()
    offers = app.window.offers.offers
    app.drop(examples / "clips" / "cat.mp4")
    app.settle()
    assert "not the default: it is starter (threshold 0.9," in offers["rule"].text.text()
    app.press("-")
    app.store_rule()
    assert "rule" not in offers


def test_a_watched_folder_gives_its_arrivals_and_holds_up_no_job(start, examples, tmp_path):
    (folder := tmp_path / "uploads").mkdir()
    app = start()
    app.press("F6")
    app.choose(folder)
    assert app.window.welcome.heading.text() == "Watching…"
    app.window.scans.watch(folder)
    assert app.message == "uploads is being watched already."
    shutil.copy(examples / "clips" / "cat.mp4", folder)
    app.wait(lambda: app.names == ["cat.mp4"])
    (row,) = app.window.jobs.rows
    app.wait(lambda: row.text.text().endswith("so far, and waiting for more"))
    app.window.menu_actions["starter"].trigger()
    app.wait(lambda: app.message.startswith("Rescored 1 picture or video"))
    app.press("Shift+F6")
    app.settle()
    assert app.message == "Stopped watching uploads."
