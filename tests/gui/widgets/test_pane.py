from gui.driving import drag, sharp_pixels
from vidfilter.fs.elsewhere import upload_path


def test_an_upload_is_shown_by_its_id_and_judged_like_a_file(add, start, library):
    sha256 = library.record_at(file := add("a.mp4", 0.9, 0.9)).sha256
    library.record_upload(path := upload_path(sha256, "post-7"), sha256, 5, None)
    library.drop_paths([file])
    app = start()
    app.wait(lambda: "not kept" in app.pane.notice.text())
    assert (app.names, app.column("Folder")) == (["post-7"], ["Uploads"])
    assert app.column("Date") != [""]
    app.press("E")
    app.wait(lambda: library.record_at(path).verdict == "explicit")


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
    assert "without previews" in app.pane.picture.placeholder
    app.wait(lambda: "cannot be played" in app.pane.notice.text())
    app.press("3")
    assert app.results == {"part.mp4": "unexamined", "locked.mp4": "unexamined"}
    assert app.pane.why.text() == "Not read in full: it ends early. It may hold anything."
    app.press("J")
    assert "permission denied" in app.pane.why.text()
    assert not app.pane.buttons["safe"].isEnabled()


def test_a_fast_scan_is_marked_until_a_full_one_replaces_it(add, start):
    add("a.mp4", 0.1, fast=True)
    app = start()
    assert (app.pane.notice.text()[:9], app.column("Kind")) == ("Fast scan", ["Video 0:02, fast"])
    app.settle()  # or the window may check the file just as it is written again
    add("a.mp4", 0.1)
    app.wait(lambda: not app.pane.notice.isVisible())
    assert app.column("Kind") == ["Video 0:02"]


def test_a_keyframes_verdict_goes_to_the_marked_tile_after_a_drag(add, start):
    add("a.mp4", 0.9, 0.1, 0.1)
    app = start()
    strip = app.pane.strip
    app.wait(lambda: strip.visualRect(strip.model().index(2)).isValid())
    drag(strip, *(strip.visualRect(strip.model().index(n)).center() for n in (1, 2)))
    app.press("Shift+E")
    judged = [keyframe.verdict for keyframe in app.stored()["a.mp4"].keyframes]
    assert judged.index("explicit") == strip.currentIndex().row() == 1
