import pytest
from PyQt5.QtCore import Qt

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
