import shutil
import zipfile

import av
import pytest
from PyQt5.QtWidgets import QApplication, QComboBox

from clips import numbered_shots, write_clip
from gui.driving import sharp_pixels
from vidfilter.rules import Rule
from vidfilter.standings import WORDS


def test_the_result_is_in_plain_words_and_the_scores_stand_apart(add, start):
    add("a.mp4", 0.9, 0.1, 0.1)
    add("b.jpg", 0.309, format="JPEG picture")
    app = start()
    pane = app.pane
    assert pane.standing.standing == "possible"
    assert pane.why.text().startswith("A part of it scores high, but too little for the vote.")
    assert pane.facts.text() == "Score 0.90 here. 1 of 3 keyframes reaches 0.6 (possible from 0.3)"
    app.press("E")
    assert pane.facts.text() == "Score 0.30 (possible from 0.3, suspected from 0.6)"
    assert pane.why.text() == WORDS["possible"].meaning
    app.press("K")
    app.settle()
    assert pane.why.text() == "Sam judged it explicit."


def test_a_note_and_the_details_stay_plain_text(add, start, library):
    add("a.mp4", 0.9)
    other = add("b&amp;.mp4", 0.9, content="a.mp4")
    app = start()
    app.press("I Ctrl+N")
    app.type("<b>see</b> case 7")
    app.press("Return Ctrl+Return")
    assert "A note needs a verdict" in app.dialog_text()
    dialog = QApplication.activeModalWidget()  # still open, for want of a verdict
    dialog.findChild(QComboBox).setCurrentIndex(0)
    app.press("Return")
    sha256 = app.stored()["a.mp4"].sha256
    (entry,) = library.history_of(sha256)
    assert (entry.verdict, entry.by, entry.note) == ("explicit", "Sam", "<b>see</b> case 7")
    app.wait(lambda: "Note: <b>see</b> case 7" in app.window.details.toPlainText())
    for fact in (sha256, str(other), "explicit, by Sam"):
        assert fact in app.window.details.toPlainText()
    assert app.pane.why.text().endswith("Note: <b>see</b> case 7")


def test_an_item_plays_and_zooms_at_full_resolution(add_archive, start, tmp_path):
    write_clip(tmp_path / "clip.mp4", numbered_shots([50]))
    with zipfile.ZipFile(add_archive("a.zip", clip=[0.9]), "w") as archive:
        archive.write(tmp_path / "clip.mp4", "clip")
    with av.open(tmp_path / "clip.mp4") as clip:
        width = clip.streams.video[0].width
    app, frames = start(wall=True), []
    app.pane.player.frame.connect(lambda seconds, image: frames.append(seconds))
    app.press("Space")
    app.wait(lambda: frames or "cannot be played" in app.pane.notice.text())
    assert frames
    app.press("Z")
    zoom = app.window.browser.zoom
    assert (zoom.isVisible(), sharp_pixels(app.window)) == (True, 0)
    app.wait(lambda: not zoom.player.playing)
    assert zoom.title.startswith(f"{width} ")
    app.press("Shift+Z")
    assert zoom.target().width() == pytest.approx(width)
    app.press("Backspace")
    assert app.wall.isVisible()


def test_copies_share_a_cell_and_follow_a_verdict_until_the_match_is_rejected(
    start, examples, tmp_path
):
    (folder := tmp_path / "videos").mkdir()
    for name in ("a.mp4", "same.mp4"):
        shutil.copy(examples / "clips" / "morning.mp4", folder / name)
    (folder / "b.mp4").write_bytes((folder / "a.mp4").read_bytes() + b"\0\0\0\x08free")
    app = start(wall=True)
    app.scan(folder)
    app.review.go_to(app.row("a.mp4"))
    assert (app.names, app.pane.buttons["safe"].text()) == (["a.mp4"], "3 Safe (S)")
    app.see_page()
    app.press("A")  # which leaves the other bytes, and brings them into view
    assert app.verdicts() == {"a.mp4": "safe", "same.mp4": "safe"}
    assert app.current_name == "b.mp4"
    app.press("U")
    app.settle()
    app.press("E")
    assert app.verdicts() == dict.fromkeys(("a.mp4", "b.mp4", "same.mp4"), "explicit")

    app.press("U Shift+W")
    app.settle()
    app.review.go_to(app.row("a.mp4"))
    app.press("E")
    app.wait(lambda: "It looks like a.mp4, which is confirmed explicit" in app.pane.why.text())
    app.wait(lambda: app.window.inspection.copy)
    app.press("M")
    copies = app.window.browser.copies
    assert copies.there.name.text() == "a.mp4 · Confirmed explicit"
    assert copies.here.span.text().startswith("Shared: 0:00 to ")
    app.press("Shift+M")
    assert "Are these two different?" in app.dialog_text()
    app.press("Ctrl+Return")
    app.wait(lambda: app.results["b.mp4"] == "nothing")


def test_the_orders_by_similarity_and_by_arrival(add, start):
    for name, score in zip("abcde", (0.30, 0.02, 0.31, 0.01, 0.15), strict=True):
        add(f"{name}.mp4", score)  # made-up signatures are alike when the scores are
    app = start()
    app.press("Shift+O")
    app.settle()
    order = "".join(name[0] for name in app.names)
    assert [abs(order.index(one) - order.index(other)) for one, other in ("ac", "bd")] == [1, 1]
    add("new.mp4", 0.0)
    app.press("Y")
    app.wait(lambda: app.names[0] == "new.mp4")


def test_copies_that_are_confirmed_together_keep_their_cell_and_its_place(
    add, start, library, examples, tmp_path
):
    (folder := tmp_path / "videos").mkdir()
    clip = (examples / "clips" / "morning.mp4").read_bytes()
    (folder / "a.mp4").write_bytes(clip)
    (folder / "b.mp4").write_bytes(clip + b"\0\0\0\x08free")
    add("first.mp4", 0.9, rule=Rule(0.6, review_threshold=0))
    app = start(wall=True)
    app.scan(folder)
    app.press("2 Right E")
    app.settle()
    app.window.sync.refresh()
    app.settle()
    assert app.names == ["first.mp4", "a.mp4"]
    app.click_cell("a.mp4")
    app.press("Ctrl+M")
    assert "Quarantine 2 files?" in app.dialog_text()
