from PyQt5.QtCore import QProcess

from vidfilter.library import Library


def test_a_library_opens_in_another_window_and_another_file_does_not(app, tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(QProcess, "startDetached", lambda *call: not started.append(call[1][-1]))
    app.press("Ctrl+Shift+N")
    app.choose(tmp_path / "case 7")
    app.settle()
    Library(tmp_path / "case 7.db").close()
    app.press("Ctrl+Shift+L")
    app.choose(tmp_path / "a.mp4")
    assert "That did not work" in app.dialog_text()
    assert started == [f"--db={tmp_path / 'case 7.db'}"]
