"""The Settings dialog, the keys, and About."""

from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QSlider

from vidfilter.media.blur import STRENGTHS
from vidfilter_gui.controllers.settings_file import SettingsFile
from vidfilter_gui.state.view import THEMES
from vidfilter_gui.widgets.basic import hbox, panel, plain_label
from vidfilter_gui.widgets.dialogs import Dialogs, choice, form, text_list
from vidfilter_gui.widgets.menus import WITHOUT_MENU, Actions

_FIRST_KEYS = {
    "Arrows": "Move from picture to picture",
    "R": "Reveal this one, or blur it again",
    "Shift+R": "Reveal them all",
    "Space": "Play a video, without sound",
    "E": "Confirm it as explicit. The file stays where it is",
    "S": "Confirm it as safe",
    "A": "Confirm the rest of the page as safe",
    "U": "Undo your last verdict",
    "Del": "Move it to the trash, after asking",
    "Esc": "Hide everything at once",
}


def show_keys(dialogs: Dialogs, actions: Actions) -> None:
    keys = [(entry.key_names, entry.text) for entry in actions.by_menu[WITHOUT_MENU]]
    half, note = (len(keys) + 1) // 2, "The menus show the keys of their own entries."

    def show_more() -> None:
        dialogs.inform(
            "More keys", hbox(_sheet(keys[:half]), _sheet(keys[half:]), spacing=30), note
        )

    sheet = _sheet(_FIRST_KEYS.items())
    dialogs.inform("The ten keys that matter", sheet, others={"&More keys": show_more})


def _sheet(keys: Iterable[tuple[str, str]]) -> QFormLayout:
    sheet = QFormLayout()
    sheet.setHorizontalSpacing(20)
    sheet.setVerticalSpacing(6)
    for key, text in keys:
        sheet.addRow(plain_label(key, bold=1), plain_label(text))
    return sheet


def show_about(dialogs: Dialogs, library_path: Path) -> None:
    dialogs.inform(
        f"vidfilter {metadata.version('vidfilter')}",
        "Finds pornographic videos and pictures. Nothing leaves this computer.",
        "Free software under the GNU General Public License, version 3 or later. The starter"
        " model is NudeNet's, under the GNU Affero General Public License, version 3.",
        "The library in use, which holds the results and small previews:",
        text_list([str(library_path)]),
    )


def show_settings(dialogs: Dialogs, settings: SettingsFile) -> None:
    """Each change takes effect at once."""
    current, change = settings.preferences, settings.change
    blur = QSlider(Qt.Orientation.Horizontal)
    blur.setRange(STRENGTHS[0], STRENGTHS[-1])
    blur.setPageStep(1)
    blur.setValue(current.blur)
    blur.valueChanged.connect(lambda value: change(blur=value))
    theme = choice(zip(THEMES, ("As the desktop", "Light", "Dark"), strict=True))
    theme.setCurrentIndex(THEMES.index(current.theme))
    theme.currentIndexChanged.connect(lambda index: change(theme=THEMES[index]))
    reviewer = QLineEdit(current.reviewer)
    reviewer.setPlaceholderText("Recorded with each verdict")
    reviewer.textChanged.connect(lambda text: change(reviewer=text.strip()))
    grey = QCheckBox("In &greyscale, even when revealed")
    grey.setChecked(current.greyscale)
    grey.toggled.connect(lambda checked: change(greyscale=checked))
    fields = form(
        ("Your &name", reviewer),
        ("Blur", panel(hbox(plain_label("Light"), blur, plain_label("Heavy")))),
        ("Pictures", grey),
        ("Colours", theme),
    )
    dialogs.inform("Settings", fields)
