"""The body of the Settings dialog."""

from collections.abc import Callable
from dataclasses import replace

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSlider

from vidfilter.media.blur import STRENGTHS
from vidfilter_gui.state.preferences import THEMES, Preferences
from vidfilter_gui.widgets.basic import STRETCH, hbox, plain_label, vbox

_BOXES = {
    "greyscale": "In &greyscale, even when revealed",
    "images": "Still &pictures",
    "all_files": "Files of any name, by their &content",
    "archives": "Inside &archives, documents and e-mail",
    "fast": "&Fast: read only the codec's key frames; may miss short passages",
    "suggest": "&Offer to learn, or to embed, when it would help",
}
_EVERYTHING = ("images", "all_files", "archives")


def settings_form(current: Preferences, callback: Callable[[Preferences], None]) -> QFormLayout:
    """Each change takes effect at once."""
    blur = QSlider(Qt.Orientation.Horizontal)
    blur.setRange(STRENGTHS[0], STRENGTHS[-1])
    blur.setPageStep(1)
    blur.setValue(current.blur)
    theme = QComboBox()
    theme.addItems(["As the desktop", "Light", "Dark"])
    theme.setCurrentIndex(THEMES.index(current.theme))
    reviewer = QLineEdit(current.reviewer)
    reviewer.setPlaceholderText("Recorded with each verdict. Default: your login name")
    boxes = {name: QCheckBox(text) for name, text in _BOXES.items()}
    everything = QCheckBox("&Everything")
    everything.setChecked(current.everything)

    def apply() -> None:
        chosen = replace(
            current,
            blur=blur.value(),
            theme=THEMES[theme.currentIndex()],
            reviewer=reviewer.text().strip(),
            **{name: box.isChecked() for name, box in boxes.items()},
        )
        everything.setChecked(chosen.everything)
        callback(chosen)

    def check_all(on: bool) -> None:
        for name in _EVERYTHING:
            boxes[name].setChecked(on)

    for name, box in boxes.items():
        box.setChecked(getattr(current, name))
        box.toggled.connect(apply)
    everything.clicked.connect(check_all)
    for changed in (blur.valueChanged, theme.currentIndexChanged, reviewer.textChanged):
        changed.connect(apply)
    its_parts = vbox(*(boxes[name] for name in _EVERYTHING), spacing=4)
    its_parts.setContentsMargins(22, 0, 0, 0)
    form = QFormLayout()
    form.setSpacing(10)
    form.addRow("Blur", hbox(plain_label("Light"), blur, plain_label("Heavy")))
    form.addRow("Pictures", boxes["greyscale"])
    form.addRow("Colours", hbox(theme, STRETCH))
    form.addRow("Scans", vbox(everything, its_parts, boxes["fast"], spacing=4))
    form.addRow("Your &name", reviewer)
    form.addRow("Advice", boxes["suggest"])
    return form
