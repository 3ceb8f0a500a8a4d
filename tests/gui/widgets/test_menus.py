from collections import Counter

from PyQt5.QtGui import QKeySequence


def test_every_entry_has_a_key_of_its_own_and_is_listed(app):
    entries = [entry for _, entries in app.window.menu_actions.entries() for entry in entries]
    keys = [QKeySequence(key).toString() for entry in entries for key in entry.keys.split()]
    assert [entry.name for entry in entries if not entry.keys] == []
    assert "" not in keys
    for names in (keys, [entry.name for entry in entries]):
        assert [name for name, count in Counter(names).items() if count > 1] == []
    app.press("F1")
    listed = app.dialog_text()
    assert [entry.text for entry in entries if entry.text.rstrip("…") not in listed] == []
