import hashlib

import library_fixtures
from gui.actions.colour_words import COLOURS, ColourWords, jpeg
from vidfilter.extractors import embedding
from vidfilter.operations import search


def test_a_description_offers_the_embedder_and_is_then_searched(
    library, start, tmp_path, monkeypatch
):
    installs, embedder = [], ColourWords()
    for module in (embedding, search):
        monkeypatch.setattr(module, "EMBEDDER", embedder)
    monkeypatch.setattr(embedding, "is_installed", lambda: bool(installs))
    monkeypatch.setattr(embedding, "install", lambda source, on_progress: installs.append(source))

    def add(name, colour):
        (tmp_path / name).write_text(name)
        vectors, sha256 = (
            library_fixtures.signatures(1, 0),
            hashlib.sha256(name.encode()).hexdigest(),
        )
        library_fixtures.record(library, tmp_path / name, sha256, [0.1], vectors, [jpeg(colour)])

    for name, colour in zip("abc", COLOURS, strict=True):
        add(name, colour)
    app = start()
    app.press("/")
    app.type("blue\r")
    assert "needs the embedder" in app.advice
    app.window.advice.button.click()
    assert ("Download the embedder (1,536 MB)?" in app.dialog_text(), installs) == (True, [])
    app.press("Ctrl+Return")
    app.wait(lambda: app.window.sync.embedded and app.advice.startswith("The library is embedded"))
    add("d", "red")  # as a scan would that began before the embedding
    app.press("/ Return")
    app.settle()
    assert (installs, app.names[0]) == ([None], "c")
    assert "1 were not searched" in app.window.browser.title.text()
    app.press("E")
    assert app.verdicts() == {"c": "explicit"}

    app.press("Backspace /")
    app.type(f"{tmp_path.name}\r")
    assert (app.catalog.view.ranked, "in their names" in app.advice) == (None, True)
