import pytest
from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtTest import QTest

from clips import number_on, numbered_shots, write_clip
from gui.driving import pixels


def test_playback_starts_at_the_click_and_stays_behind_the_blur(add, start, tmp_path):
    for name, score in (("a.mp4", 0.9), ("b.mp4", 0.5)):
        write_clip(add(name, score, score, score), numbered_shots([50, 50, 50]))
    app = start()
    picture, timeline, player = app.pane.picture, app.pane.timeline, app.pane.player
    frames = []
    player.frame.connect(lambda seconds, image: frames.append((seconds, image)))

    def sharpest_edge():
        shown = pixels(picture)[3:-60, picture.width() // 4 : -picture.width() // 4]
        return abs(shown[:, 3:] - shown[:, :-3]).max()

    QTest.mouseClick(timeline, Qt.LeftButton, pos=QPoint(int(timeline.plot().width() * 0.425), 9))
    app.wait(lambda: len(frames) >= 3)
    assert frames[0][0] == pytest.approx(2.55, abs=0.02)
    assert number_on(pixels(frames[0][1])) == 63
    assert (app.review.keyframe, sharpest_edge() < 20) == (1, True)
    app.press("R")
    assert sharpest_edge() > 50
    app.press("Space")
    paused_s = frames[-1][0]
    frames.clear()
    app.qtbot.wait(150)
    assert frames == []
    app.press("Space")
    app.wait(lambda: frames)
    assert frames[0][0] == pytest.approx(paused_s)
    app.press("J")
    frames.clear()
    app.qtbot.wait(150)
    assert (frames, player.playing, app.review.blur.revealed) == ([], False, False)
    app.press("Right Right Space")
    app.wait(lambda: not player.playing)
    assert frames[0][0] == pytest.approx(4)
    app.press("Space")  # from the start again, and still playing when the window closes
    app.wait(lambda: frames[-1][0] < 1)
