from PyQt5.QtWidgets import QApplication, QLineEdit

from classifiers import write_classifier
from vidfilter.scorers.classifier import added_names


def test_add_a_classifier_rescore_with_it_and_go_back(app, tmp_path):
    source = write_classifier(tmp_path / "source", ("red", "green", "blue"))
    before = app.decisions
    app.press("Ctrl+U")
    assert "Choose a model" in app.dialog_text()
    QApplication.activeModalWidget().others["&Add…"].click()
    assert "Add a published classifier" in app.dialog_text()
    fields = QApplication.activeModalWidget().findChildren(QLineEdit)
    for field, text in zip(fields, (str(source), "red, blue", "colours"), strict=True):
        field.setText(text)
    app.press("Ctrl+Return")
    app.settle()
    assert "Choose a model" in app.dialog_text()
    app.press("Ctrl+Return")
    app.settle()
    assert app.window.model.text() == "Model: colours"
    assert set(app.decisions.values()) == {"block"} != set(before.values())
    app.press("Ctrl+B")
    app.settle()
    assert app.decisions == before

    app.press("Ctrl+U")
    app.dialog_text()
    remove = QApplication.activeModalWidget().others["&Remove…"]
    assert not remove.isEnabled()  # on the starter
    app.press("Down")
    remove.click()
    assert "Remove colours?" in app.dialog_text()
    assert added_names() == ["colours"]
    app.press("Ctrl+Return")
    app.settle()
    assert added_names() == []
