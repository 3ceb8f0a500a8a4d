import os
from datetime import date

from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtTest import QTest

from gui.driving import drag
from vidfilter_gui.widgets.list_view import COLUMNS


def test_groups_search_and_orders(app):
    for key, names in [("2", "abc"), ("3", ""), ("4", "d"), ("1", "abcd"), ("O", "cbad")]:
        app.press(key)
        assert app.names == [f"{name}.mp4" for name in names]
    app.press("2 E")
    assert app.names == ["b.mp4", "a.mp4"]
    app.press("1 /")
    app.type("D.MP4 test_groups")  # these letters are verdict keys too
    assert (app.names, app.verdicts()) == (["d.mp4"], {"c.mp4": "explicit"})
    app.press("Return S 6")
    assert (app.names, app.verdicts()["d.mp4"]) == (["d.mp4"], "safe")


def test_the_columns_and_sorting_by_each(add, add_archive, start, library, tmp_path):
    (tmp_path / "Z").mkdir()
    os.utime(path := add("Z/b.mp4", 0.1, 0.2, content="x" * 12_300), (0, 1_600_000_000))
    library.record_file(path, None, library.stored_path(path).sha256)
    add_archive("a.zip", **{"in/C.jpg": [0.7]})
    app, today = start(), f"{date.today():%Y-%m-%d}"
    assert [app.column(column.title) for column in COLUMNS] == [
        ["C.jpg", "b.mp4"],
        ["Suspected", "Nothing found"],
        [str(tmp_path / "a.zip" / "in"), str(tmp_path / "Z")],
        ["Picture 0:02", "Video 0:04"],
        ["99 bytes", "12.3 kB"],
        [f"({today})", f"{date.fromtimestamp(1_600_000_000)}"],
        ["0.70", "0.20"],
    ]
    header = app.list.horizontalHeader()
    for section, first in enumerate("bCCbbCC"):
        at = QPoint(header.sectionViewportPosition(section) + 15, 8)
        for is_first in (True, False):
            QTest.mouseClick(header.viewport(), Qt.LeftButton, pos=at)
            assert (app.current_name[0] == first) == is_first, COLUMNS[section].title


def test_a_shaky_click_at_the_foot_of_the_list_selects_one_video(add, start):
    for number in range(50):
        add(f"{number:02}.mp4", 0.9)
    app = start()
    foot = QPoint(30, app.list.viewport().height() - 3)
    clicked = app.list.indexAt(foot).data()
    drag(app.list, foot, foot + QPoint(1, 0))
    app.press("E")
    assert app.verdicts() == {clicked: "explicit"}
