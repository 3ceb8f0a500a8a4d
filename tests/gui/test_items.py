"""Each picture or video has its own cell, wherever it lies."""

import zipfile
from pathlib import Path

from PyQt5.QtCore import Qt

from gui.actions.colour_words import jpeg
from vidfilter.library.containers import Item, Opening


def test_five_hits_among_forty_in_an_archive_come_first_and_are_judged_alone(
    add, add_archive, start, tmp_path
):
    add_archive("a.zip", **{f"trip/{n:02}.jpg": [0.9 if n % 8 == 3 else 0.1] for n in range(40)})
    add("loose.mp4", 0.4)
    app = start(wall=True)
    assert app.names[:6] == ["03.jpg", "11.jpg", "19.jpg", "27.jpg", "35.jpg", "loose.mp4"]
    assert (len(app.names), app.window.groups.groups["look"].text()) == (41, "Needs a look  6")
    assert app.pane.place.text() == f"Inside {Path('a.zip', 'trip')}, in {tmp_path}"
    app.press("E S")
    assert app.verdicts() == {"trip/03.jpg": "explicit", "trip/11.jpg": "safe"}
    assert app.stored()["a.zip"].decision == "block"
    app.press("U U")
    assert (app.verdicts(), app.current_name) == ({}, "03.jpg")


def test_filters_by_container_folder_kind_size_and_name(add, add_archive, start, tmp_path):
    add_archive("a.zip", **{"holiday/x.jpg": [0.9], "logo.jpg": [0.1]})
    add_archive("a.zip2", **{"y.jpg": [0.1]})
    add("holiday.mp4", 0.0, content="x" * 20_000)
    app = start()
    filters = app.window.browser.filters
    app.press("Shift+D")
    assert (app.names, filters.folder.text().strip()) == (["x.jpg", "logo.jpg"], "In a.zip")
    app.review.change_view(folder=str(tmp_path / "a.zip" / "holiday"))
    assert app.names == ["x.jpg"]
    for box, text, count in ((filters.kind, "Pictures", 3), (filters.sizes, "10 kB or more", 1)):
        app.press("0")
        box.activated.emit(box.findText(text))
        assert (len(app.names), "holiday.mp4" in app.names) == (count, count == 1)
    app.press("0 /")
    app.type("HOLIDAY")
    assert app.names == ["x.jpg", "holiday.mp4"]


def test_what_could_not_be_read_has_a_cell_and_takes_a_verdict(add, start, library):
    for name, items, failure in (
        ("a.zip", [Item("x.jpg", None, "locked")], None),
        ("b.zip", [], "cut"),
    ):
        path = add(name, status="no_video", holds_items=True)
        library.record_items(library.stored_path(path).sha256, Opening(True, failure), items)
    add("icon.png")
    add("song.mp3", status="no_video", message="sound only")
    app = start()
    assert app.results == {"x.jpg": "unexamined", "b.zip": "unexamined"}
    assert app.window.groups.groups["unexamined"].text() == "Not examined  2"
    app.click_row("x.jpg")
    assert app.pane.why.text().startswith("Not read in full: locked.")
    app.press("S")
    assert (app.stored()["a.zip"].decision, app.results["x.jpg"]) == ("allow", "safe")


def test_a_ban_on_a_container_has_a_cell_of_its_own(add_archive, start, library):
    sha256 = library.stored_path(add_archive("a.zip", logo=[0.1])).sha256
    library.set_verdicts({sha256: "explicit"}, by="Sam")
    app = start()
    assert app.results == {"logo": "nothing", "a.zip": "explicit"}
    app.click_row("a.zip", Qt.NoModifier)
    app.press("C")
    assert (app.stored()["a.zip"].decision, app.results["a.zip"]) == ("allow", "no_picture")
    app.window.sync.refresh()
    app.wait(lambda: app.names == ["logo"])
    app.press("U")
    app.wait(lambda: app.results.get("a.zip") == "explicit")


def test_an_item_of_an_archive_that_can_no_longer_be_read_takes_a_verdict(
    add_archive, start, library
):
    path = add_archive("a.zip", one=[0.9])
    library.record_file(path, None, library.stored_path(path).sha256, "the disk failed")
    app = start()
    app.stop_polling()
    app.press("S")
    app.settle()
    assert app.results == {"one": "safe", "a.zip": "unexamined"}


def test_a_verdict_on_a_video_shows_although_its_item_keeps_the_file_held(add, start, library):
    library.drop_paths([cover := add("cover", 0.9)])
    item = Item("cover", library.record_of(next(library.former_paths())[1], cover).sha256)
    path = add("a.mp4", 0.9, holds_items=True)
    library.record_items(library.stored_path(path).sha256, Opening(True), [item])
    app = start()
    app.stop_polling()
    app.click_row("a.mp4")
    app.press("S")
    assert (app.stored()["a.mp4"].decision, app.results) == (
        "block",
        {"a.mp4": "safe", "cover": "suspected"},
    )


def test_the_items_of_an_inner_archive_are_listed_once(start, tmp_path):
    with zipfile.ZipFile(tmp_path / "inner.zip", "w") as inner:
        inner.writestr("deep.jpg", jpeg("green"))
    with zipfile.ZipFile(tmp_path / "outer.zip", "w") as outer:
        outer.write(tmp_path / "inner.zip", "old/inner.zip")
    app = start()
    app.scan(tmp_path / "outer.zip")
    assert app.column("Folder") == [str(tmp_path / "outer.zip" / "old" / "inner.zip")]
    app.press("E")
    assert app.stored()["outer.zip"].decision == "block"
