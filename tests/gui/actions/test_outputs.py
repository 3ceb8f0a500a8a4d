import csv
import json

from PyQt5.QtCore import QProcess
from PyQt5.QtWidgets import QApplication

from vidfilter.fs.walk import OtherFile
from vidfilter.library import Library
from vidfilter.operations.unexamined import MOST_NAMED
from vidfilter_gui.widgets.unexamined_tree import UnexaminedTree


def test_an_export_takes_the_filtered_folder(add, start, tmp_path):
    (tmp_path / "in").mkdir()
    inside = add("in/a.mp4", 0.9)
    add("out.mp4", 0.9)
    app = start()
    app.review.change_view(folder=str(tmp_path / "in"))
    app.press("Ctrl+E Return")
    app.choose(tmp_path / "out")
    app.settle()
    with (tmp_path / "out.csv").open() as stream:
        assert [row["path"] for row in csv.DictReader(stream)] == [str(inside)]


def test_an_export_agrees_with_a_slider_that_has_just_moved(add, start, tmp_path):
    add("a.mp4", 0.3, 0.1)
    app = start()
    app.press("Ctrl+E Down Down Return")
    app.window.browser.thresholds.slider.setValue(20)
    app.choose(tmp_path / "frames.jsonl")
    app.settle()
    lines = (tmp_path / "frames.jsonl").read_text().splitlines()
    assert [json.loads(line)["positive"] for line in lines] == [True, False]


def test_the_report_has_its_title_and_the_windows_words(app, tmp_path):
    app.press("E Ctrl+R")
    app.type("Case <7>\r")
    app.choose(tmp_path / "case")
    app.settle()
    page = (tmp_path / "case.html").read_text("utf-8")
    assert all(words in page for words in ("Case &lt;7&gt;", "a.mp4", *app.column("Result")))
    assert str(tmp_path / "case.html") in app.advice


def test_collect_asks_first(app, tmp_path_factory):
    to = tmp_path_factory.mktemp("collected")
    app.press("Ctrl+K Down Down Return")
    app.choose(to)
    assert ("Copy 3 files" in app.dialog_text(), list(to.iterdir())) == (True, [])
    app.press("Ctrl+Return")
    app.settle()
    assert {path.name for path in to.rglob("*.mp4")} == {"a.mp4", "b.mp4", "c.mp4"}
    assert str(to / "manifest.csv") in app.message


def test_what_was_not_examined_is_counted_and_listed_up_to_a_limit(add, start, library, tmp_path):
    add("a.mp4", 0.9)
    cut = add("cut.mp4", 0.1, status="partial", message="<b>it ends early")
    add("quick.mp4", 0.1, fast=True)
    library.record_skipped(OtherFile(f"/x/{n}.jpg", n, "picture") for n in range(MOST_NAMED + 5))
    library.record_skipped([OtherFile("/x/disk.e01", 9, "disk image")])
    for root in ("finished/inside", "stopped", "finished"):
        latest = library.begin_scan([tmp_path / root], {}, "starter", "")
    library.end_scan(latest)
    app = start()
    app.press("F8")
    assert "would look at 1,008 of these" in app.dialog_text()
    tree = QApplication.activeModalWidget().findChild(UnexaminedTree).tree
    groups = [tree.topLevelItem(number) for number in range(tree.topLevelItemCount())]
    assert [group.text(0) for group in groups] == [
        "A scan that was stopped, or is still running (1)",
        "A file that was read only in part (1)",
        "A file that a fast scan only sampled (1)",
        "A disk image, which that scan did not open (1)",
        "A picture, which the scan was told to leave out (1,005)",
    ]
    assert groups[0].child(0).text(0) == str(tmp_path / "stopped")
    assert groups[4].childCount() == 0
    groups[4].setExpanded(True)
    assert groups[4].child(MOST_NAMED).text(0).startswith("… and 5 more")
    row = groups[1].child(0)
    assert (row.text(0), row.text(1)) == (str(cut), "<b>it ends early")
    tree.itemActivated.emit(row, 0)
    assert (QApplication.activeModalWidget(), app.current_name) == (None, "cut.mp4")


def test_a_library_is_made_or_opened_in_another_window_and_no_file_is_replaced(
    app, tmp_path, monkeypatch
):
    started = []
    monkeypatch.setattr(QProcess, "startDetached", lambda *call: not started.append(call[1][-1]))
    for name in ("case 7", "case 7.db"):
        app.press("Ctrl+Shift+L")
        app.choose(tmp_path / name)
        app.settle()
    Library(tmp_path / "case 7.db").close()
    app.press("Ctrl+Shift+L")
    app.choose(tmp_path / "a.mp4")
    assert "not a vidfilter library" in app.dialog_text()
    assert (started, (tmp_path / "a.mp4").read_text()) == (
        [f"--db={tmp_path / 'case 7.db'}"] * 2,
        "a.mp4",
    )
