"""The body of the Settings dialog."""

from collections.abc import Callable
from dataclasses import replace

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSlider

from vidfilter.media.blur import STRENGTHS
from vidfilter_gui.state.preferences import THEMES, Preferences
from vidfilter_gui.widgets.basic import STRETCH, hbox, plain_label

_BOXES = {
    "greyscale": "In &greyscale, even when revealed",
    "fast": "&Fast: read only the codec's key frames; may miss short passages",
    "suggest": "&Offer to learn, or to embed, when it would help",
}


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

    def apply() -> None:
        chosen = replace(
            current,
            blur=blur.value(),
            theme=THEMES[theme.currentIndex()],
            reviewer=reviewer.text().strip(),
            **{name: box.isChecked() for name, box in boxes.items()},
        )
        callback(chosen)

    for name, box in boxes.items():
        box.setChecked(getattr(current, name))
        box.toggled.connect(apply)
    for changed in (blur.valueChanged, theme.currentIndexChanged, reviewer.textChanged):
        changed.connect(apply)
    form = QFormLayout()
    form.setSpacing(10)
    form.addRow("Blur", hbox(plain_label("Light"), blur, plain_label("Heavy")))
    form.addRow("Pictures", boxes["greyscale"])
    form.addRow("Colours", hbox(theme, STRETCH))
    form.addRow("Scans", boxes["fast"])
    form.addRow("Your &name", reviewer)
    form.addRow("Advice", boxes["suggest"])
    return form
