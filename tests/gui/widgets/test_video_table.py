from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtTest import QTest

from gui.driving import drag


def test_filters_search_and_orders(app):
    for key, names in [
        ("2", "ab"),
        ("3", "c"),
        ("4", "d"),
        ("5", ""),
        ("1", "abcd"),
        ("O", "bacd"),
    ]:
        app.press(key)
        assert app.names == [f"{name}.mp4" for name in names]
    app.press("T E")
    assert app.names == ["a.mp4", "c.mp4", "d.mp4"]
    app.press("/")
    app.type("D.MP4 test_filters")  # these letters are verdict keys too
    assert (app.names, app.verdicts()) == (["d.mp4"], {"b.mp4": "explicit"})
    app.press("Return S")
    assert (app.current_name, app.verdicts()["d.mp4"]) == (None, "safe")


def test_a_click_on_a_heading_sorts_and_another_reverses(app):
    header = app.table.horizontalHeader()
    score = QPoint(header.sectionViewportPosition(3) + 20, 8)
    for order in (["0.85", "0.47", "0.30", "0.05"], ["0.05", "0.30", "0.47", "0.85"]):
        QTest.mouseClick(header.viewport(), Qt.LeftButton, pos=score)
        assert app.column(3) == order
        assert app.highlighted == {app.current_name}


def test_a_shaky_click_at_the_foot_of_the_list_selects_one_video(add, start):
    for number in range(50):
        add(f"{number:02}.mp4", 0.9)
    app = start()
    foot = QPoint(30, app.table.viewport().height() - 3)
    clicked = app.table.indexAt(foot).data()
    drag(app.table, foot, foot + QPoint(1, 0))
    app.press("E")
    assert app.verdicts() == {clicked: "explicit"}


def test_the_search_finds_a_file_by_the_name_of_an_item(add, add_archive, start):
    add_archive("a.zip", holiday=[0.1], logo=[0.1])
    add_archive("b.zip", logo=[0.1])
    add("holiday.mp4", 0.0)
    app = start()
    app.press("/")
    app.type("HOLIDAY")
    assert app.names == ["a.zip", "holiday.mp4"]
    app.type(" .zip")
    assert app.names == ["a.zip"]
