"""Real videos through the real window."""

import csv
import json
import shutil

import pytest
from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtTest import QTest

from clips import number_on, numbered_shots, write_clip
from gui.driving import children, pixels
from vidfilter import load_model
from vidfilter.rules import Rule
from vidfilter_gui.jobs import time_left


def test_scan_review_learn_go_back_export_quarantine_and_forget(start, examples, tmp_path):
    videos, held = shutil.copytree(examples / "train", tmp_path / "videos"), tmp_path / "held"
    shutil.copy(examples / "clips" / "cat.mp4", videos / "unseen.mp4")
    cats = {f"cat{number}.mp4" for number in range(1, 7)}
    app = start()
    model = app.window.model
    app.press("Ctrl+O")
    app.choose(videos)
    assert app.window.welcome.heading.text() == "Scanning…"
    app.settle()
    assert app.message == "Scanned videos: 13 clean."

    app.press("Ctrl+L")
    assert "5 more explicit videos and 5 more safe videos" in app.dialog_text()
    app.press("Esc")
    while len(app.verdicts()) < 12:
        app.press("N" if app.on_show == "unseen.mp4" else "E" if app.on_show in cats else "S")
    app.press("E U")
    assert {name for name, verdict in app.verdicts().items() if verdict == "explicit"} == cats

    app.press("Ctrl+L")
    assert "6 of 6\n0 of 6" in app.dialog_text()  # the starter's misses and false alarms
    app.press("Return")  # which keeps the current model
    app.settle()
    assert model.text() == "Model: starter"
    app.press("Ctrl+L")
    app.dialog_text()
    app.press("Ctrl+Return")
    app.settle()
    learnt = app.labels
    assert model.text().startswith("Model: reviews")
    assert {name for name, label in learnt.items() if label == "flagged"} == {*cats, "unseen.mp4"}

    app.window.commands["save_model"].trigger()
    app.choose(tmp_path / "mine")
    app.settle()
    assert load_model(tmp_path / "mine.npz").reads_signatures
    app.press("Ctrl+B")
    app.settle()
    assert (model.text(), set(app.labels.values())) == ("Model: starter", {"clean"})
    app.window.commands["choose_model"].trigger()
    app.choose(tmp_path / "mine.npz")
    app.settle()
    assert (model.text(), app.labels) == ("Model: mine.npz", learnt)

    app.press("Ctrl+Shift+V")
    app.choose(tmp_path / "out")
    app.settle()
    with (tmp_path / "out.csv").open() as stream:
        exported = {row["path"]: row["label"] for row in csv.DictReader(stream)}
    assert exported == {str(path): learnt[path.name] for path in videos.rglob("*.mp4")}

    held.mkdir()
    for answer, moved in (("Esc", set()), ("Ctrl+Return", {*cats, "unseen.mp4"} - {"cat1.mp4"})):
        app.click_row("cat1.mp4")
        app.press("S Ctrl+M")
        app.choose(held)
        assert "Quarantine 6 videos?" in app.dialog_text()
        app.press(answer)
        app.settle()
        assert {path.name for path in held.iterdir()} == moved
    assert (app.on_show, app.review.current.path) == ("unseen.mp4", str(held / "unseen.mp4"))
    app.press("Ctrl+Shift+M")
    assert "Restore 6 videos?" in app.dialog_text()
    app.press("Ctrl+Return")
    app.settle()
    assert {str(path) for path in videos.rglob("*.mp4")} == set(exported)

    app.window.commands["forget"].trigger()
    app.press("Ctrl+Return")
    assert set(app.stored()) == set(app.names) == set(learnt) - {"unseen.mp4"}
    assert (videos / "unseen.mp4").exists()


