import shutil

from PyQt5.QtWidgets import QApplication, QTreeWidget

from classifiers import write_classifier
from vidfilter.operations.models import add_model


def test_scan_review_learn_and_go_back(start, examples, tmp_path):
    videos = shutil.copytree(examples / "train", tmp_path / "videos")
    shutil.copy(examples / "clips" / "cat.mp4", videos / "unseen.mp4")
    cats = {f"cat{number}.mp4" for number in range(1, 7)}
    app = start()
    model = app.window.model
    app.press("Ctrl+O")
    app.choose(videos)
    app.settle()
    app.press("Return Ctrl+L")
    assert "Confirm 5 more as explicit and 5 more as safe" in app.dialog_text()
    app.press("Esc")
    while len(app.verdicts()) < 12:
        name = app.current_name
        app.press("N" if name == "unseen.mp4" else "E" if name in cats else "S")
    assert "12 files, which is enough to learn from" in app.advice

    app.window.advice.button.click()
    assert "vidfilter " not in app.dialog_text()  # no command
    starter = QApplication.activeModalWidget().findChild(QTreeWidget).topLevelItem(0)
    assert [starter.text(column) for column in range(3)] == ["Current: starter", "6 of 6", "0 of 6"]
    app.press("Return")  # which keeps the current model
    app.settle()
    assert model.text() == "Model: starter"
    app.press("Ctrl+L")
    app.click_button("Use the new model")
    app.settle()
    assert (model.text()[:14], app.row("unseen.mp4").peak > 0.5) == ("Model: reviews", True)
    app.press("Ctrl+U")
    app.click_button("Use it")  # the one before comes first
    app.settle()
    assert (model.text(), app.row("unseen.mp4").peak < 0.3) == ("Model: starter", True)


def test_an_added_classifier_is_offered(app, tmp_path):
    source = write_classifier(tmp_path / "source", ("red", "green", "blue"))
    add_model(str(source), ["red", "blue"], "colours")
    app.press("Ctrl+U")
    assert "starter is in use" in app.dialog_text()
    app.press("Down Ctrl+Return")
    app.settle()
    assert (app.window.model.text(), {*app.results.values()}) == ("Model: colours", {"suspected"})


def test_a_model_that_needs_the_pictures_asks_for_a_rescan(add, start, library, tmp_path):
    add("a.mp4", 0.3)
    with library.writing() as db:
        db.execute("UPDATE models SET fingerprint = 'another', name = 'old.npz'")
    app = start()
    app.press("Ctrl+U")
    app.click_button("Use it")
    app.settle()
    assert "A rescan is needed" in app.dialog_text()
    assert (app.window.model.text(), app.stored()["a.mp4"].model) == ("Model: starter", "old.npz")
    app.press("Esc Ctrl+U")
    app.click_button("From a file")
    app.choose(tmp_path / "a.mp4")
    assert "a.mp4 is not a vidfilter model" in app.dialog_text()
