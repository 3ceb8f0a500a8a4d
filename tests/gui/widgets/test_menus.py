from collections import Counter

from PyQt5.QtGui import QKeySequence
from PyQt5.QtWidgets import QApplication, QFormLayout

from vidfilter_gui.widgets.menus import WITHOUT_MENU


def test_no_key_or_name_is_used_twice_and_every_button_has_its_action(app):
    actions = app.window.menu_actions
    entries = [entry for entries in actions.by_menu.values() for entry in entries]
    keys = [QKeySequence(key).toString() for entry in entries for key in entry.keys.split()]
    assert "" not in keys
    assert [key for key, count in Counter(keys).items() if count > 1] == []
    assert sorted(entry.name for entry in entries) == sorted(actions)


def test_the_help_shows_ten_keys_first_and_then_those_that_no_menu_shows(app):
    app.press("F1")
    assert "The ten keys" in app.dialog_text()
    assert QApplication.activeModalWidget().findChild(QFormLayout).rowCount() == 10
    app.click_button("More keys")
    listed = app.dialog_text()
    assert all(entry.text in listed for entry in app.window.menu_actions.by_menu[WITHOUT_MENU])
