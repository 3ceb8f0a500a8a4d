import csv
import json
import shutil

from vidfilter import load_model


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
    assert app.message == "Scanned videos: 0 block, 0 review, 13 allow."

    app.press("Ctrl+L")
    assert "5 more explicit videos and 5 more safe videos" in app.dialog_text()
    app.press("Esc")
    while len(app.verdicts()) < 12:
        app.press(
            "N" if app.current_name == "unseen.mp4" else "E" if app.current_name in cats else "S"
        )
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
    learnt = app.decisions
    assert model.text().startswith("Model: reviews")
    flagged = {row.path.name for row in app.review.catalog.shown if row.label == "flagged"}
    assert {name for name in learnt if learnt[name] == "block"} == flagged == {*cats, "unseen.mp4"}

    app.window.menu_actions["save_model"].trigger()
    app.choose(tmp_path / "mine")
    app.settle()
    assert load_model(tmp_path / "mine.npz").extractor.stored
    app.press("Ctrl+B")
    app.settle()
    labels = {row.label for row in app.review.catalog.shown}
    assert (model.text(), labels) == ("Model: starter", {"clean"})
    app.window.menu_actions["choose_model"].trigger()
    app.choose(tmp_path / "mine.npz")
    app.settle()
    assert (model.text(), app.decisions) == ("Model: mine.npz", learnt)
    assert {row.path.name for row in app.review.catalog.shown if row.label == "flagged"} == flagged

    app.press("Ctrl+E Return")
    app.choose(tmp_path / "out")
    app.settle()
    with (tmp_path / "out.csv").open() as stream:
        exported = {row["path"]: row["decision"] for row in csv.DictReader(stream)}
    assert exported == {str(path): learnt[path.name] for path in videos.rglob("*.mp4")}

    held.mkdir()
    for answer, moved in (("Esc", set()), ("Ctrl+Return", {*cats, "unseen.mp4"} - {"cat1.mp4"})):
        app.click_row("cat1.mp4")
        app.press("S Ctrl+M")
        app.choose(held)
        assert "Quarantine 6 files?" in app.dialog_text()
        app.press(answer)
        app.settle()
        assert {path.name for path in held.iterdir()} == moved
    assert (app.current_name, app.review.current.path) == ("unseen.mp4", held / "unseen.mp4")
    app.press("Ctrl+Shift+M")
    assert "Restore 6 files?" in app.dialog_text()
    app.press("Ctrl+Return")
    app.settle()
    assert {str(path) for path in videos.rglob("*.mp4")} == set(exported)

    app.window.menu_actions["forget"].trigger()
    app.press("Ctrl+Return")
    assert set(app.stored()) == set(app.names) == set(learnt) - {"unseen.mp4"}
    assert (videos / "unseen.mp4").exists()


def test_an_export_agrees_with_a_slider_that_has_just_moved(add, start, tmp_path):
    add("a.mp4", 0.3, 0.1)
    app = start()
    app.press("Ctrl+E Down Return")
    app.window.rules.slider.setValue(20)
    app.choose(tmp_path / "frames.jsonl")
    app.settle()
    lines = (tmp_path / "frames.jsonl").read_text().splitlines()
    assert [json.loads(line)["positive"] for line in lines] == [True, False]


def test_a_model_that_needs_the_pictures_asks_for_a_rescan(add, start, library, tmp_path):
    add("a.mp4", 0.3)
    with library.writing() as db:
        db.execute("UPDATE models SET fingerprint = 'another', name = 'old.npz'")
    app = start()
    app.window.menu_actions["starter"].trigger()
    assert "A rescan is needed" in app.dialog_text()
    assert app.window.model.text() == "Model: starter"
    assert app.stored()["a.mp4"].model == "old.npz"
    app.press("Esc")
    app.window.menu_actions["choose_model"].trigger()
    app.choose(tmp_path / "a.mp4")
    assert "a.mp4 is not a vidfilter model" in app.dialog_text()


def test_forgetting_an_unreadable_folder_names_the_videos_in_it(add, start, library, tmp_path):
    (tmp_path / "locked").mkdir()
    inside = add("locked/a.mp4", 0.9)
    add("locked too.mp4", 0.9)
    library.record_file(inside.parent, None, None, "permission denied")
    app = start()
    app.click_row("locked")
    app.window.menu_actions["forget"].trigger()
    assert "Forget 2 files?" in app.dialog_text()
    assert str(inside) in app.dialog_text()
    app.press("Ctrl+Return")
    assert list(app.stored()) == ["locked too.mp4"]


def test_quarantine_names_an_unusual_rule_and_restore_marks_bans(app, tmp_path_factory, tmp_path):
    held = tmp_path_factory.mktemp("held")
    app.press("E Ctrl+M")
    app.choose(held)
    assert "Quarantine 2 files?" in app.dialog_text()
    assert "not the default" not in app.dialog_text()
    app.press("Esc - Ctrl+M")
    app.choose(held)
    assert "not the default: it is starter (threshold 0.59," in app.dialog_text()
    app.press("Ctrl+Return")
    app.settle()
    app.press("Ctrl+Shift+M")
    lines = app.dialog_text().splitlines()
    assert {f"{tmp_path / 'a.mp4'} (banned)", str(tmp_path / "b.mp4")} <= set(lines)
