import subprocess
import sys

import pytest
from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtTest import QTest

from clips import number_on, numbered_shots, write_clip
from faulty_models import FragilePlayback
from gui.driving import children, pixels
from vidfilter.workers.tasks import Limits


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


@pytest.fixture
def start_with(add, start, monkeypatch):
    """Opens the window on a clip of this name and a good one; `app.frames` collects the times."""

    def open_window(name):
        monkeypatch.setattr("vidfilter_gui.tasks.player.StreamFrames", FragilePlayback)
        for file, score in ((name, 0.9), ("good.mp4", 0.5)):
            path = add(file, score)
            write_clip(path, numbered_shots([100 + len(file) + int(10 * score)]))
            add(file, score, content=path.read_bytes())
        app = start()
        app.frames = []
        app.pane.player.frame.connect(lambda seconds, image: app.frames.append(seconds))
        return app

    return open_window


def play(app, keys):
    app.press(keys)
    app.frames.clear()
    app.wait(lambda: app.frames)


@pytest.mark.parametrize(("name", "cause"), [("crash", "crashed"), ("hang", "timed out")])
def test_a_decoder_that_crashes_or_hangs_stops_only_its_video(start_with, monkeypatch, name, cause):
    if name == "hang":
        monkeypatch.setattr("vidfilter_gui.tasks.player._LIMITS", Limits(timeout_s=2))
    app = start_with(f"{name}.mp4")
    play(app, "Space")
    app.wait(lambda: not app.pane.player.playing)
    assert app.pane.notice.text().startswith("It cannot be played: ")
    assert cause in app.pane.notice.text()
    play(app, "E Space")
    assert (app.verdicts(), app.pane.notice.text()) == ({f"{name}.mp4": "explicit"}, "")


def test_a_hung_decoder_holds_up_neither_the_next_video_nor_closing(start_with, monkeypatch):
    monkeypatch.setattr("vidfilter_gui.tasks.player._LIMITS", Limits(timeout_s=3600))
    app = start_with("hang.mp4")
    for keys in ("Space", "J Space", "K Space"):
        play(app, keys)
        app.qtbot.wait(300)
    app.close()  # which checks that no process is left


def test_one_worker_serves_every_playback_and_lets_go_of_the_file(start_with, monkeypatch):
    monkeypatch.setattr("vidfilter_gui.tasks.player._STOP_GRACE_S", 60)  # for a busy machine
    before, app = children(), start_with("a.mp4")
    assert children() == before
    play(app, "Space")
    (worker,) = children() - before
    for keys in ("J Space", "K Space Space Space"):
        play(app, keys)
    app.press("Space")
    app.wait(lambda: not any(file.path.endswith(".mp4") for file in worker.open_files()))
    assert children() - before == {worker}


def test_the_windows_process_scans_and_plays_without_loading_a_decoder(library, examples):
    program = """
import sys
from pathlib import Path
from vidfilter.library import Library
from vidfilter_gui.qt_startup import start_application
from vidfilter_gui.main_window import MainWindow

application = start_application()
window = MainWindow(Library(Path(sys.argv[1])))
window.review.row_changed.connect(window.pane.toggle_play)
window.pane.player.frame.connect(application.quit)
for failed in (window.background.failed, window.pane.player.failed):
    failed.connect(lambda error: application.exit(1))
window.scanning.scan([Path(sys.argv[2])])
status = application.exec()
window.close()
print(status, "av" in sys.modules)
"""
    command = [sys.executable, "-c", program, library.path, examples / "clips" / "cat.mp4"]
    assert subprocess.check_output(command, text=True, timeout=300).split() == ["0", "False"]
