from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QImage, QPainter

from gui.driving import drag, pixels, sharp_pixels
from vidfilter_gui.widgets.keyframe_grid import Tile, _paint_caption


def test_a_long_caption_stops_short_of_the_score_and_its_mark(qtbot):
    def painted(caption, width):
        image = QImage(width, 20, QImage.Format_RGB32)
        image.fill(Qt.white)
        with QPainter(image) as painter:
            _paint_caption(painter, QRectF(image.rect()), Tile(None, caption, "0.81", "", True))
        return pixels(image)

    for width in range(100, 130):
        bare = painted("", width)
        mark = (bare < 255).any(axis=(0, 2)).argmax()
        assert (painted("H" * 80, width)[:, mark:] == bare[:, mark:]).all()


def test_files_in_trouble_show_their_cause(add, start, library, tmp_path):
    add("gone.mp4", 0.9, 0.9).unlink()
    add("changed.mp4", 0.8).write_text("other content")
    add("no pictures.mp4", 0.7, thumbnails=False)
    add("part.mp4", 0.1, status="partial", message="it ends early")
    library.record_file(tmp_path / "locked.mp4", None, None, "permission denied")
    app = start()
    app.wait(lambda: "The file has gone" in app.pane.notice.text())
    app.press("R")
    app.wait(lambda: sharp_pixels(app.pane.strip) > 100)
    app.press("J")
    app.wait(lambda: "may have changed" in app.pane.notice.text())
    app.press("J Space")
    assert "without thumbnails" in app.pane.picture.placeholder
    app.wait(lambda: "cannot be played" in app.pane.notice.text())
    app.press("5")
    assert app.decisions == {"part.mp4": "review", "locked.mp4": "review"}
    assert (app.column(6), app.table.isColumnHidden(6)) == (
        ["it ends early", "permission denied"],
        False,
    )
    assert app.pane.notice.text() == "Read in part: it ends early"
    assert app.pane.why.text().endswith("so it cannot be called clean.")
    app.press("J")
    assert app.pane.notice.text().endswith("permission denied")
    assert not app.pane.buttons["safe"].isEnabled()


def test_a_fast_scan_is_marked_until_a_full_one_replaces_it(add, start):
    add("a.mp4", 0.1, fast=True)
    app = start()

    def name_cell():
        cell = app.table.visualRect(app.table.model().index(0, 0))
        return pixels(app.table.viewport().grab(cell).toImage())

    app.settle()
    assert app.pane.notice.text().startswith("Fast scan")
    assert "Fast scan" in app.table.model().index(0, 0).data(Qt.ToolTipRole)
    marked = name_cell()
    add("a.mp4", 0.1)
    app.wait(lambda: not app.pane.notice.isVisible())
    assert (marked != name_cell()).any()


def test_a_keyframes_verdict_goes_to_the_marked_tile_after_a_drag(add, start):
    add("a.mp4", 0.9, 0.1, 0.1)
    app = start()
    strip = app.pane.strip
    app.wait(lambda: strip.visualRect(strip.model().index(2)).isValid())
    drag(strip, *(strip.visualRect(strip.model().index(n)).center() for n in (1, 2)))
    app.press("Shift+E")
    judged = [keyframe.verdict for keyframe in app.stored()["a.mp4"].keyframes]
    assert judged.index("explicit") == strip.currentIndex().row() == 1
