import csv

from PyQt5.QtCore import QDate
from PyQt5.QtWidgets import QApplication, QCheckBox, QDateTimeEdit, QLineEdit

from gui.actions.advice_line import advice
from vidfilter.fs.walk import OtherFile
from vidfilter.operations.unexamined import MOST_NAMED
from vidfilter_gui.widgets.unexamined_tree import UnexaminedTree


def click(text):
    boxes = QApplication.activeModalWidget().findChildren(QCheckBox)
    next(box for box in boxes if text in box.text()).click()


def exported(app, target):
    app.press("Return")
    app.choose(target)
    app.settle()
    with target.open() as stream:
        return [row["path"] for row in csv.DictReader(stream)]


def test_an_export_takes_decisions_the_filtered_folder_and_a_time(add, start, tmp_path):
    (tmp_path / "in").mkdir()
    blocked = add("in/a.mp4", 0.9)
    add("in/b.mp4", 0.0)
    add("out.mp4", 0.9)
    app = start()
    app.review.change_view(folder=str(tmp_path / "in"))
    app.press("Ctrl+E")
    for decision in ("Allow", "Review", "Block"):  # the last one cannot be cleared
        click(decision)
    assert exported(app, tmp_path / "blocked.csv") == [str(blocked)]
    for days, count in ((2, 0), (-2, 2)):
        app.press("Ctrl+E")
        click("changed after")
        since = QApplication.activeModalWidget().findChild(QDateTimeEdit)
        since.setDate(QDate.currentDate().addDays(days))
        assert len(exported(app, tmp_path / f"{count}.csv")) == count


def test_the_report_has_its_title_and_findings(app, tmp_path):
    app.press("Ctrl+R")
    app.type("Case <7>\r")
    app.choose(tmp_path / "case")
    app.settle()
    page = (tmp_path / "case.html").read_text("utf-8")
    assert "Case &lt;7&gt;" in page
    assert "a.mp4" in page
    assert str(tmp_path / "case.html") in advice(app)


def test_collect_asks_first_and_quarantine_can_take_the_doubtful(app, tmp_path_factory, tmp_path):
    to = tmp_path_factory.mktemp("collected")
    app.press("Ctrl+K")
    click("Block (2)")  # the last one, which stays
    click("Allow (1)")
    app.press("Return")
    app.choose(to)
    assert "Copy 3 files" in app.dialog_text()
    assert list(to.iterdir()) == []
    app.press("Ctrl+Return")
    app.settle()
    assert {path.name for path in to.rglob("*.mp4")} == {"a.mp4", "b.mp4", "d.mp4"}
    assert str(to / "manifest.csv") in app.message

    held = tmp_path_factory.mktemp("held")
    app.press("Ctrl+M")
    app.choose(held)
    assert "Quarantine 2 files?" in app.dialog_text()
    QApplication.activeModalWidget().others["Also those for &review…"].click()
    assert "Quarantine 3 files?" in app.dialog_text()
    app.press("Ctrl+Return")
    app.settle()
    assert [path.name for path in tmp_path.glob("*.mp4")] == ["d.mp4"]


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
    assert "would look at 1,007 of these" in app.dialog_text()
    tree = QApplication.activeModalWidget().findChild(UnexaminedTree).tree
    groups = [tree.topLevelItem(number) for number in range(tree.topLevelItemCount())]
    assert [group.text(0) for group in groups] == [
        "A scan that was stopped, or is still running (1)",
        "A file that was read only in part (1)",
        "A file that a fast scan only sampled (1)",
        "A disk image; mount it and scan that (1)",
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


def test_the_history_has_the_name_from_the_settings(app, tmp_path):
    app.press("Ctrl+,")
    QApplication.activeModalWidget().findChild(QLineEdit).setText(" Desk 4 ")
    app.press("Esc E Ctrl+E End Return")
    app.choose(tmp_path / "history.csv")
    app.settle()
    with (tmp_path / "history.csv").open() as stream:
        assert [(row["by"], row["verdict"]) for row in csv.DictReader(stream)] == [
            ("Desk 4", "explicit")
        ]
