import shutil
import zipfile

import av
import pytest
from PyQt5.QtWidgets import QApplication, QRadioButton

from clips import numbered_shots, write_clip
from gui.driving import pixels, sharp_pixels


def test_the_decision_in_words_and_the_box_that_fired(add, start, library):
    add("a.mp4", 0.9, 0.1, 0.1)
    add("b.mp4", 0.1, 0.2)
    seen = [("FACE_MALE", (0.1, 0.2, 0.5, 0.6)), ("", ()), ("", ())]
    library.record_scores(1, 1, [0.9, 0.1, 0.1], seen)
    app = start()
    why, picture = app.pane.why, app.pane.picture
    assert why.text() == (
        "Review: 1 of 3 keyframes reaches the threshold of 0.60, too few to block it."
    )
    assert picture.detection == ("FACE_MALE", 0.1, 0.2, 0.5, 0.6)
    app.press("E")
    assert why.text() == "Allow: its highest score, 0.20, is below 0.30."
    assert picture.detection is None
    app.press("K")
    assert why.text() == "Block: it was judged explicit."


def test_a_note_and_the_details_stay_plain_text(add, start, library):
    add("a.mp4", 0.9)
    other = add("b&amp;.mp4", 0.9, content="a.mp4")
    app = start()
    app.window.sync.reviewer = lambda: "Sam"
    app.press("I Ctrl+N")
    app.type("<b>see</b> case 7")
    app.press("Return Ctrl+Return")
    assert "A note needs a verdict" in app.dialog_text()
    dialog = QApplication.activeModalWidget()  # still open, for want of a verdict
    dialog.findChild(QRadioButton).click()
    app.press("Return")
    sha256 = app.stored()["a.mp4"].sha256
    (entry,) = library.history_of(sha256)
    assert (entry.verdict, entry.by, entry.note) == ("explicit", "Sam", "<b>see</b> case 7")
    app.wait(lambda: "Note: <b>see</b> case 7" in app.window.details.toPlainText())
    for fact in (sha256, str(other), "explicit, by Sam"):
        assert fact in app.window.details.toPlainText()
    assert app.pane.why.text().endswith("Note: <b>see</b> case 7")


@pytest.mark.parametrize("read_at_once", [100, 0])
def test_verdicts_on_items_reach_their_archive(add, add_archive, start, monkeypatch, read_at_once):
    monkeypatch.setattr("vidfilter_gui.controllers.review._MOST_ITEMS_READ_AT_ONCE", read_at_once)
    add_archive("a.zip", one=[0.1], two=[0.2, 0.9, 0.8])
    add("loose.mp4", 0.1, content="one")
    app = start()
    app.wait(lambda: app.review.keyframes)
    assert app.pane.why.text().startswith("Block: in its item two, 2 of 3 keyframes")
    assert (app.review.keyframe, app.pane.facts.text()[:8]) == (2, "Item two")
    app.press("Ctrl+Shift+S")
    assert (app.column(1), app.stored()["a.zip"].decision) == (["allow", "allow"], "allow")
    app.press("J E")
    assert app.column(1) == ["block", "block"]
    assert app.verdicts() == {"a.zip": "explicit", "loose.mp4": "explicit"}
    app.press("U U")
    assert [item.verdict for item in app.stored()["a.zip"].items] == [None, None]
    assert app.column(1) == ["block", "allow"]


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
    app.drop(folder)
    app.settle()
    app.review.go_to(str(folder / "a.mp4"))
    assert (app.cells, app.pane.buttons["safe"].text()) == (["a.mp4"], "3 Safe (S)")
    app.see_page()
    app.press("A")  # which leaves the other bytes, and brings them into view
    assert app.verdicts() == {"a.mp4": "safe", "same.mp4": "safe"}
    assert app.current_name == "b.mp4"
    app.press("U E")
    assert app.verdicts() == dict.fromkeys(("a.mp4", "b.mp4", "same.mp4"), "explicit")

    app.press("U Shift+W")
    app.review.go_to(str(folder / "a.mp4"))
    app.press("E")
    app.wait(lambda: "100% of what was judged explicit in a.mp4" in app.pane.why.text())
    app.wait(lambda: app.window.inspection.copy)
    app.press("M")
    copies = app.window.browser.copies
    assert copies.there.name.text() == "a.mp4 · judged explicit"
    assert copies.here.span.text().startswith("Shared: 0:00 to ")
    app.press("Shift+M")
    app.wait(lambda: app.pane.why.text().startswith("Allow"))
    app.press("U")
    app.wait(lambda: app.pane.why.text().startswith("Block"))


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


def test_a_box_is_drawn_only_if_its_score_reaches_a_threshold(add, start, library):
    add("a.mp4", 0.9, 0.1)
    library.record_scores(1, 1, [0.9, 0.1], [("FACE_MALE", (0.1, 0.2, 0.5, 0.6))] * 2)
    app = start()

    def has_box():
        return (pixels(app.pane.picture) == (0xFF, 0xD5, 0x4A)).all(axis=2).any()

    assert has_box()
    app.press("L")
    assert not has_box()
    app.window.sync.choose_rule(app.window.sync.rule.overridden(review_threshold=0.05))
    app.store_rule()
    assert has_box()
