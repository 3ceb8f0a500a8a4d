import threading
from unittest.mock import Mock

import pytest
from PyQt5.QtWidgets import QApplication

from vidfilter.errors import LibraryError
from vidfilter.library import Library
from vidfilter.operations.forgetting import forget
from vidfilter.rules import Rule
from vidfilter.scan.library_rule import set_rule
from vidfilter.scorers.registry import load_model
from vidfilter_gui.widgets.basic import Notice


def test_a_verdict_neither_waits_for_a_reading_of_everything_nor_is_lost_to_it(app, monkeypatch):
    has_read, may_end, copy_groups = threading.Event(), threading.Event(), Library.copy_groups

    def slowly(library):
        groups = copy_groups(library)  # this fixes what its transaction sees
        has_read.set()
        may_end.wait(60)
        return groups

    monkeypatch.setattr(Library, "copy_groups", slowly)
    app.stop_polling()
    app.window.sync.refresh()
    app.wait(has_read.is_set)
    app.press("E")
    app.wait(lambda: app.message == "a.mp4: confirmed explicit.")
    may_end.set()
    app.settle()
    assert app.results["a.mp4"] == "explicit"


def test_the_window_works_while_another_program_holds_the_lock(app, library):
    with library.writing():
        app.window.sync.refresh()  # from before the verdicts
        app.press("E S")
        app.qtbot.wait(100)
        assert (app.current_name, [*app.results.values()][:2]) == ("c.mp4", ["explicit", "safe"])
    app.close()  # which waits for them to be written
    assert [result.verdict for result in library.records()] == ["explicit", "safe", None, None]


def test_a_verdict_that_cannot_be_saved_is_taken_back_aloud(app, monkeypatch):
    def refuse(library, changes, **options):
        raise LibraryError("the disk is full")

    monkeypatch.setattr(Library, "give", refuse)
    app.press("E")
    said = "A verdict was not saved. The disk is full."
    assert said in app.dialog_text()
    app.settle()
    assert (app.catalog.reviewed, app.message) == (0, said)


def test_a_damaged_library_is_not_said_to_be_opening_for_ever(library, start):
    with library.writing() as db:
        db.execute("DROP TABLE verdicts")
    app = start()
    assert "Cannot use the library" in app.dialog_text()
    assert app.window.welcome.heading.text() == "The library cannot be read"


def test_the_results_and_their_counts_follow_the_thresholds(app):
    panel = app.window.browser.thresholds
    app.press("Shift+T")
    assert panel.findChild(Notice).text().startswith("A score is not a probability")
    panel.slider.setValue(75)
    app.wait(lambda: app.results["b.mp4"] == "possible")
    panel.review_slider.setValue(80)  # past the threshold, which turns it off
    app.wait(lambda: app.window.groups.groups["look"].text() == "Needs a look  1")
    panel.slider.setValue(60)
    panel.vote.activated.emit(1)
    app.wait(lambda: [*app.results.values()] == ["suspected"] * 3 + ["nothing"])
    assert {result.rule for result in app.stored().values()} == {Rule(0.6, "any", 1)}


@pytest.mark.parametrize("keys", ["E", "Shift+E", "U"])
def test_no_key_writes_a_forgotten_video_back(add, start, library, keys):
    path = add("a.mp4", 0.9)
    app = start()
    app.press("E S")
    sha256 = app.stored()["a.mp4"].sha256
    forget(library, [path])  # the window has not heard of it yet
    app.press(keys)
    app.settle()
    stored = b"".join(file.read_bytes() for file in library.path.parent.glob("library.db*"))
    assert sha256.encode() not in stored


def test_a_threshold_meant_for_one_model_does_not_fall_on_the_next(add, start, library):
    add("a.mp4", 0.9)
    app = start()
    app.window.browser.thresholds.slider.setValue(10)
    # A rescore ends before the window has stored that.
    set_rule(library, load_model("starter", parts=["FACE_MALE"]), Rule(0.5))
    app.store_rule()
    assert library.model().rule == app.window.sync.rule == Rule(0.5)


@pytest.mark.parametrize("query", ["change_count", "copy_groups"])
def test_polling_outlasts_errors_and_reports_them_once(add, start, monkeypatch, query):
    monkeypatch.setattr("vidfilter_gui.controllers.library_sync._POLL_S", 0.01)
    add("a.mp4", 0.9)
    app, failures = start(), []

    def fail(*arguments):
        failures.append(query)
        raise LibraryError(f"disk error {len(failures)}")

    with monkeypatch.context() as patch:
        patch.setattr(Library, query, fail)
        add("b.mp4", 0.1)
        assert "Disk error 1." in app.dialog_text()
        app.press("Esc")
        app.wait(lambda: len(failures) >= 4)
        assert (QApplication.activeModalWidget(), app.message) == (None, "Disk error 1.")
    app.wait(lambda: app.names == ["a.mp4", "b.mp4"])  # with no further write to prompt it


def test_a_scan_comes_to_its_end_although_a_reading_failed(start, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    app = start()
    with monkeypatch.context() as patch:
        patch.setattr(Library, "copy_groups", Mock(side_effect=LibraryError("disk error")))
        app.drop(tmp_path / "empty")
        assert "Disk error." in app.dialog_text()
        app.wait(lambda: not app.window.background.jobs)
    app.wait(lambda: "Scanned empty" in app.summary)
