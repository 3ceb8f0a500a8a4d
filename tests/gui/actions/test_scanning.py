import shutil
import zipfile

import platformdirs
import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QApplication, QPushButton

from classifiers import write_classifier, write_colour_clips
from gui.actions.colour_words import jpeg
from gui.driving import children, sharp_pixels
from vidfilter.extractors import onnx_runtime
from vidfilter.operations.models import add_model
from vidfilter.rules import Rule


def counts(app):
    return {
        name: int(label.text())
        for name, label in app.window.summary.counts.items()
        if label.isVisible()
    }


def test_a_scan_reads_everything_and_ends_on_a_summary_of_that_folder(
    add, start, examples, tmp_path
):
    settings = platformdirs.user_config_path("vidfilter", appauthor=False, ensure_exists=True)
    (settings / "gui.ini").write_text("[settings]\nimages=false\narchives=false\nfast=true\n")
    add("elsewhere.mp4", 0.9)
    (folder := tmp_path / "100% #1").mkdir()
    shutil.copy(examples / "clips" / "cat.mp4", folder / "renamed.txt")
    (folder / "photo.jpg").write_bytes(jpeg("green"))
    (folder / "broken.jpg").write_bytes(b"no picture")
    (folder / "notes.txt").write_text("notes")
    with zipfile.ZipFile(folder / "backup.zip", "w") as archive:
        archive.writestr("inside.jpg", jpeg("blue"))
    app = start(wall=True)
    app.press("Shift+R Shift+R R")
    assert app.drop(folder).dropAction() == Qt.CopyAction  # or the source would delete it
    assert "Scanning 100% #1…" in app.summary
    app.press("E A")  # no key reaches what is out of sight
    assert (app.verdicts(), sharp_pixels(app.window)) == ({}, 0)
    for words in ("Scanned 100% #1", "2 pictures and 1 video, 1 of them inside", "1 more file not"):
        assert words in app.summary
    assert counts(app) == {"suspected": 0, "possible": 0, "unexamined": 1, "nothing": 3}
    assert not any(record.fast for record in app.stored().values())
    (button,) = app.window.summary.findChildren(QPushButton)
    assert button.text() == "Show the 1 not examined"
    app.press("Return")
    assert (app.wall.isVisible(), app.names) == (True, ["broken.jpg"])


def test_the_next_step_leads_from_guesses_to_what_is_confirmed(app):
    button = app.window.summary.button
    app.press("F7")
    assert counts(app) == {"suspected": 2, "possible": 1, "unexamined": 0, "nothing": 1}
    assert button.text() == "Look at the 3 suspected or possible"
    app.press("Return E S")
    assert (app.current_name, app.advice) == ("c.mp4", "")
    app.press("S")
    assert app.advice.startswith("Nothing else here needs a look.")
    app.window.advice.button.click()
    assert (counts(app)["explicit"], button.text()[:29]) == (1, "Show the 1 confirmed explicit")
    button.click()
    assert app.names == ["a.mp4"]


def test_the_end_of_a_scan_does_not_take_the_wall_from_a_reviewer(app, examples):
    app.drop(examples / "clips" / "cat.mp4")
    app.review.change_view()
    app.settle()
    assert (app.list.isVisible(), app.advice) == (True, "Scanned cat.mp4.")


def test_a_rule_chosen_during_a_scan_holds_for_its_results_and_is_named(add, start, examples):
    add("a.mp4", 0.3)
    app = start()
    app.drop(examples / "clips" / "cat.mp4")
    app.wait(lambda: app.window.background.jobs[0].progress)  # it has taken the old rule
    app.window.browser.thresholds.slider.setValue(0)
    app.store_rule()
    assert {result.rule for result in app.stored().values()} == {Rule(0, review_threshold=0.3)}
    assert app.results["cat.mp4"] == "suspected"
    assert "not the default: it is starter (threshold 0," in app.summary


def test_a_gpu_that_cannot_be_used_is_named(start, tmp_path, monkeypatch):
    add_model(str(write_classifier(tmp_path / "colours")))
    monkeypatch.setenv("VIDFILTER_MODEL", "colours")
    monkeypatch.setattr(onnx_runtime, "gpu_build", lambda: "onnxruntime-gpu")
    app = start()
    app.drop(write_colour_clips(tmp_path / "clips"))
    app.settle()
    assert "onnxruntime-gpu is installed but cannot use a GPU" in app.summary


def test_an_empty_or_missing_folder_is_not_called_clean(start, tmp_path):
    (tmp_path / "empty").mkdir()
    app = start()
    app.drop(tmp_path / "empty")
    app.settle()
    assert "No picture or video has been read." in app.summary
    assert app.window.summary.button.text() == "Scan another folder…"
    app.drop(tmp_path / "missing")
    assert "No such file or folder" in app.dialog_text()
    app.settle()
    assert "The scan of missing did not finish" in app.summary


@pytest.mark.parametrize("closing", [False, True])
def test_cancelling_or_closing_ends_a_scans_workers(start, examples, closing):
    before, app = children(), start()
    app.drop(examples / "train")
    app.drop(examples / "clips")
    rows = list(app.window.jobs.rows.values())
    assert rows[1].text.text() == "Waiting: Scanning clips"
    app.wait(lambda: children() - before)
    if closing:
        app.press("Ctrl+Q")
    else:
        for row in reversed(rows):
            row.button.click()
        assert len(app.stored()) < 12
        assert "did not finish" in app.summary
        assert not QApplication.activeModalWidget()
    assert children() <= before


def test_a_file_that_was_deleted_elsewhere_is_named_and_can_leave_the_wall(add, start, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "photo.jpg").write_bytes(jpeg("green"))
    add("in/a.mp4", 0.9).unlink()
    app = start()
    app.drop(tmp_path / "in")
    app.settle()
    assert "The counts include 1 file that an earlier scan found, now gone." in app.summary
    app.press("Return Del")
    assert "a.mp4: it is no longer there" in app.dialog_text()
    app.click_button("off the wall")
    assert (list(app.stored()), app.names) == (["photo.jpg"], [])
