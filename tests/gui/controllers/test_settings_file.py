import platformdirs
from PyQt5.QtCore import QSize
from PyQt5.QtWidgets import QApplication, QCheckBox, QSlider

from gui.driving import pixels, sharp_pixels


def test_settings_take_effect_and_persist_but_no_filter_does(app, start):
    app.press("2 . W Ctrl+,")
    dialog = QApplication.activeModalWidget()
    dialog.findChild(QSlider).setValue(1)
    assert sharp_pixels(app.window) == 0
    next(box for box in dialog.findChildren(QCheckBox) if "grey" in box.text()).click()
    app.press("Esc R")
    centre = pixels(app.pane.picture)[100:140, 200:300]
    assert centre.std() > 30
    assert (centre[..., 0] == centre[..., 1]).all()
    chosen = app.window.minimumSize() + QSize(33, 44)  # the minimum depends on the font
    app.window.resize(chosen)
    app.close()
    again = start(wall=None)
    assert (
        again.window.settings.preferences.blur,
        again.window.settings.preferences.greyscale,
    ) == (
        1,
        True,
    )
    assert (len(again.names), again.wall.isVisible()) == (4, True)
    assert again.opened_at == chosen != app.opened_at


def test_nonsense_in_the_settings_file_counts_as_not_set(add, start):
    folder = platformdirs.user_config_path("vidfilter", appauthor=False, ensure_exists=True)
    (folder / "gui.ini").write_text(
        "[settings]\nblur=0\ntheme=a,b\n[view]\ncell_width=@Point(1 2)\n[layout]\nwindow=7\n"
    )
    add("a.mp4", 0.9)
    app = start()
    assert (app.names, app.window.settings.preferences.blur) == (["a.mp4"], 5)
