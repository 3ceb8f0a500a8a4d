import hashlib

from clips import numbered_shots, write_clip
from data_set_files import blue, read
from disk_images import e01, fat


def test_an_e01_is_scanned_played_listed_and_handed_over(start, tmp_path, tmp_path_factory):
    clip = write_clip(tmp_path / "clip.mp4", numbered_shots([10, 10])).read_bytes()
    raw = fat(tmp_path / "a.dd", {"clip.mp4": clip, "gone.jpg": blue()}, ["gone.jpg"])
    image = e01(raw, tmp_path / "a.E01")
    app = start()
    app.press("Ctrl+Shift+O")
    app.type("Card\r")
    app.choose(image)
    app.settle()
    app.review.clear_filters()
    (deleted,) = set(app.names) - {"clip.mp4"}
    assert deleted.startswith("deleted")

    app.click_row("clip.mp4")
    app.press("I")
    app.wait(lambda: "Card" in app.window.details.toPlainText())
    assert hashlib.md5(clip).hexdigest() in app.window.details.toPlainText()
    assert "Modified" in app.window.details.toPlainText()
    times = []
    app.pane.player.frame.connect(lambda time_s, frame: times.append(time_s))
    app.press("Space")
    app.wait(lambda: len(times) > 1)

    (known := tmp_path / "known.txt").write_text(hashlib.sha1(blue()).hexdigest())
    app.press("E Ctrl+H")
    app.click_button("explicit list")
    app.choose(known)
    app.settle()
    assert "It matches 1" in app.dialog_text()
    app.press("Return")
    assert (app.row(deleted).standing, app.row("clip.mp4").standing) == ("listed", "explicit")

    app.press("Ctrl+K Return")
    app.choose(to := tmp_path_factory.mktemp("out"))
    assert "Copy 1 file" in app.dialog_text()
    app.press("Ctrl+Return")
    app.settle()
    assert read(to / "Card") == {"a.E01/clip.mp4": clip}

    app.press("Ctrl+H")
    app.click_button("Remove")
    app.click_button("Remove")
    app.settle()
    assert app.row(deleted).standing == "nothing"
