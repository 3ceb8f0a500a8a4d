from PyQt5.QtWidgets import QApplication

from gui.actions.advice_line import advice
from vidfilter.rules import Rule


def judge(app, verdicts):
    app.library.set_verdicts({app.hash_of(name): verdict for name, verdict in verdicts.items()})
    app.wait(lambda: app.review.catalog.reviewed == len(verdicts))


def test_the_bands_and_the_misses_follow_both_sliders(add, start):
    for name, peak in {"a": 0.05, "b": 0.1, "c": 0.3, "d": 0.35, "e": 0.8, "f": 0.9}.items():
        add(f"{name}.mp4", peak)
    add("unread.mp4", status="failed")
    app = start()
    judge(app, {"c.mp4": "explicit", "f.mp4": "explicit", "a.mp4": "safe"})
    panel = app.window.rules
    panel.slider.setValue(50)
    panel.review_slider.setValue(50)
    app.press("Shift+T")
    app.wait(lambda: "1 of the 2 that you judged" in panel.misses.text())
    assert panel.histogram.captions == ["Low score: 4", "", "Positive: 2"]
    assert sorted(panel.histogram.marks["explicit"]) == [0.3, 0.9]

    panel.review_slider.setValue(31)
    app.press("Ctrl+- V")
    assert panel.histogram.captions == ["Low score: 2", "For review: 2", "Positive: 2"]
    assert "0 of the 2 that you judged" in panel.misses.text()
    assert not panel.grab().isNull()
    app.press("+")
    app.window.sync.save_rule()
    assert app.stored()["d.mp4"].rule == Rule(0.51, "any", 0.3)
    assert app.stored()["d.mp4"].decision == "review"

    panel.review_slider.setValue(70)  # past the threshold, which turns it off
    assert (app.window.sync.rule.review_threshold, panel.review_slider.value()) == (1, 51)
    app.click_row("e.mp4")
    app.press("E")
    app.wait(lambda: "1 of the 3 that you judged" in panel.misses.text())


def test_a_spot_check_gives_calibration_what_it_lacks(add, start):
    for number in range(4):
        add(f"flagged{number}.mp4", 0.9)
        add(f"allowed{number}.mp4", 0.1 + number / 100)
    app = start()
    judge(app, {f"flagged{number}.mp4": "explicit" for number in range(4)})
    app.press("F9")
    app.type("many\r")
    assert "such as 0.05 or 5%, not 'many'" in app.dialog_text()
    app.press("Esc F9")
    app.type("20 %\r")
    assert "flagged files alone say nothing" in app.dialog_text()
    QApplication.activeModalWidget().others["&Spot check…"].click()
    assert "Spot-check" in app.dialog_text()
    app.type("2\r")
    app.settle()
    assert len(app.names) == 2
    assert all(name.startswith("allowed") for name in app.names)
    found = app.review.current.peak
    app.press("E S")
    app.wait(lambda: "1 explicit in 2 drawn at random from 4" in advice(app))

    app.press("Backspace F9 Return")
    assert f"would be {found:g}" in app.dialog_text()
    assert (advice(app), app.window.sync.rule.review_threshold) == ("", 0.3)
    app.press("Ctrl+Return")
    app.settle()
    assert app.window.sync.rule.review_threshold == found
    assert app.window.rules.isVisible()
