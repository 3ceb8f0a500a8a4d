import shutil

from PyQt5.QtCore import Qt
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication, QTreeWidget

from classifiers import GREEN, RED, write_classifier
from clips import write_clip
from library_fixtures import signatures
from vidfilter.extractors import hub
from vidfilter.operations import models
from vidfilter.operations.models import add_model
from vidfilter.scorers.model_file import write_model
from vidfilter.scorers.svm import SvmModel
from vidfilter_gui.widgets.second_opinions import PUBLISHED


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


def tick(name):
    tree = QApplication.activeModalWidget().findChild(QTreeWidget)
    (row,) = tree.findItems(name, Qt.MatchExactly)
    tree.setCurrentItem(row)
    QTest.keyClick(tree, Qt.Key_Space)
    return [row.text(column) for column in range(1, 4)]


def test_a_published_classifier_becomes_a_second_opinion_in_one_step(start, tmp_path, monkeypatch):
    source, asked = write_classifier(tmp_path / "source"), []

    def from_hub(repository):
        asked.append(repository)
        return f"{repository}@0", *models._from_folder(source)[1:]

    monkeypatch.setattr(models, "_from_hub", from_hub)
    (videos := tmp_path / "videos").mkdir()
    write_clip(videos / "late.mp4", [GREEN] * 50 + [RED] * 50)
    write_clip(videos / "green.mp4", [GREEN] * 5)
    app = start()
    app.scan(videos)
    assert app.row("late.mp4").peak_keyframe == 0
    app.press("Ctrl+Shift+U")
    assert "huggingface.co" in app.dialog_text()
    assert tick("marqo") == ["22 MB", "Apache-2.0", "Marqo/nsfw-image-detection-384"]
    app.click_button("Use those ticked")
    app.settle()
    assert (asked, app.window.model.text()) == ([PUBLISHED[0].repository], "Model: starter + marqo")
    assert (app.row("late.mp4").standing, app.row("green.mp4").standing) == ("possible", "nothing")
    review, pane = app.window.review, app.window.pane
    review.show(app.row("green.mp4"))
    review.show(app.row("late.mp4"))
    assert review.keyframe == app.row("late.mp4").peak_keyframe == 1
    assert "second opinion marqo scored it 0.9" in pane.why.text()
    assert (pane.facts.text()[:12], pane.second_facts.text()[:10]) == ("starter: 0.0", "marqo: 0.9")

    app.press("Ctrl+Shift+U")
    app.dialog_text()
    assert tick("marqo") == ["", "", "Marqo/nsfw-image-detection-384"]
    app.click_button("Use those ticked")
    app.settle()
    assert (app.window.model.text(), app.row("late.mp4").standing) == ("Model: starter", "nothing")
    assert (len(asked), pane.second_facts.isVisible()) == (1, False)


def test_a_failed_download_is_explained_and_changes_nothing(app, monkeypatch):
    def cut(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(hub.huggingface_hub.HfApi, "model_info", cut)
    before = app.results
    app.press("Ctrl+Shift+U")
    app.dialog_text()
    tick("falconsai")
    app.click_button("Use those ticked")
    assert "Falconsai/nsfw_image_detection failed: the hub is out of reach" in app.dialog_text()
    assert (app.window.model.text(), app.results) == ("Model: starter", before)


def test_a_model_file_can_be_a_second_opinion(app, tmp_path):
    eager = SvmModel.on_signatures(signatures(1, 0), [0], intercept=5)
    write_model(eager, tmp_path / "<b>eager.npz")
    app.press("Ctrl+Shift+U")
    app.click_button("Add a file")
    app.choose(tmp_path / "<b>eager.npz")
    app.settle()
    app.window.review.show(app.row("d.mp4"))
    assert "second opinion <b>eager.npz scored it 0.99" in app.window.pane.why.text()