def test_an_export_agrees_with_a_slider_that_has_just_moved(add, start, tmp_path):
    add("a.mp4", 0.3, 0.1)
    app = start()
    app.press("Ctrl+Shift+F")
    app.window.rules.slider.setValue(20)
    app.choose(tmp_path / "frames.jsonl")
    app.settle()
    lines = (tmp_path / "frames.jsonl").read_text().splitlines()
    assert [json.loads(line)["positive"] for line in lines] == [True, False]


def test_a_rule_chosen_during_a_scan_holds_for_its_results(add, start, examples):
    add("a.mp4", 0.3)
    app = start()
    app.drop(examples / "clips" / "cat.mp4")
    app.wait(lambda: app.window.scans.lines[0].bar.maximum())  # it has taken the old rule
    app.window.rules.slider.setValue(0)
    assert {name: result.rule for name, result in app.stored().items()} == dict.fromkeys(
        ("a.mp4", "cat.mp4"), Rule(0)
    )
    assert app.labels["cat.mp4"] == "flagged"


def test_a_model_that_needs_the_pictures_asks_for_a_rescan(add, start, library, tmp_path):
    add("a.mp4", 0.3)
    with library.writing() as db:
        db.execute("UPDATE models SET fingerprint = 'another', name = 'old.npz'")
    app = start()
    app.window.commands["starter"].trigger()
    assert "A rescan is needed" in app.dialog_text()
    assert app.window.model.text() == "Model: old.npz (next scan: starter)"
    app.press("Esc")
    app.window.commands["choose_model"].trigger()
    app.choose(tmp_path / "a.mp4")
    assert "a.mp4 is not a vidfilter model" in app.dialog_text()


def test_a_drop_never_asks_the_source_to_delete_and_says_what_it_found(start, tmp_path):
    folder = tmp_path / "100% #1"
    folder.mkdir()
    (folder / "notes.txt").touch()
    app = start()
    assert app.drop(folder).dropAction() == Qt.CopyAction
    app.settle()
    assert app.message == "No videos were found in 100% #1. Passed over 1 other file."
    app.drop(tmp_path / "missing")
    assert "No such file or folder" in app.dialog_text()


@pytest.mark.parametrize("keys", ["Ctrl+.", "Ctrl+Q"])
def test_cancelling_or_closing_ends_a_scans_workers(start, examples, keys):
    before, app = children(), start()
    app.drop(examples / "train")
    app.drop(examples / "clips")
    assert app.window.scans.lines[1].text.text() == "Waiting: Scanning clips"
    app.wait(lambda: children() - before)
    app.press(keys)
    if app.window.isVisible():
        assert len(app.stored()) < 12
        assert app.message == "Cancelled: Scanning train"
    assert children() <= before


def test_playback_starts_at_the_click_and_stays_behind_the_blur(add, start, tmp_path):
    for name, score in (("a.mp4", 0.9), ("b.mp4", 0.5)):
        write_clip(add(name, score, score, score), numbered_shots([50, 50, 50]))
    app = start()
    stage, timeline, player = app.pane.stage, app.pane.timeline, app.pane.player
    frames = []
    player.frame.connect(lambda seconds, image: frames.append((seconds, image)))

    def sharpest_edge():
        picture = pixels(stage)[3:-60, stage.width() // 4 : -stage.width() // 4]
        return abs(picture[:, 3:] - picture[:, :-3]).max()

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
    assert (frames, player.playing, app.review.veil.revealed) == ([], False, False)
    app.press("Right Right Space")
    app.wait(lambda: not player.playing)
    assert frames[0][0] == pytest.approx(4)
    app.press("Space")  # from the start again, and still playing when the window closes
    app.wait(lambda: frames[-1][0] < 1)


@pytest.mark.parametrize(
    ("fraction", "elapsed_s", "text"),
    [
        (0, 9, ""),
        (0.5, 21, "about 20 seconds left"),
        (0.5, 58, "about 1 minute left"),
        (0.1, 600, "about 1 h 30 min left"),
    ],
)
def test_time_left(fraction, elapsed_s, text):
    assert time_left(fraction, elapsed_s) == text
