import shutil
import zipfile
from dataclasses import replace

import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QApplication, QCheckBox

from gui.actions.advice_line import advice
from gui.driving import children
from vidfilter.rules import Rule


def test_a_rule_chosen_during_a_scan_holds_for_its_results(add, start, examples):
    add("a.mp4", 0.3)
    app = start()
    app.drop(examples / "clips" / "cat.mp4")
    app.wait(lambda: app.window.scans.rows[0].bar.maximum())  # it has taken the old rule
    app.window.rules.slider.setValue(0)
    assert {name: result.rule for name, result in app.stored().items()} == dict.fromkeys(
        ("a.mp4", "cat.mp4"), Rule(0)
    )
    assert app.labels["cat.mp4"] == "flagged"


def test_a_drop_never_asks_the_source_to_delete_and_says_what_it_found(start, tmp_path):
    folder = tmp_path / "100% #1"
    folder.mkdir()
    (folder / "notes.txt").touch()
    app = start()
    assert app.drop(folder).dropAction() == Qt.CopyAction
    app.settle()
    assert app.message == "No videos were found in 100% #1. Passed over 1 other file."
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


def test_what_a_scan_passed_over_can_be_scanned_with_everything(start, examples, tmp_path):
    (folder := tmp_path / "drive").mkdir()
    shutil.copy(examples / "clips" / "cat.mp4", folder / "renamed.txt")
    with zipfile.ZipFile(folder / "backup.zip", "w") as archive:
        archive.write(examples / "clips" / "cat.mp4", "cat.mp4")
    app = start()
    app.drop(folder)
    app.settle()
    assert advice(app) == "Not examined in drive: 2 other files."
    app.press("F8")
    assert "would look at 2 of these" in app.dialog_text()
    QApplication.activeModalWidget().others["&Scan with Everything"].click()
    assert set(app.stored()) == {"renamed.txt", "backup.zip"}
    assert not app.window.settings.preferences.everything
    app.press("F8")
    assert "Nothing was left out" in app.dialog_text()


def test_everything_is_one_switch_wherever_it_is_shown(start):
    app = start()
    app.window.welcome.everything.click()
    assert app.window.settings.preferences == replace(
        app.window.settings.preferences, images=True, all_files=True, archives=True
    )
    app.press("Ctrl+,")
    boxes = {box.text(): box for box in QApplication.activeModalWidget().findChildren(QCheckBox)}
    assert boxes["&Everything"].isChecked()
    boxes["Still &pictures"].click()
    assert not boxes["&Everything"].isChecked()
    app.press("Esc")
    assert not app.window.welcome.everything.isChecked()
    app.press("F7")
    assert app.window.welcome.everything.isChecked()
    assert app.window.settings.preferences.everything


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
    app.wait(lambda: app.message.startswith("Rescored 1 video"))
    app.press("Shift+F6")
    app.settle()
    assert app.message == "Stopped watching uploads."
