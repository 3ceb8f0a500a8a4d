from dataclasses import replace

import pytest
from PyQt5.QtWidgets import QApplication

import library_fixtures
from gui.actions.advice_line import advice
from gui.actions.colour_words import COLOURS, ColourWords, jpeg
from vidfilter.extractors import embedding
from vidfilter.operations import search
from vidfilter_gui.actions.embedder_actions import EMBED_BUTTON


@pytest.fixture
def installs(monkeypatch):
    """Puts the embedder of colours in SigLIP 2's place, and lists the sources it came from."""
    sources, colours = [], ColourWords()
    for module in (embedding, search):
        monkeypatch.setattr(module, "EMBEDDER", colours)
    monkeypatch.setattr(embedding, "is_installed", lambda: bool(sources))
    monkeypatch.setattr(embedding, "install", lambda source, on_progress: sources.append(source))
    return sources


def test_a_description_offers_the_embedder_and_is_then_searched(installs, library, start, tmp_path):
    def add(name, colour):
        (tmp_path / name).write_text(name)
        vectors = library_fixtures.signatures(1, 0)
        library_fixtures.record(library, tmp_path / name, name * 64, [0.1], vectors, [jpeg(colour)])

    for name, colour in zip("abc", COLOURS, strict=True):
        add(name, colour)
    app = start()
    app.press("/")
    app.type("blue\r")
    app.settle()
    assert "needs the embedder" in advice(app)
    app.window.offers.offers["advice"].buttons[EMBED_BUTTON].click()
    assert "Download the embedder (1,536 MB)?" in app.dialog_text()
    assert installs == []
    app.press("Ctrl+Return")
    app.settle()
    assert (app.review.catalog.ranked, len(app.names)) == (None, 3)
    app.window.offers.offers["advice"].buttons["Search again"].click()
    app.settle()
    assert (installs, advice(app), app.names[0]) == ([None], "", "c")
    assert "description" in app.window.filters.search.placeholderText()
    app.press("E")
    assert app.verdicts() == {"c": "explicit"}

    add("d", "red")  # as a scan would that began before the embedding
    (tmp_path / "query.jpg").write_bytes(jpeg("green"))
    app.drop(tmp_path / "query.jpg", on=app.window.filters.search)
    app.settle()
    assert (app.review.catalog.ranked.title, app.names[0]) == ("Similar to query.jpg", "b")
    assert advice(app) == "Not searched, for want of embeddings: 1 video."

    app.press("Backspace /")
    app.type(f"{tmp_path.name}\r")
    assert (app.review.catalog.ranked, "in their paths" in advice(app)) == (None, True)
    app.press("Shift+F4")
    app.settle()
    assert not library.get_setting("embed")


def test_a_folder_without_the_embedder_is_refused_with_the_cause(app, tmp_path):
    app.press("F4")
    app.dialog_text()
    QApplication.activeModalWidget().others["From a &folder…"].click()
    app.choose(tmp_path)
    app.settle()
    assert "That did not work" in app.dialog_text()
    assert not embedding.is_installed()


def test_learning_is_offered_once_enough_is_reviewed_and_then_what_teaches_most(add, start):
    for number in range(5):
        add(f"high{number}.mp4", 0.9 + number / 100)
        add(f"low{number}.mp4", 0.1 + number / 100)
    add("sure.mp4", 0.0)
    add("unsure.mp4", 0.5)
    app = start()
    app.window.settings.set_preferences(replace(app.window.settings.preferences, suggest=True))
    app.press("E E E E E N S S S S S")
    app.wait(lambda: "10 files, which is enough to learn from" in advice(app))
    app.window.offers.offers["advice"].buttons["Learn… (Ctrl+L)"].click()
    assert "Use the model learnt" in app.dialog_text()
    app.press("Ctrl+Return")
    app.settle()
    assert "least sure" in advice(app)
    app.press("Ctrl+T")
    app.settle()
    assert (app.names, advice(app)) == (["unsure.mp4", "sure.mp4"], "")
